"""Scores, from arrays with an item for each row. `tasks` says which ones apply."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from imdb_jax.scoring import intervals

CALIBRATION_BINS = 10
UNEVEN = 0.7  # with more than this share in one class, accuracy says little


class Outcomes(NamedTuple):
    """All that scores need of each row, in memory that does not grow with the classes."""

    labels: np.ndarray
    losses: np.ndarray
    predicted: np.ndarray
    log_odds: np.ndarray  # of the positive class, or with more classes of the predicted one
    uncertain: np.ndarray

    @classmethod
    def join(cls, parts: Iterable["Outcomes"]) -> "Outcomes":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    small = np.exp(-np.abs(logits))  # never overflows
    return np.where(logits >= 0, 1, small) / (1 + small)


def cross_entropies(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`-log` of the probability given to each row's label, which is 0 or 1."""
    return np.maximum(logits, 0) - logits * labels + np.log1p(np.exp(-np.abs(logits)))


def cross_entropy(logits: np.ndarray, labels: np.ndarray) -> float:
    return float(cross_entropies(logits, labels).mean(dtype=np.float64))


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


def class_to_find(sizes: Sequence[float]) -> int:
    """Of two classes the positive one, unless the negative one is rare."""
    return int(sizes[1] <= UNEVEN * sum(sizes))


def confusion_scores(
    confusion: np.ndarray, names: Sequence[str], effect: float = 1.0
) -> dict[str, Any]:
    """Every score that follows from the counts of [label, prediction].

    The intervals count `effect` rows as one: see `intervals.design_effect`.
    """
    counts = confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)
    columns = zip(names, *(each.tolist() for each in counts), strict=True)
    classes = [_class_scores(name, hits, said, true, effect) for name, hits, said, true in columns]
    rows, right, macro_f1 = int(confusion.sum()), int(confusion.trace()), _macro(classes, "f1")
    return {
        "rows": rows,
        "accuracy": right / rows,
        "accuracy_interval": intervals.share(right / effect, rows / effect),
        "majority_accuracy": max(each["rows"] for each in classes) / rows,
        **{
            score: classes[1][score] if len(classes) == 2 else _macro(classes, score)
            for score in ("precision", "recall", "f1")
        },
        "macro_f1": macro_f1,
        "macro_f1_interval": intervals.macro_f1(confusion / effect, macro_f1),
        "classes": classes,
        "confusion": confusion.tolist(),
    }


def _class_scores(name: str, hits: int, said: int, true: int, effect: float) -> dict[str, Any]:
    return {
        "name": name,
        "rows": true,
        "precision": _ratio(hits, said),
        "recall": _ratio(hits, true),
        "f1": _ratio(2 * hits, said + true),
        "f1_interval": intervals.f1(hits / effect, (said + true - 2 * hits) / effect),
    }


def _macro(classes: Sequence[Mapping[str, Any]], score: str) -> float:
    """As in scikit-learn: over the classes that occur, with an undefined score counted as 0."""
    return float(np.mean([each[score] or 0 for each in classes if each["f1"] is not None]))


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the rows that just one of two models gets right."""
    tosses, fewer = only_first + only_second, min(only_first, only_second)
    heads = np.arange(1, fewer + 1)
    log_ways = np.append(0.0, np.cumsum(np.log((tosses - heads + 1) / heads)))
    return min(1.0, 2 * float(np.exp(log_ways - tosses * math.log(2)).sum()))


def paired_test(
    first: Outcomes, second: Outcomes, groups: np.ndarray | None = None
) -> dict[str, Any]:
    """Compares two models on the same rows. Differences are second minus first.

    Rows with the same id in `groups` are related, and count for less.
    """
    first_right, second_right = (each.predicted == each.labels for each in (first, second))
    only_first = int(np.count_nonzero(first_right & ~second_right))
    only_second = int(np.count_nonzero(second_right & ~first_right))
    differences = second.losses - first.losses
    effect = intervals.design_effect(second_right.astype(float) - first_right, groups)
    return {
        "only_first_right": only_first,
        "only_second_right": only_second,
        "accuracy_difference": (only_second - only_first) / len(differences),
        "p_value": mcnemar(round(only_first / effect), round(only_second / effect)),
        "loss_difference": float(differences.mean()),
        "loss_difference_interval": intervals.mean(differences, groups),
    }


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
