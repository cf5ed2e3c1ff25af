"""95% intervals for scores. They cover the choice of scored rows, and not the noise of training."""

import math

import numpy as np

Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations

Interval = list[float]


def share(hits: int, rows: int) -> Interval:
    """Wilson's interval, which stays sensible for few rows and near 0 or 1."""
    centre = hits + Z**2 / 2
    reach = Z * math.sqrt(hits * (rows - hits) / rows + Z**2 / 4)
    low, high = (centre - reach) / (rows + Z**2), (centre + reach) / (rows + Z**2)
    return [low if hits else 0.0, high if hits < rows else 1.0]


def mean(samples: np.ndarray) -> Interval | None:
    """The normal approximation."""
    if len(samples) < 2:
        return None
    centre, reach = samples.mean(), Z * samples.std(ddof=1) / math.sqrt(len(samples))
    return [float(centre - reach), float(centre + reach)]


def f1(hits: int, misses: int) -> Interval | None:
    """`misses` are of both kinds. F1 is 2s / (1 + s) for the share s of hits among all these."""
    return [2 * s / (1 + s) for s in share(hits, hits + misses)] if hits + misses else None
