"""Chooses where a two-class model draws the line, for `train.threshold`.

The line is the best for the rare class's F1, but never so low that it flags a larger share of
the common rows than the rare class has of all rows. That floor needs no rare row to be held out.
"""

import math
import statistics
from typing import NamedTuple

import numpy as np

from imdb_jax.scoring import metrics
from imdb_jax.scoring.classification import Binary, Classification
from imdb_jax.scoring.clusters import effective_count
from imdb_jax.scoring.task import Task

RARE = 0.2  # with a larger share, the best line for F1 is so near a half that tuning adds noise
# The floor is raised by this many deviations over the root of the rare rows, up to a limit.
_CAUTION, _MOST_CAUTION = 1.25, 0.75
_LEAST_DEVIATION = 1e-3  # so that rounding never flags rows whose logits are all the same


class Spread(NamedTuple):
    """Where a model puts the common rows."""

    median: float
    deviation: float  # on the rare class's side only, since the other side flags nothing

    @classmethod
    def of(cls, logits: np.ndarray, rare: int) -> "Spread":
        median = float(np.median(logits))
        towards_rare = np.maximum(_sign(rare) * (logits - median), 0)
        return cls(median, max(math.sqrt(2 * np.mean(towards_rare**2)), _LEAST_DEVIATION))


def rare_class(task: Task) -> int | None:
    if isinstance(task, Binary) and min(task.shares) < RARE:
        return int(np.argmin(task.shares))
    return None


def fit(
    task: Classification, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> float | None:
    """The threshold for calibrated `logits`, or None if neither class is rare."""
    rare = rare_class(task)
    if rare is None or not task.shares[rare] or (labels == rare).all():
        return None
    odds, is_rare = _sign(rare) * logits.astype(np.float64), labels == rare
    floor = _floor(odds[~is_rare], task.shares[rare], max(effective_count(weights[is_rare]), 1))
    line = max(_best_for_f1(odds, weights), floor)
    return _sign(rare) * line if line < 0 else 0.0  # what is likelier than not is always flagged


def _best_for_f1(odds: np.ndarray, weights: np.ndarray) -> float:
    """Where the probability is half of the best F1 (Lipton et al., 2014), as log odds.

    A few dozen rare rows give a jagged F1, so it is the F1 that the probabilities promise.
    """
    order = np.argsort(-odds)
    hits, flagged = np.cumsum((weights * metrics.sigmoid(odds))[order]), np.cumsum(weights[order])
    half_f1 = (hits / (flagged + hits[-1])).max()
    return float(np.log(half_f1 / (1 - half_f1)))


def _floor(common_odds: np.ndarray, share: float, rare_rows: float) -> float:
    """The log odds that about `share` of the common rows exceed, and fewer if rare rows are few.

    Without it, a model that knows little would flag every row, since that is its best F1. It
    takes the rows as normal, since a hundred of them are too few to count so far out in the tail.
    """
    common = Spread.of(common_odds, rare=1)
    caution = min(_CAUTION / math.sqrt(rare_rows), _MOST_CAUTION)
    deviations = statistics.NormalDist().inv_cdf(1 - share) + caution
    return common.median + deviations * common.deviation


def _sign(rare: int) -> int:
    return 1 if rare else -1
