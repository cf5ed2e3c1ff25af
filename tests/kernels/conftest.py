import jax
import pytest


@pytest.fixture(autouse=True, scope="module")
def on_the_cpu():
    """The loops run nowhere else."""
    with jax.default_device(jax.devices("cpu")[0]):
        yield
