"""`custom` from end to end, where one class has few rows."""

import numpy as np
import pytest

import imdb_jax
from imdb_jax.estimator import TextClassifier

NUMPY = {"backend": "numpy", "features.subwords_below": 0}
COMMON = 600


def texts_of(rows, topic, random, telling):
    """Words by Zipf's law. A `telling` share of them come from the topic's own twenty."""
    words = random.zipf(1.3, (rows, 12)) % 2_000
    own = 2_000 + 20 * topic + random.integers(0, 20, words.shape)
    words = np.where(random.random(words.shape) < telling, own, words)
    return [" ".join(map("w{}".format, row)) for row in words]


def drawn(rare_rows, seed, telling, changes=None):
    """A fit, and the shares of new common and new rare rows that a model flags."""
    random, rare = np.random.default_rng(seed), seed % 2
    texts = texts_of(COMMON, 0, random, 0) + texts_of(rare_rows, 1, random, telling)
    labels = [1 - rare] * COMMON + [rare] * rare_rows
    overrides = NUMPY | {"seed": seed} | (changes or {})
    fitted = imdb_jax.fit("custom", overrides=overrides, texts=texts, labels=labels)
    new = texts_of(1_000, 0, random, 0), texts_of(200, 1, random, telling)
    return fitted, lambda model: [(model.answers(own).predicted == rare).mean() for own in new]


@pytest.mark.parametrize("draws", [2, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("rare_rows", [2, 3, 5, 10, 20])
def test_few_common_rows_are_flagged(rare_rows, draws):
    for seed in range(draws):
        fitted, flagged = drawn(rare_rows, seed, telling=(0.05, 0, 0.2)[seed % 3])
        assert flagged(fitted.model)[0] <= 0.05


@pytest.mark.parametrize(("rare_rows", "telling"), [(2, 0.9), (20, 0.4)])
def test_a_rare_class_that_can_be_learnt_is_found(rare_rows, telling):
    fitted, flagged = drawn(rare_rows, 1, telling)
    false_alarms, recall = flagged(fitted.model)
    assert false_alarms < 0.02
    assert recall > 0.8


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("rare_rows", [2, 3])
def test_a_refit_treats_common_rows_as_the_validated_model_did(rare_rows, calibrate):
    fitted, flagged = drawn(rare_rows, 0, 0.1, {"train.calibrate": calibrate})
    before, after = fitted.validated_model, fitted.model
    assert flagged(after)[0] == pytest.approx(flagged(before)[0], abs=0.02)
    if calibrate:
        new = texts_of(500, 0, np.random.default_rng(9), 0)
        assert np.median(after.logits(new)) == pytest.approx(np.median(before.logits(new)), abs=0.1)


def test_validation_scores_do_not_flatter_the_rows_that_set_the_threshold():
    fitted, _ = drawn(20, 1, 0.2)
    assert fitted.validation["loss"] > fitted.validation_outcomes.losses.mean() * 1.01


def test_two_rare_rows_among_many_classes_take_few_predictions():
    random = np.random.default_rng(0)
    sizes = [150, 150, 150, 150, 2]
    texts = [text for topic, n in enumerate(sizes) for text in texts_of(n, topic, random, 0.1)]
    labels = np.repeat(list("abcde"), sizes)
    model = imdb_jax.fit("custom", overrides=NUMPY, texts=texts, labels=labels).model
    assert (model.answers(texts_of(500, 0, random, 0.1)).predicted == 4).mean() < 0.01


def write_rows(path, rare_rows, seed=0):
    random = np.random.default_rng(seed)
    texts = texts_of(COMMON, 0, random, 0) + texts_of(rare_rows, 1, random, 0.04)
    labels = ["fine"] * COMMON + ["spam"] * rare_rows
    path.write_text("text,label\n" + "".join(map("{},{}\n".format, texts, labels)))
    return texts, labels


@pytest.mark.parametrize(("rare_rows", "is_said"), [(5, True), (60, False)])
def test_too_few_rare_rows_are_said(rare_rows, is_said, tmp_path, capsys):
    write_rows(tmp_path / "rows.csv", rare_rows)
    changes = NUMPY | {"data.source": str(tmp_path / "rows.csv")}
    run = imdb_jax.train("custom", tmp_path / "run", overrides=changes)
    for said in (capsys.readouterr().err, " ".join(run.metrics["data"]["notes"])):
        assert ("1 row of spam, too few to set a threshold" in said) == is_said


def test_balanced_class_weights_survive_calibration(tmp_path):
    texts, labels = write_rows(tmp_path / "rows.csv", 200)
    new = write_rows(tmp_path / "new.csv", 200, seed=1)[0]
    recalls, means = {}, {}
    for weight in ("none", "balanced"):
        estimator = TextClassifier("custom", backend="numpy", train__class_weight=weight)
        spam = estimator.fit(texts, labels).predict_proba(new)[:, 1]
        recalls[weight] = (estimator.predict(new[COMMON:]) == "spam").mean()
        means[weight] = spam[:COMMON].mean(), spam[COMMON:].mean()
    assert recalls["balanced"] > recalls["none"] + 0.1
    assert np.average(means["none"], weights=[3, 1]) == pytest.approx(0.25, abs=0.04)
    assert np.mean(means["balanced"]) == pytest.approx(0.5, abs=0.06)


def test_row_weights_survive_calibration(tmp_path):
    texts, labels = write_rows(tmp_path / "rows.csv", 100)
    new = write_rows(tmp_path / "new.csv", 100, seed=1)[0]
    weights = np.where(np.array(labels) == "spam", 6.0, 1.0)
    model = imdb_jax.fit(
        "custom", overrides=NUMPY, texts=texts, labels=labels, weights=weights
    ).model
    spam = model.task.probabilities(model.logits(new))[:, 1]
    assert model.task.cutoff == 0.5
    assert np.average(spam, weights=weights) == pytest.approx(0.5, abs=0.1)
