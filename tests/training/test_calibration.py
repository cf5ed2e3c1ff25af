import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve

import imdb_jax
from imdb_jax.config.loading import resolve
from imdb_jax.scoring import tasks
from imdb_jax.training import calibration, threshold
from imdb_jax.training.trial import Refit, Trial, schedule


def rare_rows(rows, seed=0):
    """Scores that are five times too timid, and shifted."""
    random = np.random.default_rng(seed)
    true = random.normal(-5, 2, rows)
    return (true / 5 - 3).astype(np.float32), (random.random(rows) < special.expit(true)) * 1


def test_two_classes_get_platt_scaling():
    logits, labels = rare_rows(50_000)
    found = calibration.fit(tasks.for_classes("ab", labels), logits, labels)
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
    found = calibration.fit(tasks.for_classes("abc", labels), logits, labels)
    said, true = (special.softmax(z, axis=1) for z in (found.of_logits(logits), evidence + prior))
    assert np.abs(said - true).max() < 0.03


@pytest.mark.parametrize("labels", [[0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0]])
def test_few_rows_neither_flip_the_model_nor_make_it_certain(labels):
    logits = np.array([-1, -1, 1, 1], np.float32)
    assert 0 < calibration.fit(tasks.Binary(("a", "b")), logits, np.array(labels)).slope < 3


@pytest.mark.parametrize("rare", [0, 1])
def test_a_threshold_from_few_rare_rows_is_near_the_best_on_new_ones(rare):
    new_logits, new_labels = rare_rows(50_000)
    precision, recall, _ = precision_recall_curve(new_labels, new_logits)
    best, sign = np.max(2 * precision * recall / (precision + recall + 1e-9)), 2 * rare - 1
    for seed in range(1, 6):
        logits, is_rare = rare_rows(1_000, seed)
        labels = (is_rare == rare) * 1
        task = threshold.tuned(
            resolve("custom"), tasks.for_classes("ab", labels), sign * logits, labels
        )
        assert f1_score(new_labels, task.decide(sign * new_logits) == rare) > best - 0.04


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
