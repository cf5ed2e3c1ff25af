import dataclasses
import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imdb_jax.data.examples import Examples
from imdb_jax.errors import UserError
from imdb_jax.features.markup import strip_html
from imdb_jax.inference import strength
from imdb_jax.inference.explanation import explain, strongest_terms
from tests.inference.samples import HOSTILE, WORDS, as_custom, make_model

SETTINGS = {
    "plain": {},
    "linear": {"model.hidden": ()},
    "keras": {"features.tokenizer": "keras", "features.normalize": True, "features.length": True},
    "counts": {"features.tokenizer": "text_vectorization", "features.weighting": "count"},
    "characters": {"features.tokenizer": "characters", "features.ngrams": 3},
    "tfidf": {"features.weighting": "tfidf", "features.normalize": True, "features.ngrams": 2},
    "bayes": {
        "features": {"weighting": "naive_bayes", "ngrams": 3},
        **{"features.punctuation": True, "features.strip_html": True},
    },
}
MANY_WORDS = Examples(
    [" ".join(f"w{number}" for number in range(0, 1000, step)) for step in (1, 2, 3)],
    np.array([0, 1, 1], np.uint8),
)
TEXTS = st.lists(st.sampled_from([*WORDS, "İ", "\n"]) | st.text(max_size=4)).map(" ".join)


@functools.cache
def model_of(name):
    return make_model(SETTINGS[name])


def effects(terms):
    return {term.name: term.effect for term in terms}


@pytest.mark.parametrize("name", SETTINGS)
@given(text=TEXTS, hidden=st.booleans())
def test_effects_add_up_to_the_change_in_logit(name, text, hidden):
    model = model_of(name)
    found = explain(as_custom(model) if hidden else model, text)
    empty, full = model.logits(["", text])
    assert sum(term.effect for term in found.terms) == pytest.approx(full - empty, abs=1e-4)
    sizes = [abs(term.effect) for term in found.terms]
    assert sizes == sorted(sizes, reverse=True)
    # The spans are the text, and carry every effect that has a place in it.
    shown = strip_html(text) if model.config.features.strip_html else text
    assert "".join(piece for piece, _ in found.spans) == shown
    placed = sum(term.effect for term in found.terms if term.name not in ("<start>", "<length>"))
    assert sum(effect for _, effect in found.spans) == pytest.approx(placed, abs=1e-9)


def test_the_rescale_rule_on_a_network_worked_by_hand():
    model = make_model({"model.hidden": (1,)}, examples=Examples(["b b a"], np.ones(1, np.uint8)))
    weights = {"hidden.0.kernel": [[4], [-1]], "hidden.0.bias": [-1]}
    weights |= {"output.kernel": [[3]], "output.bias": [5]}
    model = dataclasses.replace(model, weights={n: np.float32(w) for n, w in weights.items()})
    # The unit's input goes from -1 to 2 and its output from 0 to 2: a slope of 2/3.
    assert effects(explain(model, "a b").terms) == pytest.approx({"b": 8, "a": -2})


def test_an_ngram_is_shared_among_its_words_as_they_were_written():
    texts = Examples(["not good"], np.ones(1, np.uint8))
    model = make_model({"features.ngrams": 2}, examples=texts)
    found = explain(model, "So, NOT good. Good!")
    effect = effects(found.terms)
    pieces, shares = zip(*(span for span in found.spans if span[1]), strict=True)
    assert pieces == ("NOT", "good", "Good")
    half, good = effect["not good"] / 2, effect["good"] / 2
    assert shares == pytest.approx([effect["not"] + half, good + half, good])


def test_subwords_count_towards_their_words():
    model = make_model({"features.subwords_below": 10_000, "model.hidden": ()})
    words = ["good", "filmy"]  # the second is known only in parts
    moves = dict(zip(words, model.logits(words) - model.logits([""]), strict=True))
    assert effects(explain(model, "Good filmy good").terms) == pytest.approx(moves, abs=1e-4)


def test_a_custom_network_gets_shapley_values():
    model = make_model()
    column = {model.featurizer.name(c): c for c in range(model.featurizer.width)}

    def logits(rows):
        x = rows.dense().T
        return 2 * x[column["good"]] - 6 * x[column["good"]] * x[column["not"]]

    found = explain(as_custom(model, logits), "not a good film")
    assert effects(found.terms) == pytest.approx({"not": -3, "good": -1, "a": 0, "film": 0})


