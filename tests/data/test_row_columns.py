import numpy as np
import pytest

from imdb_jax import TextClassifier, UserError
from imdb_jax.config.schema import DataConfig
from imdb_jax.data.in_memory import InMemory

TEXTS, LABELS = ["soft bed", "long lead", "red ball", "dry food"], ["a", "b", "a", "b"]


def examples(**columns):
    return InMemory.of(TEXTS, LABELS, **columns).labelled(DataConfig())[0]


@pytest.mark.parametrize("shape", [(4, 2), (4, 40), (4, 2, 3)])
def test_arrays_read_back_as_numpy_and_python_print_them(shape):
    arrays = np.random.default_rng(0).normal(size=shape).round(1)
    for form in (str, lambda row: str(tuple(row.tolist())), lambda row: row):
        column = np.fromiter(map(form, arrays), object)  # as a Series holds them
        np.testing.assert_allclose(examples(extras={"x": column}).extras["x"], arrays, rtol=1e-6)


def test_floats_stay_floats_even_if_they_are_whole():
    assert examples(extras={"x": np.eye(4)}).extras["x"].dtype == np.float32


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("50%", "is no number"),
        ("$1,200.50", "is no number"),
        ("[NaN, 1]", "is no finite number"),
        ("[]", "holds no number"),
        ("10000000001", "does not fit in 32 bits"),
    ],
)
def test_numbers_that_cannot_be_kept_do_not_become_names(cell, message):
    with pytest.raises(UserError, match=f"item 0: .* {message}"):
        examples(extras={"x": [cell] * 4})


@pytest.mark.parametrize(("ours", "theirs"), [("web", "7"), ("[1, 2]", "[1, 2, 3]")])
def test_extras_of_another_kind_do_not_join_a_refit(ours, theirs):
    with pytest.raises(UserError, match="extra x differs"):
        examples(extras={"x": [ours] * 4}) + examples(extras={"x": [theirs] * 4})


def test_a_class_without_weight_is_named():
    with pytest.raises(UserError, match="class 'b' has a weight of 0"):
        examples(weights=[1, 0, 2, 0])


def test_a_dictionary_of_extras_in_a_search_is_told_what_to_be():
    from sklearn.model_selection import cross_val_score

    params = {"extras": {"x": range(4)}}
    with pytest.raises(UserError, match="as a DataFrame"):
        cross_val_score(TextClassifier(), TEXTS, LABELS, cv=2, params=params, error_score="raise")
