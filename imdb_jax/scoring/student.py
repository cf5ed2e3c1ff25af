"""Student's t distribution. SciPy would take longer to import than the baseline takes to train."""

import math

import numpy as np

_STEPS = 2_000
_DEVIATIONS = 10  # nothing that matters lies further out


def p_value(t: float, freedom: float) -> float:
    """The chance of a value at least this far from 0."""
    angles, tails = _tails(freedom)
    return float(np.interp(math.atan(abs(t) / math.sqrt(freedom)), angles, tails))


def reach(freedom: float) -> float:
    """95% of the distribution lies within this distance of 0."""
    angles, tails = _tails(freedom)
    return math.sqrt(freedom) * math.tan(np.interp(-0.05, -tails, angles))


def _tails(freedom: float) -> tuple[np.ndarray, np.ndarray]:
    """With t = sqrt(freedom) tan(angle), the density is that of cos(angle) ** (freedom - 1)."""
    angles = np.linspace(0, min(math.pi / 2, _DEVIATIONS / math.sqrt(freedom)), _STEPS + 1)
    density = np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1)
    beyond = np.append(np.cumsum(density[::-1])[::-1], 0)
    return angles, beyond / beyond[0]
