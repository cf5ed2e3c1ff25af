"""95% intervals for scores. They cover the choice of scored rows, and not the noise of training."""

import math

import numpy as np

from imdb_jax.scoring.clusters import Z, design_effect
from imdb_jax.scoring.scores import Interval

_FEWEST_ROWS_PER_CLASS = 5
_MOST_SKEW = 1.0


def share(hits: float, rows: float) -> Interval:
    """Wilson's interval, which stays sensible for few rows and near 0 or 1."""
    centre = hits + Z**2 / 2
    reach = Z * math.sqrt(hits * (rows - hits) / rows + Z**2 / 4)
    low, high = (centre - reach) / (rows + Z**2), (centre + reach) / (rows + Z**2)
    return [low if hits else 0.0, high if hits < rows else 1.0]


def mean(samples: np.ndarray, groups: np.ndarray | None = None) -> Interval | None:
    """The normal approximation."""
    if len(samples) < 2:
        return None
    rows = len(samples) / design_effect(samples, groups)
    centre, reach = samples.mean(), Z * samples.std(ddof=1) / math.sqrt(rows)
    return [float(centre - reach), float(centre + reach)]


def loss(losses: np.ndarray, groups: np.ndarray | None = None) -> Interval | None:
    """For a mean cross-entropy, most of which comes from a few confident mistakes.

    A small sample may hold none of those. So the upper end counts one more row, whose label got
    the least probability that this many rows can vouch for.
    """
    if len(losses) < 2:
        return None
    with_a_mistake = np.append(losses, math.log(len(losses)))
    effect = design_effect(losses, groups)
    high = max(_skewed_end(each, -Z, effect) for each in (losses, with_a_mistake))
    return [max(_skewed_end(losses, Z, effect), 0.0), high]


def _skewed_end(samples: np.ndarray, z: float, effect: float) -> float:
    """One end of the interval for a mean, with Hall's (1992) correction for skew."""
    centre, deviation, root = samples.mean(), samples.std(ddof=1), math.sqrt(len(samples) / effect)
    standard = (samples - centre) / (deviation or 1)
    # The correction is made for a small skew, and turns back beyond this one.
    skew = float(np.clip((standard * standard * standard).mean() / root, -_MOST_SKEW, _MOST_SKEW))
    shifted = z - skew / 6
    bend = np.cbrt(1 + skew * shifted)
    return float(centre - deviation / root * 3 * shifted / (bend**2 + bend + 1))


def f1(hits: float, misses: float) -> Interval | None:
    """`misses` are of both kinds. F1 is 2s / (1 + s) for the share s of hits among all these."""
    return [2 * s / (1 + s) for s in share(hits, hits + misses)] if hits + misses else None


def macro_f1(
    confusion: np.ndarray, value: float, effect: float, class_effects: np.ndarray
) -> Interval | None:
    """The delta method. None where most classes have so few rows that it would not hold.

    `confusion` is square. The design effects are those of all rows and of each class's F1.
    """
    occurs = confusion.any(axis=0) | confusion.any(axis=1)
    counts, classes = confusion[occurs][:, occurs], int(occurs.sum())
    if classes < 2 or np.median(counts.sum(axis=1)) < _FEWEST_ROWS_PER_CLASS:
        return None
    # A class's share of the variance is about its effect over its size.
    weights = 1 / (counts.sum(axis=0) + counts.sum(axis=1))
    counts = counts / max(effect, np.average(class_effects[occurs], weights=weights))
    # Half a hit and half a miss more for each class, so that a perfect one has some doubt too.
    counts = counts + np.where(np.eye(classes), 0.5, 0.25 / (classes - 1))
    sizes = counts.sum(axis=0) + counts.sum(axis=1)
    scores = 2 * counts.diagonal() / sizes
    # How one more row in each cell would move the sum of the classes' scores.
    slopes = np.diag(2 / sizes) - np.add.outer(scores / sizes, scores / sizes)
    reach = Z * math.sqrt((counts * slopes**2).sum()) / classes
    bias = float((scores * (1 - scores) / sizes).mean())  # F1 on few rows comes out too low
    return [max(value - reach, 0.0), min(value + bias + reach, 1.0)]
