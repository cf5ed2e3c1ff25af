import json

import numpy as np
import pytest

from imdb_jax.data.examples import Examples
from imdb_jax.report import diagnostics
from tests.inference.samples import EXAMPLES, as_custom, make_model, with_classes


def collect(model, examples, logits, split):
    return diagnostics.collect(model, examples, model.task.outcomes(logits, examples.labels), split)


def test_a_mistake_among_many_classes_is_explained_against_the_true_one():
    names, examples = with_classes(5)
    model = make_model(label_names=names, examples=examples)
    found = collect(model, examples, model.logits(examples.texts), "test")
    assert len(found["mistakes"]) == 6
    for mistake in found["mistakes"]:
        empty, full = model.logits(["", examples.texts[mistake["row"] - 1]])
        assert mistake["predicted"] == full.argmax() != mistake["label"]
        lead = (full - empty)[mistake["predicted"]] - (full - empty)[mistake["label"]]
        assert sum(mistake["effects"]) == pytest.approx(lead, abs=0.01)


def test_it_keeps_the_most_confident_mistakes_of_each_kind():
    examples = Examples(EXAMPLES.texts[:7], np.array([0, 0, 0, 0, 1, 1, 1], np.uint8))
    logits = np.array([2, 5, 3, 4, -4.5, -1, 9], np.float32)
    found = collect(as_custom(make_model()), examples, logits, "test")
    json.dumps(found, allow_nan=False)
    assert [mistake["row"] for mistake in found["mistakes"]] == [2, 5, 4, 3, 6]
    assert "".join(found["mistakes"][0]["pieces"]) == examples.texts[1]
    assert [sum(counts) for counts in found["histograms"]] == [4, 3]
    assert found["uncertain"] == pytest.approx(1 / 7)


def test_a_huge_text_is_cut_to_an_excerpt():
    examples = Examples(["good film " * 100_000, "x" * 1_000_000], np.zeros(2, np.uint8))
    found = collect(make_model(examples=examples), examples, np.ones(2), "validation")
    assert len(json.dumps(found)) < 20_000
    assert set("".join(found["mistakes"][0]["pieces"]).split()) == {"good", "film", "[…]"}


def test_a_diverged_model_has_none():
    assert collect(make_model(), EXAMPLES, np.full(len(EXAMPLES), np.nan), "test") == {}


def test_an_excerpt_of_a_script_without_spaces_keeps_its_length():
    examples = Examples(["A " + "很好看" * 2_000 + " B"], np.zeros(1, np.uint8))
    (mistake,) = collect(make_model(), examples, np.ones(1), "test")["mistakes"]
    assert list(map(len, "".join(mistake["pieces"]).split(" […] "))) == [1_200, 600]
