import os

import pytest
from hypothesis import settings

os.environ["KERAS_BACKEND"] = "jax"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
# On a GPU: processes share its memory, references are as exact as we are, and sums keep an order.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_deterministic_ops=true"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("needs POSIX")
    if item.get_closest_marker("cpu"):
        from imdb_jax.training.devices import local_placement

        if local_placement().accelerated:
            pytest.skip("is about training on a CPU")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests, and the processes that they start, out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IMDB_JAX_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def reviews_csv(tmp_path_factory):
    from tests.reviews import write_reviews

    return write_reviews(tmp_path_factory.mktemp("reviews") / "reviews.csv")


@pytest.fixture
def small(reviews_csv):
    """Overrides for a run that takes a moment."""
    from tests.reviews import SMALL

    return SMALL | {"data.source": reviews_csv, "backend": "numpy"}
