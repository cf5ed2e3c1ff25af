"""Only the texts that the terms leave in doubt are encoded, and that changes nothing else."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import imdb_jax
from imdb_jax import UserError
from imdb_jax.features import doubt, kinds
from imdb_jax.features.sparse_rows import SparseRows

encoded = []


def capitals(texts):
    encoded.extend(texts)
    return [[sum(map(str.isupper, text)), len(text) % 3] for text in texts]


def messages(rows, seed, classes=2):
    """Four in five name their class. The rest have it only in their capitals, which terms lack."""
    random = np.random.default_rng(seed)
    labels, is_hard, texts = random.integers(classes, size=rows), random.random(rows) < 0.2, []
    for label, hard in zip(labels, is_hard, strict=True):
        words = [f"w{n}xyz" for n in random.integers(3_000, size=6)]
        words[: label + 1] = map(str.upper, words[: label + 1])
        texts.append(" ".join([*words, "unsaid" if hard else f"class{label} kind{label}"]))
    return texts, labels.tolist(), is_hard


TEXTS, LABELS, _ = messages(1_500, 0)
NEW_TEXTS = messages(400, 1)[0]
DATA = {"texts": TEXTS, "labels": LABELS}
SOME = {
    "features.encoder": capitals,
    "features.encoder_share": 0.3,
    "features.subwords_below": 0,
    "backend": "numpy",
    "train.epochs": 4,
}


@pytest.fixture(scope="module")
def model():
    return imdb_jax.fit("custom", overrides=SOME, **DATA).model


def encoded_by(function, *arguments, **options):
    kinds.forget()
    encoded.clear()
    function(*arguments, **options)
    return set(encoded)


def test_ridge_is_that_of_scikit_learn():
    random = np.random.default_rng(0)
    x = (random.normal(size=(60, 40)) * (random.random((60, 40)) < 0.2)).astype(np.float32)
    x[3], y = 0, random.normal(size=60).astype(np.float32)
    csr = sparse.csr_array(x)
    peer = Ridge(np.square(x).sum() / len(x), fit_intercept=False).fit(x, y)
    rows = SparseRows(csr.indptr, csr.indices, csr.data, 40)
    np.testing.assert_allclose(doubt.ridge(rows, y), peer.coef_, atol=1e-4)
    assert not doubt.ridge(rows, 0 * y).any()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_hard_texts_are_encoded_and_answered(classes):
    texts, labels, _ = messages(1_500, 0, classes)
    new_texts, new_labels, is_hard = messages(400, 1, classes)
    model = imdb_jax.fit("custom", overrides=SOME, texts=texts, labels=labels).model
    is_encoded = np.isin(new_texts, list(encoded_by(model.answers, new_texts)))
    assert is_encoded[is_hard].mean() > 0.95
    assert is_encoded.mean() < 0.45
    assert imdb_jax.evaluate(model, new_texts, new_labels).accuracy > 0.95


def test_training_rows_are_judged_as_new_rows_are():
    """With labels at random, a judge that had seen its rows would doubt nearly all new ones."""
    labels = np.random.default_rng(0).permutation(LABELS).tolist()
    changes = SOME | {"features.weighting": "naive_bayes"}
    data = imdb_jax.load_arrays("custom", overrides=changes, texts=TEXTS, labels=labels)
    old, new = (data.featurizer.has_vector(s.rows).mean() for s in (data.train, data.validation))
    assert old == pytest.approx(0.3, abs=0.01)
    assert new == pytest.approx(0.3, abs=0.1)


def test_a_refit_mostly_needs_the_same_texts():
    assert len(encoded_by(imdb_jax.fit, "custom", overrides=SOME, **DATA)) < 0.4 * len(TEXTS)


def test_few_rows_are_all_encoded():
    few = {"texts": TEXTS[:12], "labels": LABELS[:12]}
    assert encoded_by(imdb_jax.fit, "custom", overrides=SOME, **few) == set(TEXTS[:12])


def test_an_answer_does_not_depend_on_the_batch(model):
    alone = np.concatenate([model.logits([text]) for text in NEW_TEXTS[:40]])
    np.testing.assert_array_equal(alone, model.logits(NEW_TEXTS)[:40])


def test_only_an_empty_text_is_blank():
    lopsided = [int(row % 20 == 0) for row in range(len(TEXTS))]
    texts = [text + " rare" * label for text, label in zip(TEXTS, lopsided, strict=True)]
    featurizer = imdb_jax.load_arrays(
        "custom", overrides=SOME, texts=texts, labels=lopsided
    ).featurizer
    rows = featurizer.transform(["", "<br />", "UNHEARD of", *texts[:50]])
    assert featurizer.is_blank(rows).tolist() == [True, True] + [False] * 51
    assert not featurizer.has_vector(rows)[3:].all()


def test_an_explanation_has_the_encoder_only_if_it_read_the_text(model):
    is_encoded = model.featurizer.has_vector(model.featurizer.transform(NEW_TEXTS))
    for wanted in (False, True):
        said = imdb_jax.explain(model, NEW_TEXTS[is_encoded.tolist().index(wanted)])
        assert any("encoder" in term.name for term in said.terms) == wanted
        total = sum(term.effect for term in said.terms)
        assert total == pytest.approx(said.logit - said.empty_logit, abs=1e-4)


def test_a_saved_model_chooses_the_same_texts(model, tmp_path):
    run = imdb_jax.train("custom", tmp_path, overrides=SOME, quiet=True, **DATA)
    assert "of 1,200 training texts that the terms left most" in str(run.metrics["data"]["notes"])
    opened = imdb_jax.load_model(run, trust_code=True)
    np.testing.assert_array_equal(opened.logits(NEW_TEXTS), model.logits(NEW_TEXTS))
    assert opened.featurizer.fingerprint == model.featurizer.fingerprint
    arrays = model.featurizer.to_arrays()
    arrays["doubt_kernel"] = arrays["doubt_kernel"][:, :-1]
    with pytest.raises(ValueError, match="doubt_kernel"):
        kinds.from_file(model.config.features, arrays)


@pytest.mark.parametrize("changes", [{"features.terms": False}, {"features.encoder": ""}])
def test_a_share_needs_terms_and_an_encoder(changes):
    with pytest.raises(UserError, match=r"encoder_share below 1 needs features\.terms"):
        imdb_jax.fit("custom", overrides=SOME | changes, **DATA)


def test_the_weight_multiplies_the_vector_alone():
    plain, heavy = (
        imdb_jax.load_arrays(
            "custom", overrides=SOME | {"features.encoder_weight": weight}, **DATA
        ).validation.features.toarray()
        for weight in (1.0, 4.0)
    )
    np.testing.assert_array_equal(heavy, np.hstack([plain[:, :-2], 4 * plain[:, -2:]]))


@pytest.mark.parametrize(("strip", "read"), [(True, "a b & c"), (False, "a<br />b &amp; c")])
def test_the_encoder_reads_what_the_terms_do(strip, read):
    changes = SOME | {"features.strip_html": strip, "features.encoder_share": 1.0}
    featurizer = imdb_jax.load_arrays("custom", overrides=changes, **DATA).featurizer
    assert encoded_by(featurizer.transform, ["a<br />b &amp; c"]) == {read}
