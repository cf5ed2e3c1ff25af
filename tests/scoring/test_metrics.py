import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from benchmarks import score_intervals
from imdb_jax.scoring import classification, intervals, metrics, paired, student

TWO = classification.Binary(("no", "yes"))

# Eighths, so that ties and a logit of exactly 0 are common.
ROWS = st.lists(st.tuples(st.integers(-60, 60), st.booleans()), min_size=1, max_size=60)


def arrays(rows):
    logits, labels = zip(*rows, strict=True)
    return np.array(logits, np.float32) / 8, np.array(labels, np.uint8)


@given(ROWS)
def test_scores_match_scikit_learn(rows):
    logits, labels = arrays(rows)
    scores = json.loads(json.dumps(TWO.scores(logits, labels), allow_nan=False))
    probabilities, predicted = special.expit(logits.astype(float)), (logits > 0).astype(np.uint8)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        labels, predicted, average="binary", zero_division=np.nan
    )
    expected = {
        "loss": reference.log_loss(labels, probabilities, labels=[0, 1]),
        "accuracy": np.mean(labels == predicted),
        "majority_accuracy": max(labels.mean(), 1 - labels.mean()),
        **{"precision": precision, "recall": recall, "f1": f1},
        "roc_auc": reference.roc_auc_score(labels, logits) if np.ptp(labels) else np.nan,
    }
    for name, value in expected.items():
        assert scores[name] == (None if np.isnan(value) else pytest.approx(value)), name
    confusion = reference.confusion_matrix(labels, predicted, labels=[0, 1])
    assert scores["confusion"] == confusion.tolist()


def test_calibration_matches_scikit_learn():
    random = np.random.default_rng(0)
    logits = np.append(random.normal(0, 3, 500), [0, -800, 800])
    labels = (random.random(503) < special.expit(logits / 2)).astype(np.uint8)
    seen, said = calibration_curve(labels, special.expit(logits), n_bins=10)
    found = metrics.calibration(logits, labels)
    rows = [group["rows"] for group in found["bins"]]
    assert [group["positive_rate"] for group in found["bins"]] == pytest.approx(seen)
    assert [group["probability"] for group in found["bins"]] == pytest.approx(said)
    assert sum(rows) == 503
    assert found["error"] == pytest.approx(np.average(abs(seen - said), weights=rows))


@pytest.mark.parametrize(("correct", "rows"), [(0, 1), (1, 1), (3, 10), (22_100, 25_000)])
def test_accuracy_interval_is_wilsons(correct, rows):
    expected = stats.binomtest(correct, rows).proportion_ci(method="wilson")
    assert intervals.share(correct, rows) == pytest.approx(list(expected))


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_diverged_model_has_no_loss(bad):
    scores = TWO.scores(np.array([bad, 1.0]), np.array([0, 1], np.uint8))
    json.dumps(scores, allow_nan=False)
    assert scores["loss"] is scores["roc_auc"] is scores["calibration"] is None


@given(st.integers(0, 3000), st.integers(0, 100))
def test_mcnemar_is_the_exact_binomial_test(fewer, more):
    expected = stats.binomtest(fewer, 2 * fewer + more).pvalue if fewer + more else 1
    assert paired.mcnemar(fewer, fewer + more) == pytest.approx(expected)
    assert paired.mcnemar(fewer + more, fewer) == pytest.approx(expected)


def f1_to_rank_by(task, logits, labels):
    counts = metrics.class_counts(task.decide(logits), labels, len(task.names))
    return task.f1_from_counts(*counts, task.shares or counts[2])


def test_paired_test_matches_scipy():
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 5000).astype(np.uint8)
    signs = 2.0 * labels - 1
    first = signs + random.normal(size=5000)
    second = first + 0.1 * signs + random.normal(0, 0.3, 5000)
    losses = [-special.log_expit(signs * logits) for logits in (second, first)]
    found = paired.differences(TWO.outcomes(first, labels), TWO.outcomes(second, labels))
    interval = stats.ttest_rel(*losses).confidence_interval()
    assert found["loss_difference_interval"] == pytest.approx(list(interval), abs=1e-5)
    assert found["only_first_right"] == np.sum((signs * first > 0) & (signs * second < 0))
    gain = np.mean(signs * second > 0) - np.mean(signs * first > 0)
    assert found["accuracy_difference"] == pytest.approx(gain)
    one_row = TWO.outcomes(first[:1], labels[:1])
    assert paired.differences(one_row, one_row)["loss_difference_interval"] is None


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(3, 9), st.integers(1, 60), st.integers(0, 99))
def test_scores_of_many_classes_match_scikit_learn(classes, rows, seed):
    random, every = np.random.default_rng(seed), list(range(classes))
    logits, labels = random.normal(0, 2, (rows, classes)), random.integers(classes, size=rows)
    task, predicted = classification.for_classes(list(map(str, every))), logits.argmax(axis=1)
    scores = json.loads(json.dumps(task.scores(logits, labels), allow_nan=False))
    probabilities = special.softmax(logits, axis=1)
    assert scores["loss"] == pytest.approx(reference.log_loss(labels, probabilities, labels=every))
    macro = reference.precision_recall_fscore_support(labels, predicted, average="macro")[:3]
    assert [scores[name] for name in ("precision", "recall", "f1")] == pytest.approx(macro)
    assert f1_to_rank_by(task, logits, labels) == pytest.approx(scores["macro_f1"]) == macro[2]
    own = reference.precision_recall_fscore_support(
        labels, predicted, labels=every, zero_division=np.nan
    )
    for name, expected in zip(("precision", "recall", "f1", "rows"), own, strict=True):
        found = np.array([each[name] for each in scores["classes"]], float)
        assert found == pytest.approx(expected, nan_ok=True)
    seen, said = calibration_curve(predicted == labels, probabilities.max(axis=1), n_bins=10)
    bins = [(each["positive_rate"], each["probability"]) for each in scores["calibration"]["bins"]]
    assert np.array(bins) == pytest.approx(np.column_stack([seen, said]))


