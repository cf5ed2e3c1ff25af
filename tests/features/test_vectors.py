"""A dense featurizer, written here, goes through everything with no edit to the package."""

import json
import zlib

import numpy as np
import pytest
from flax import nnx
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import imdb_jax
from imdb_jax import UserError
from imdb_jax.main import main

encoded = []


def shapes(texts):
    """What no bag of words can see: how a text is written. The last number never varies."""
    encoded.extend(texts)
    return [
        [sum(map(str.isupper, text)), zlib.crc32(text.encode()) % 100, text.count(" "), 7.0]
        for text in texts
    ]


def shouting(rows=300, seed=0, classes=2):
    """The label is the number of words in capitals. The words themselves are noise."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    texts = []
    for label in labels:
        words = [f"w{n}xyz" for n in random.integers(200, size=random.integers(8, 12))]
        texts.append(" ".join([*map(str.upper, words[: 2 * label]), *words[2 * label :]]))
    return texts, labels.tolist()


TEXTS, LABELS = shouting()
NEW_TEXTS, NEW_LABELS = shouting(100, seed=1)
DATA = {"texts": TEXTS, "labels": LABELS}
QUICK = {"optimizer.learning_rate": 0.03, "train.batch_size": 32, "train.epochs": 6}
ALONE = {"features.encoder": shapes, "features.terms": False}


def accuracy(model):
    return imdb_jax.evaluate(model, NEW_TEXTS, NEW_LABELS).accuracy


def test_rows_are_standardized_on_the_training_rows_alone():
    data = imdb_jax.load_arrays("baseline", overrides=ALONE, **DATA)
    scaler = StandardScaler().fit(shapes(data.train.texts))
    for split in (data.train, data.validation):
        np.testing.assert_allclose(split.features, scaler.transform(shapes(split.texts)), atol=1e-5)
    peer = LogisticRegression().fit(data.train.features, data.train.labels)
    assert peer.score(data.validation.features, data.validation.labels) == 1


def test_beside_the_terms_a_row_is_the_two_rows_joined():
    terms, vectors, both = (
        imdb_jax.load_arrays("custom", overrides=changes, **DATA).validation.features
        for changes in ({}, ALONE, {"features.encoder": shapes})
    )
    np.testing.assert_array_equal(both.toarray(), np.hstack([terms.toarray(), vectors]))


@pytest.mark.parametrize(
    ("config", "changes"),
    [("baseline", {"model.input_dropout": 0.1} | QUICK), ("custom", {"train.epochs": 4})],
)
def test_both_backends_learn_the_same_from_dense_rows(config, changes):
    ours, twin = (
        imdb_jax.fit(config, overrides=ALONE | changes | {"backend": backend}, **DATA)
        for backend in ("jax", "numpy")
    )
    np.testing.assert_allclose(ours.validation_logits, twin.validation_logits, atol=2e-3, rtol=2e-3)
    assert accuracy(ours.model) > 0.95


@pytest.mark.parametrize("terms", [False, True])
def test_a_run_is_saved_and_predicts_explains_and_reports(terms, tmp_path, capsys):
    overrides = {"features.encoder": shapes, "features.terms": terms, "backend": "numpy"}
    run = imdb_jax.train("custom", tmp_path / "run", overrides=overrides, quiet=True, **DATA)
    with pytest.raises(UserError, match=r"shapes.*--trust-code"):
        imdb_jax.load_model(run)
    model = imdb_jax.load_model(run, trust_code=True)
    assert accuracy(model) > 0.95
    assert accuracy(imdb_jax.fit("custom", overrides={"backend": "numpy"}, **DATA).model) < 0.7

    explanation = imdb_jax.explain(model, NEW_TEXTS[0])
    assert explanation.terms[0].name == "(encoder, whole text)"
    total = explanation.empty_logit + sum(term.effect for term in explanation.terms)
    assert total == pytest.approx(explanation.logit, abs=1e-3)
    assert imdb_jax.predict(model, " ")[0].uncertain

    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert ("Strongest terms" in page) == terms
    assert json.loads((run.folder / "diagnostics.json").read_text())["split"] == "validation"
    main(["predict", "--model", str(run.folder), "--trust-code", "W1XYZ W2XYZ w3xyz w4xyz"])
    assert capsys.readouterr().out.splitlines()[1].split(",")[1] == "1"


def test_a_sweep_encodes_each_text_once_and_finds_that_the_encoder_helps(tmp_path):
    vary = {"features.encoder": ["", shapes]}
    overrides = {"backend": "numpy", "train.epochs": 5}
    encoded.clear()
    result = imdb_jax.sweep("custom", vary, tmp_path, overrides=overrides, quiet=True, **DATA)
    assert [row["tied_with_best"] for row in result.settings] == [False, True]
    for_training = encoded[: len(TEXTS)]  # the report then explains a few mistakes
    assert sorted(for_training) == sorted(TEXTS) and len(encoded) < 1.5 * len(TEXTS)


class Plain(nnx.Module):
    def __init__(self, config, features, rngs, outputs):
        self.output = nnx.Linear(features, outputs, rngs=rngs)

    def __call__(self, x):
        return self.output(x)


@pytest.mark.parametrize(
    ("config", "changes"), [("mixup", {}), ("baseline", {"model.factory": Plain})]
)
def test_a_step_or_a_module_of_ones_own_takes_dense_rows(config, changes):
    model = imdb_jax.fit(config, overrides=ALONE | QUICK | changes, **DATA).model
    assert accuracy(model) > 0.95


def test_a_model_keeps_the_file_of_its_encoder(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "def capitals(texts):\n    return [[sum(map(str.isupper, t))] for t in texts]\n"
    )
    overrides = ALONE | {"features.encoder": f"{file}:capitals", "backend": "numpy"}
    imdb_jax.fit("custom", overrides=overrides, **DATA).model.save(tmp_path / "model")
    file.unlink()
    assert accuracy(imdb_jax.load_model(tmp_path / "model", trust_code=True)) == 1


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (lambda texts: [len(text) for text in texts], r"a row for each text.*shape \(\d+,\)"),
        (lambda texts: [[1.0, 2.0]], r"shape \(1, 2\)"),
        (lambda texts: [[0] * len(text) for text in texts], "a list that is not one"),
        (lambda texts: np.full((len(texts), 2), np.nan), "NaN or infinity for the text"),
        (lambda texts: np.ones((len(texts), 2)), "the same vector"),
        (lambda: None, r"takes a function of \(texts\)"),
        ("", "leaves no features"),
    ],
)
def test_a_faulty_encoder_is_named(encoder, message):
    with pytest.raises(UserError, match=message):
        imdb_jax.fit("custom", overrides=ALONE | {"features.encoder": encoder}, **DATA)
