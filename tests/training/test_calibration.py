import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve

import imdb_jax
from imdb_jax.config.loading import resolve
from imdb_jax.scoring import classification
from imdb_jax.training import calibration
from imdb_jax.training.trial import Refit, Trial, schedule
from imdb_jax.training.tuning import HeldOut, Tuning, cross_fitted


def rare_rows(rows, seed=0):
    """Scores that are five times too timid, and shifted."""
    random = np.random.default_rng(seed)
    true = random.normal(-5, 2, rows)
    return (true / 5 - 3).astype(np.float32), (random.random(rows) < special.expit(true)) * 1


def test_two_classes_get_platt_scaling():
    logits, labels = rare_rows(50_000)
    found = calibration.fit(
        classification.for_classes("ab", labels), logits, labels, np.ones(len(labels))
    )
    peer = LogisticRegression(C=1e6, tol=1e-8).fit(logits[:, None].astype(float), labels)
    assert (found.slope, *found.shift) == pytest.approx(
        (*peer.coef_[0], *peer.intercept_), rel=0.01
    )
    assert special.expit(found.of_logits(logits)).mean() == pytest.approx(labels.mean(), rel=0.01)


def test_many_classes_get_their_true_probabilities_back():
    random, prior = np.random.default_rng(0), np.log([0.7, 0.2, 0.1])
    labels = random.choice(3, 20_000, p=np.exp(prior))
    evidence = random.normal(np.eye(3)[labels])  # also each class's log-likelihood
    logits = (3 * evidence + prior).astype(np.float32)
    found = calibration.fit(
        classification.for_classes("abc", labels), logits, labels, np.ones(len(labels))
    )
    said, true = (special.softmax(z, axis=1) for z in (found.of_logits(logits), evidence + prior))
    assert np.abs(said - true).max() < 0.03


@pytest.mark.parametrize("labels", [[0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0]])
def test_few_rows_neither_flip_the_model_nor_make_it_certain(labels):
    logits = np.array([-1, -1, 1, 1], np.float32)
    task = classification.Binary(("a", "b"), (0.5, 0.5))
    assert 0 < calibration.fit(task, logits, np.array(labels), np.ones(4)).slope < 3


def test_weighted_rows_get_weighted_platt_scaling():
    logits, labels = rare_rows(50_000)
    weights = np.random.default_rng(1).uniform(1, 2, len(labels)) * np.where(labels, 5, 1)
    found = calibration.fit(classification.for_classes("ab", labels), logits, labels, weights)
    peer = LogisticRegression(C=1e6, tol=1e-8).fit(logits[:, None].astype(float), labels, weights)
    assert (found.slope, *found.shift) == pytest.approx(
        (*peer.coef_[0], *peer.intercept_), rel=0.02
    )


def test_the_correction_grows_smoothly_with_the_evidence():
    logits, labels = np.float32([-3.2, -3.0, -2.8] * 6 + [-2.0]), np.array([0] * 18 + [1])
    task = classification.for_classes("ab", labels)
    slopes = [
        calibration.fit(task, np.tile(logits, n), np.tile(labels, n), np.ones(19 * n)).slope
        for n in (1, 2, 4, 8, 16)
    ]
    assert all(1 < ratio < 3 for ratio in np.divide(slopes, [1, *slopes[:-1]]))


def held_out(logits, labels, weights=1.0):
    return HeldOut(logits, labels, np.zeros(len(labels), bool), weights * np.ones(len(labels)))


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("deviation", [0, 0.01, 1])
@pytest.mark.parametrize("rare_rows", [1, 10, 300])
def test_a_model_that_knows_nothing_flags_few_rows(rare_rows, deviation, calibrate):
    config, random = resolve("custom", {"train.calibrate": calibrate}), np.random.default_rng(0)
    labels = (np.arange(100 * rare_rows) < rare_rows) * 1
    logits, new = (random.normal(-4.6, deviation, n).astype("f") for n in (len(labels), 5_000))
    task = classification.for_classes("ab", labels)
    tuning = Tuning.fit(config, task, held_out(logits, labels))
    assert tuning.of_task(task).decide(tuning.of_logits(new)).mean() < 0.02


def test_no_row_is_judged_by_a_tuning_that_it_helped_to_set():
    rows = held_out(np.arange(12, dtype=np.float32), np.arange(12) % 2)
    parts = np.array([2, 0, 1] * 4)

    def tune(others):
        return Tuning(shift=[float(others.logits.sum())])

    found = cross_fitted(tune, classification.for_classes("ab", rows.labels), rows, parts)
    expected = [row + rows.logits[parts != parts[row]].sum() for row in range(12)]
    assert found.confidence.tolist() == expected


def test_blank_rows_and_rows_without_weight_have_no_say():
    logits, labels = rare_rows(1_000)
    task, config = classification.for_classes("ab", labels), resolve("custom")
    rows = held_out(np.append(logits, np.float32([9, 9])), np.append(labels, [0, 0]))
    rows.blank[-1], rows.weights[-2] = True, 0
    assert Tuning.fit(config, task, rows) == Tuning.fit(config, task, held_out(logits, labels))


def test_row_weights_that_even_out_the_classes_leave_the_threshold_at_a_half():
    logits, labels = rare_rows(5_000)
    rows = held_out(logits, labels, np.where(labels, 1 / labels.mean(), 1))
    tuning = Tuning.fit(
        resolve("custom"), classification.for_classes("ab", labels, rows.weights), rows
    )
    assert tuning.threshold == 0
    assert (tuning.of_logits(logits)[labels == 1] > 0).mean() > 0.7


@pytest.mark.parametrize("rare", [0, 1])
def test_a_threshold_from_few_rare_rows_is_near_the_best_on_new_ones(rare):
    new_logits, new_labels = rare_rows(50_000)
    precision, recall, _ = precision_recall_curve(new_labels, new_logits)
    best, sign = np.max(2 * precision * recall / (precision + recall + 1e-9)), 2 * rare - 1
    for seed in range(1, 6):
        logits, is_rare = rare_rows(1_000, seed)
        labels = (is_rare == rare) * 1
        task = classification.for_classes("ab", labels)
        tuning = Tuning.fit(resolve("custom"), task, held_out(sign * logits, labels))
        said = tuning.of_task(task).decide(tuning.of_logits(sign * new_logits))
        assert f1_score(new_labels, said == rare) > best - 0.04


def test_a_calibrated_refit_takes_steps_that_add_up_to_those_of_the_best_epochs():
    config, first = resolve("custom"), Trial(resolve("custom"))
    first.best_epoch = 4
    refit, steps = Refit(first), np.arange(4_000)
    before, after = (
        schedule(config, 1_000 * first.most_epochs)(steps),
        refit.rate_scale * schedule(config, 4_000)(steps),
    )
    assert after.sum() == pytest.approx(before.sum(), rel=1e-3)


def test_custom_predicts_the_real_share_of_a_rare_class_with_every_seed():
    random = np.random.default_rng(0)
    labels = np.arange(3_000) % 50 == 0
    words = random.integers(0, 500, (len(labels), 8))
    words[labels, :2] %= 10
    texts = [" ".join(map("w{}".format, row)) for row in words]
    for seed in range(2):
        changes = {"backend": "numpy", "seed": seed, "train.epochs": 3}
        model = imdb_jax.fit(
            "custom", overrides=changes, texts=texts[:2000], labels=labels[:2000]
        ).model
        said = [answer.probability for answer in imdb_jax.predict(model, texts[2000:])]
        assert np.mean(said) == pytest.approx(0.02, abs=0.01)
