"""Scores, from arrays with an item for each row. The task says which ones apply."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from imdb_jax.scoring import clusters, intervals
from imdb_jax.scoring.scores import Calibration, ClassScores, CountedScores

CALIBRATION_BINS = 10
UNEVEN = 0.7  # with more than this share in one class, accuracy says little


class Outcomes(NamedTuple):
    """All that scores need of each row, in memory that does not grow with the classes."""

    labels: np.ndarray
    losses: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray  # as in `Answers`
    uncertain: np.ndarray
    known: np.ndarray  # whether the model has the row's class; if not, its loss stands as 0

    @property
    def right(self) -> np.ndarray:
        return self.predicted == self.labels

    @classmethod
    def join(cls, parts: Iterable["Outcomes"]) -> "Outcomes":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    small = np.exp(-np.abs(logits))  # never overflows
    return np.where(logits >= 0, 1, small) / (1 + small)


def cross_entropies(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`-log` of the probability given to each row's label, which is 0 or 1."""
    return np.maximum(logits, 0) - logits * labels + np.log1p(np.exp(-np.abs(logits)))


def roc_auc(logits: np.ndarray, labels: np.ndarray) -> float | None:
    """The chance that a positive row outscores a negative one. A tie counts half."""
    positives, negatives = np.sort(logits[labels > 0]), np.sort(logits[labels == 0])
    below = int(np.searchsorted(negatives, positives, "left").sum())
    not_above = int(np.searchsorted(negatives, positives, "right").sum())
    return _ratio(below + not_above, 2 * len(positives) * len(negatives))


def calibration(logits: np.ndarray, labels: np.ndarray) -> Calibration:
    """Mean probability against the share of positives, in each equal-width bin that has rows."""
    probabilities = sigmoid(logits)
    bin_of_row = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], probabilities)
    rows = np.bincount(bin_of_row)
    expected, observed = np.bincount(bin_of_row, probabilities), np.bincount(bin_of_row, labels)
    return {
        "error": float(np.abs(expected - observed).sum() / len(labels)),
        "bins": [
            {
                "rows": int(rows[index]),
                "probability": float(expected[index] / rows[index]),
                "positive_rate": float(observed[index] / rows[index]),
            }
            for index in np.flatnonzero(rows)
        ],
    }


def class_counts(predicted: np.ndarray, labels: np.ndarray, classes: int) -> list[np.ndarray]:
    """For each class: its rows that were predicted rightly, its predictions, and its rows."""
    right = labels[predicted == labels]
    return [np.bincount(rows, minlength=classes) for rows in (right, predicted, labels)]


def f1_by_class(hits: np.ndarray, said: np.ndarray, true: np.ndarray) -> np.ndarray:
    """From `class_counts`. NaN for a class that is neither a label nor a prediction."""
    return 2 * hits / np.where(said + true, said + true, np.nan)


def class_to_find(sizes: Sequence[float]) -> int:
    """Of two classes the positive one, unless the negative one is rare."""
    return int(sizes[1] <= UNEVEN * sum(sizes))


class Effects(NamedTuple):
    """How many rows count as one: see `clusters.design_effect`."""

    accuracy: float
    f1: np.ndarray  # of each class, whose rows may lie in far fewer groups than the others'


def design_effects(rows: Outcomes, classes: int, groups: np.ndarray | None) -> Effects:
    groups, right = clusters.related(groups), rows.right
    if groups is None:
        return Effects(1.0, np.ones(classes))
    # A row bears on its label's F1, and a mistake also on that of the predicted class.
    wrong = np.flatnonzero(~right)
    row = np.append(np.arange(len(right)), wrong)
    owner = np.append(rows.labels, rows.predicted[wrong])
    ends = np.cumsum(np.bincount(owner, minlength=classes))
    by_class = np.split(row[np.argsort(owner, kind="stable")], ends[:-1])
    hits, losses = right.astype(float), np.where(rows.known, rows.losses, np.inf)
    of_f1 = [
        clusters.design_effect_of_hits(hits[own], losses[own], groups[own]) for own in by_class
    ]
    return Effects(clusters.design_effect_of_hits(hits, losses, groups), np.array(of_f1))


def confusion_table(rows: Outcomes, classes: int) -> np.ndarray:
    """The counts of [label, prediction]."""
    cells = rows.labels.astype(np.intp) * classes + rows.predicted
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)


def confusion_scores(
    confusion: np.ndarray,
    names: Sequence[str],
    unknown: Sequence[str] = (),
    effects: Effects | None = None,
) -> CountedScores:
    """`confusion` is square: the model's classes `names`, and then the `unknown` ones."""
    effect, class_effects = effects or Effects(1.0, np.ones(len(confusion)))
    counts = confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1), class_effects
    columns = zip([*names, *unknown], *(each.tolist() for each in counts), strict=True)
    every = [_class_scores(*column) for column in columns]
    own, is_binary = every[: len(names)], len(names) == 2
    rows, right, macro_f1 = int(confusion.sum()), int(confusion.trace()), macro(every, "f1")
    ends = [each["f1_interval"] for each in every if each["f1_interval"]]
    if len(ends) == 2:  # two classes share their mistakes, so their F1s rise and fall together
        macro_interval = np.mean(ends, axis=0).tolist()
    else:
        macro_interval = intervals.macro_f1(confusion, macro_f1, effect, class_effects)
    return {
        "rows": rows,
        "accuracy": right / rows,
        "accuracy_interval": intervals.share(right / effect, rows / effect),
        "majority_accuracy": max(each["rows"] for each in own) / rows,
        "precision": own[1]["precision"] if is_binary else macro(every, "precision"),
        "recall": own[1]["recall"] if is_binary else macro(every, "recall"),
        "f1": own[1]["f1"] if is_binary else macro_f1,
        "macro_f1": macro_f1,
        "macro_f1_interval": macro_interval,
        "classes": own,
        "unknown_classes": every[len(names) :],
        "unscored_classes": [each["name"] for each in own if not each["rows"]],
        "confusion": confusion[:, : len(names)].tolist(),
    }


def _class_scores(name: str, hits: int, said: int, true: int, effect: float) -> ClassScores:
    return {
        "name": name,
        "rows": true,
        "precision": _ratio(hits, said),
        "recall": _ratio(hits, true),
        "f1": _ratio(2 * hits, said + true),
        "f1_interval": intervals.f1(hits / effect, (said + true - 2 * hits) / effect),
    }


def macro(classes: Sequence[ClassScores], score: Literal["precision", "recall", "f1"]) -> float:
    """As in scikit-learn: over the classes that occur, with an undefined score counted as 0."""
    return float(np.mean([each[score] or 0 for each in classes if each["f1"] is not None]))


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