def test_a_long_text_costs_a_custom_network_a_bounded_amount():
    text = " ".join(f"w{number}" for number in range(5000))
    model = make_model({"model.hidden": ()}, examples=Examples([text], np.ones(1, np.uint8)))
    entries = []

    def counted(rows):
        entries.append(len(rows.columns))
        return model.row_logits(rows)

    found = effects(explain(as_custom(model, counted), text).terms)
    assert found == pytest.approx(effects(explain(model, text).terms), abs=1e-4)
    assert sum(entries) < 5000**2 / 10


@pytest.mark.parametrize("weighting", ["binary", "tfidf", "naive_bayes"])
def test_a_linear_models_strongest_terms_are_its_strongest_one_word_texts(weighting):
    changes = {"features.weighting": weighting, "features.tokenizer": "keras", "model.hidden": ()}
    model = make_model(changes, examples=MANY_WORDS)
    words = model.featurizer.vocabulary.words
    moves = dict(zip(words, model.logits(words) - model.logits([""]), strict=True))
    ranked, found = sorted(words, key=moves.get), strongest_terms(model, 20)
    for terms, expected in ((found.negative, ranked[:20]), (found.positive, ranked[:-21:-1])):
        assert [term.name for term in terms] == expected
        assert [term.effect for term in terms] == pytest.approx([*map(moves.get, expected)], 1e-3)


@pytest.mark.parametrize("name", SETTINGS)
def test_strongest_terms_are_the_same_from_weights_as_from_calls(name):
    read, called = (strongest_terms(m, 3) for m in (model_of(name), as_custom(model_of(name))))
    expected = effects(read.negative + read.positive)
    assert effects(called.negative + called.positive) == pytest.approx(expected, abs=1e-4)


def test_a_term_that_counts_only_in_company_is_found():
    model = make_model(examples=MANY_WORDS)
    in_company = as_custom(model, lambda rows: rows.dense()[:, 700] * (rows.lengths > 10))
    assert effects(strongest_terms(in_company).positive) == {model.featurizer.name(700): 1}


def test_descriptions_hold_no_control_characters():
    texts = Examples([HOSTILE], np.ones(1, np.uint8))
    model = make_model({"features.tokenizer": "keras"}, ("\x1b[0m", "\a"), texts)
    for described in (repr(explain(model, HOSTILE)), repr(strongest_terms(model))):
        assert "\\x1b" in described
        assert described.replace("\n", "").isprintable()


def test_wrong_arguments_are_named():
    with pytest.raises(UserError, match="one string, not list"):
        explain(model_of("plain"), ["good"])
    with pytest.raises(UserError, match="1 or more"):
        strongest_terms(model_of("plain"), 0)


def test_a_term_without_effect_points_towards_neither_label():
    deaf = as_custom(make_model(), lambda rows: np.zeros(len(rows)))
    assert repr(explain(deaf, "good")).splitlines()[3].split() == ["good", "+0.000"]


@pytest.mark.parametrize("hidden", [False, True])
@given(text=TEXTS, label=st.sampled_from([None, "a", "d"]))
def test_effects_add_up_to_a_class_s_lead_over_the_others(hidden, text, label):
    model = make_model(label_names=tuple("abcd"))
    found = explain(as_custom(model) if hidden else model, text, label)
    assert found.label_names[1] == (label or found.prediction.label)
    number, (empty, full) = "abcd".index(found.label_names[1]), model.logits(["", text])
    expected = (full - empty)[number] - np.delete(full - empty, number).mean()
    assert sum(term.effect for term in found.terms) == pytest.approx(expected, abs=1e-4)
    assert found.logit - found.empty_logit == pytest.approx(expected, abs=1e-4)


def test_each_of_many_classes_has_its_strongest_terms(monkeypatch):
    monkeypatch.setattr(strength, "_TERMS_AT_ONCE", 70)
    model = make_model({"model.hidden": ()}, tuple("abcde"), MANY_WORDS)
    kernel, found = model.weights["output.kernel"], strongest_terms(model, 7)
    for number, name in enumerate("abcde"):
        leads = kernel[:, number] - np.delete(kernel, number, axis=1).mean(axis=1)
        expected = {model.featurizer.name(c): leads[c] for c in np.argsort(-leads)[:7]}
        assert effects(found.by_class[name]) == pytest.approx(expected, abs=1e-3)
    assert repr(found).count("towards") == 5
    assert list(strongest_terms(model, 7, "c").by_class) == ["c"]
    with pytest.raises(UserError, match="no class named 'f'"):
        explain(model, "w1", "f")