@given(ROWS, st.integers(-30, 30))
def test_the_threshold_decides_every_count(rows, eighths):
    logits, labels = arrays(rows)
    scores = classification.Binary(TWO.names, threshold=eighths / 8).scores(logits, labels)
    expected = reference.confusion_matrix(labels, logits > eighths / 8, labels=[0, 1])
    assert scores["confusion"] == expected.tolist()
    assert scores["threshold"] == pytest.approx(special.expit(eighths / 8))
    assert scores["loss"] == TWO.scores(logits, labels)["loss"]


@pytest.mark.parametrize(
    ("shares", "wanted"), [((0.45, 0.55), 1), ((0.9, 0.1), 1), ((0.1, 0.9), 0)]
)
def test_the_f1_to_rank_by_is_the_rare_class_s(shares, wanted):
    logits, labels = np.array([1, 1, 1, -1, 1]), np.array([1, 1, 1, 0, 0])
    expected = reference.f1_score(labels, (logits > 0).astype(int), pos_label=wanted)
    assert f1_to_rank_by(classification.Binary(TWO.names, shares), logits, labels) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("model", ["overconfident", "2% positives", "6 uneven classes"])
def test_intervals_cover_what_they_claim(model):
    task, everyone = score_intervals.population(model, 50_000)
    for score, share in score_intervals.covered(task, everyone, 400, 400).items():
        assert 0.91 <= share <= 0.995, score


@pytest.mark.parametrize("model", ["2% positives", "6 uneven classes"])
def test_copies_of_a_row_do_not_narrow_the_intervals(model):
    task, rows = score_intervals.population(model, 1_000)
    copies = metrics.Outcomes(*(np.repeat(column, 4) for column in rows))
    once, grouped = task.summarize(rows), task.summarize(copies, np.arange(4_000) // 4)
    for name in ("accuracy_interval", "macro_f1_interval"):
        assert grouped[name] == pytest.approx(once[name], rel=0.02)
    assert grouped["classes"][1]["f1_interval"] == pytest.approx(
        once["classes"][1]["f1_interval"], rel=0.05
    )
    assert grouped["loss_interval"] == pytest.approx(once["loss_interval"], rel=0.1)


def test_there_is_no_interval_for_macro_f1_on_a_few_rows_of_each_class():
    assert intervals.macro_f1(2 * np.eye(50, dtype=int), 1.0, 1.0, np.ones(50)) is None
    assert intervals.macro_f1(20 * np.eye(50, dtype=int), 1.0, 1.0, np.ones(50))[0] < 1


@pytest.mark.parametrize(
    ("groups", "likeness"), [("5 of 100", 0.3), ("5 of 100", 0.9), ("1 of 400, 10 of 10", 0.3)]
)
def test_intervals_and_the_paired_test_hold_their_rate_with_few_groups(groups, likeness):
    sizes = score_intervals.GROUPS[groups]
    held = score_intervals.covered_in_groups("two even classes", sizes, likeness, 200)
    assert {score: share for score, share in held.items() if share < 0.94} == {}


def test_five_groups_can_still_show_a_model_to_be_better():
    random, labels, groups = np.random.default_rng(0), np.arange(500) % 2, np.arange(500) // 100
    poor, good = (skill * (2 * labels - 1) + random.normal(size=500) for skill in (0.3, 1.5))
    found = paired.differences(TWO.outcomes(poor, labels), TWO.outcomes(good, labels), groups)
    assert 1e-5 < found["p_value"] < 0.01  # four degrees of freedom allow no certainty
    assert found["loss_difference_interval"][1] < 0


@given(st.floats(1, 1e6), st.floats(-6, 6))
def test_students_t_matches_scipy(freedom, t):
    assert student.reach(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)
    assert student.p_value(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), rel=1e-3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_rows_of_unknown_classes_are_mistakes_without_a_loss(classes):
    random, task = np.random.default_rng(0), classification.for_classes("abc"[:classes])
    logits = task.logits(random.normal(size=(90, task.outputs)))
    labels, predicted = random.integers(classes + 2, size=90), task.decide(logits)
    scores = task.summarize(task.outcomes(logits, labels), unknown=("x", "y"))
    assert scores["accuracy"] == reference.accuracy_score(labels, predicted)
    macro = reference.f1_score(labels, predicted, average="macro")
    assert scores["macro_f1"] == pytest.approx(macro)
    assert scores["confusion"] == reference.confusion_matrix(labels, predicted)[:, :-2].tolist()
    known = labels < classes
    loss = reference.log_loss(labels[known], task.probabilities(logits)[known])
    assert scores["loss"] == pytest.approx(loss) == task.loss(logits, labels)
