"""Scores of logits against labels of 0 and 1."""

import math
from typing import Any

import numpy as np

CALIBRATION_BINS = 10
_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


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


def accuracy_interval(correct: int, rows: int) -> list[float]:
    """Wilson's 95% interval, which stays sensible for few rows and near 0 or 1."""
    centre = correct + _Z**2 / 2
    reach = _Z * math.sqrt(correct * (rows - correct) / rows + _Z**2 / 4)
    low, high = (centre - reach) / (rows + _Z**2), (centre + reach) / (rows + _Z**2)
    return [low if correct else 0.0, high if correct < rows else 1.0]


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


def summarize(logits: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """Every score, ready for JSON. One that is undefined for these rows is None."""
    logits, rows = np.asarray(logits, np.float64), len(labels)
    finite = bool(np.isfinite(logits).all())
    confusion = np.bincount(2 * (labels > 0) + (logits > 0), minlength=4).reshape(2, 2).tolist()
    (true_negatives, false_positives), (false_negatives, true_positives) = confusion
    return {
        "rows": rows,
        "loss": cross_entropy(logits, labels) if finite else None,
        "accuracy": accuracy(logits, labels),
        "accuracy_interval": accuracy_interval(true_negatives + true_positives, rows),
        "majority_accuracy": max(map(sum, confusion)) / rows,
        "precision": _ratio(true_positives, true_positives + false_positives),
        "recall": _ratio(true_positives, true_positives + false_negatives),
        "f1": _ratio(2 * true_positives, 2 * true_positives + false_positives + false_negatives),
        "roc_auc": roc_auc(logits, labels) if finite else None,
        "confusion": confusion,  # [label][prediction]
        "calibration": calibration(logits, labels) if finite else None,
    }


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
        "loss_difference_interval": _mean_interval(differences),
    }


def _mean_interval(samples: np.ndarray) -> list[float] | None:
    """The normal approximation, at 95%."""
    if len(samples) < 2:
        return None
    mean, reach = samples.mean(), _Z * samples.std(ddof=1) / math.sqrt(len(samples))
    return [float(mean - reach), float(mean + reach)]


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
