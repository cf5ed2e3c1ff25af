import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score, log_loss

from benchmarks.simulated import NOISES, any_called_worse, simulate
from imdb_jax.data.examples import Examples
from imdb_jax.report.sweep_summary import excludes_zero
from imdb_jax.scoring import classification
from imdb_jax.sweeps import comparison, estimates
from imdb_jax.sweeps.scorecard import Scorecard
from imdb_jax.training.tuning import Tuning


@given(st.integers(0, 999), st.integers(2, 8))
def test_without_blocks_a_pair_gets_scipys_paired_interval(seed, repeats):
    losses = np.random.default_rng(seed).normal([[0.3], [0.31]], 0.01, (2, repeats))
    found = estimates.differences_from_best(losses[..., None], 0, folds=False)[1]
    expected = stats.ttest_rel(losses[1], losses[0]).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(expected)
    own = estimates.estimate(losses[1])
    expected = stats.ttest_1samp(losses[1], 0).confidence_interval()
    assert (own["low"], own["high"]) == pytest.approx(expected)


@pytest.mark.parametrize(("settings", "sweeps"), [(2, 600), (30, 100), (324, 30)])
@pytest.mark.parametrize("noise", ["seeds", "unequal seeds", "fixed rows"])
def test_equivalent_settings_are_seldom_called_worse(settings, sweeps, noise):
    random = np.random.default_rng(0)
    assert np.mean([any_called_worse(random, settings, noise) for _ in range(sweeps)]) <= 0.07


@pytest.mark.parametrize("settings", [2, 30, 324])
def test_a_setting_that_is_worse_is_called_so(settings):
    samples = simulate(np.random.default_rng(0), settings, 5, **NOISES["seeds"])
    samples[1, :, 0] += 8  # deviations of one trial's noise
    for compare in (estimates.differences, estimates.differences_from_best):
        assert compare(samples, 0, folds=False)[1]["low"] > 0


@pytest.mark.parametrize("repeats", [2, 5, 40])
def test_more_seeds_do_not_average_away_the_noise_of_fixed_rows(repeats):
    random = np.random.default_rng(0)
    pairs = [simulate(random, 2, repeats, seeds=0.1, shared_rows=1) for _ in range(400)]
    missed = [excludes_zero(estimates.differences(p, 0, folds=False)[1]) for p in pairs]
    assert 0.01 <= np.mean(missed) <= 0.07


def card_for(labels, classes, groups=None):
    task = classification.for_classes([str(n) for n in range(classes)], labels)
    rows = Examples([str(row) for row in range(len(labels))], labels.astype(np.uint8))
    rows = rows if groups is None else rows.replace(groups=groups.astype(np.uint64))
    losses = lambda logits: task.row_losses(logits, labels)  # noqa: E731
    blank = np.zeros(len(labels), bool)
    even = np.ones(classes)
    return task, Scorecard(task, rows, losses, lambda _: Tuning(), blank, 1.0 * ~blank, even)


def test_the_best_epoch_does_not_favour_a_noisy_curve():
    # Every epoch is as good as any other on new rows, and has its own luck on these.
    random, lowest, honest, usual = np.random.default_rng(0), [], [], []
    for _ in range(60):
        labels = random.integers(0, 2, 100)
        task, card = card_for(labels, 2)
        epochs = random.normal(0, 1, (30, 100))
        for logits in epochs:
            card.add_epoch(logits)
        curve = [task.loss(logits, labels) for logits in epochs]
        lowest.append(min(curve)), usual.append(np.mean(curve))
        honest.append(card.scores()["best"]["loss"][0])
    assert np.mean(lowest) < np.mean(usual) - 0.09
    assert np.mean(honest) == pytest.approx(np.mean(usual), abs=0.025)


@pytest.mark.parametrize("classes", [2, 7])
def test_scores_match_scikit_learn_at_a_clearly_best_epoch_and_the_last(classes):
    random = np.random.default_rng(0)
    labels = np.arange(700) % classes
    task, card = card_for(labels, classes)
    right = task.targets(labels) - 0.5
    epochs = [right * strength + random.normal(0, 1, right.shape) for strength in (0, 3, 1)]
    for logits in epochs:
        card.add_epoch(logits)
    for at, logits in (("best", epochs[1]), ("last", epochs[2])):
        scores, average = card.scores()[at], "binary" if classes == 2 else "macro"
        assert scores["loss"][0] == pytest.approx(log_loss(labels, task.probabilities(logits)))
        assert scores["f1"][0] == pytest.approx(
            f1_score(labels, task.decide(logits), average=average)
        )
        error = stats.sem(task.decide(logits) == labels)
        assert np.linalg.norm(scores["accuracy"][1:]) == pytest.approx(error, rel=0.35)


def test_related_rows_count_as_one():
    random = np.random.default_rng(0)
    labels, logits = random.integers(0, 2, 200).repeat(25), random.normal(size=200).repeat(25)
    errors = []
    for groups in (None, np.arange(200).repeat(25)):
        _, card = card_for(labels, 2, groups)
        card.add_epoch(logits)
        errors.append(np.linalg.norm(card.scores()["last"]["loss"][1:]))
    assert errors[1] / errors[0] == pytest.approx(5, rel=0.4)


def test_what_loses_to_the_control_is_not_tied_with_a_noisy_best():
    noisy_best, control = [0.0, 0.4, 0.1, 0.5, 0.2], np.array([0.3, 0.31, 0.29, 0.3, 0.3])
    worse = control + np.array([0.05, 0.051, 0.049, 0.05, 0.05])
    samples = dict(enumerate(np.array([noisy_best, control, worse])[..., None]))
    compared = comparison.compare(samples, [0, 1, 2], 1, folds=False)
    assert not excludes_zero(compared[2].from_best)
    assert [each.tied_with_best for each in compared.values()] == [True, True, False]
