"""Scores of logits against labels of 0 and 1."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from imdb_jax import intervals

CALIBRATION_BINS = 10


def sigmoid(logits: np.ndarray) -> np.ndarray:
    small = np.exp(-np.abs(logits))  # never overflows
    return np.where(logits >= 0, 1, small) / (1 + small)


def cross_entropies(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`-log` of the probability given to each row's label."""
    return np.maximum(logits, 0) - logits * labels + np.log1p(np.exp(-np.abs(logits)))


def cross_entropy(logits: np.ndarray, labels: np.ndarray) -> float:
    return float(cross_entropies(logits, labels).mean(dtype=np.float64))


def accuracy(logits: np.ndarray, labels: np.ndarray) -> float:
    return int(np.count_nonzero((logits > 0) == (labels > 0))) / len(labels)


def roc_auc(logits: np.ndarray, labels: np.ndarray) -> float | None:
    """The chance that a positive row outscores a negative one. A tie counts half."""
    positives, negatives = np.sort(logits[labels > 0]), np.sort(logits[labels == 0])
    below = int(np.searchsorted(negatives, positives, "left").sum())
    not_above = int(np.searchsorted(negatives, positives, "right").sum())
    return _ratio(below + not_above, 2 * len(positives) * len(negatives))


def calibration(logits: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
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


def by_class(confusion: np.ndarray, names: Sequence[str]) -> list[dict[str, Any]]:
    """Each class's scores, from counts of [label, prediction]."""
    counts = confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)
    return [
        {
            "name": name,
            "rows": true,
            "precision": _ratio(hits, said),
            "recall": _ratio(hits, true),
            "f1": _ratio(2 * hits, said + true),
            "f1_interval": intervals.f1(hits, said + true - 2 * hits),
        }
        for name, hits, said, true in zip(names, *(x.tolist() for x in counts), strict=True)
    ]


def macro_average(classes: Sequence[Mapping[str, Any]], score: str) -> float:
    """As in scikit-learn: over the classes that occur, with an undefined score counted as 0."""
    return float(np.mean([each[score] or 0 for each in classes if each["f1"] is not None]))


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the rows that just one of two models gets right."""
    tosses, fewer = only_first + only_second, min(only_first, only_second)
    heads = np.arange(1, fewer + 1)
    log_ways = np.append(0.0, np.cumsum(np.log((tosses - heads + 1) / heads)))
    return min(1.0, 2 * float(np.exp(log_ways - tosses * math.log(2)).sum()))


def paired_test(first: np.ndarray, second: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """Compares two models' logits on the same rows. Differences are second minus first."""
    both = np.array([first, second], np.float64)
    first_right, second_right = (both > 0) == (labels > 0)
    only_first = int(np.count_nonzero(first_right & ~second_right))
    only_second = int(np.count_nonzero(second_right & ~first_right))
    differences = cross_entropies(both[1], labels) - cross_entropies(both[0], labels)
    return {
        "only_first_right": only_first,
        "only_second_right": only_second,
        "accuracy_difference": (only_second - only_first) / len(labels),
        "p_value": mcnemar(only_first, only_second),
        "loss_difference": float(differences.mean()),
        "loss_difference_interval": intervals.mean(differences),
    }


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
