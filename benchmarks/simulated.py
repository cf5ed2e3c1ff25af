"""Made-up sweeps whose settings are all equally good, so that any verdict of "worse" is false."""

from typing import Any

import numpy as np

from imdb_jax.report.sweep_summary import excludes_zero
from imdb_jax.sweeps import estimates
from imdb_jax.sweeps.scorecard import BLOCKS

NOISES: dict[str, dict[str, Any]] = {
    "seeds": {"seeds": 1, "own_rows": 0.2},
    "seeds and rows": {"seeds": 1, "own_rows": 1},
    "rows": {"own_rows": 1},
    "fixed rows": {"seeds": 1, "own_rows": 0.5, "shared_rows": 0.5},
    "unequal seeds": {"seeds": 1, "own_rows": 0.2, "spread": 0.7},
    "one erratic": {"seeds": 1, "own_rows": 0.2, "erratic": 10},
}


def simulate(
    random: np.random.Generator,
    settings: int,
    repeats: int,
    *,
    seeds: float = 0,
    own_rows: float = 0,
    shared_rows: float = 0,
    spread: float = 0,
    erratic: float = 1,
) -> np.ndarray:
    """Samples for `estimates`. The first three keywords are deviations of one trial's score.

    `spread` is the deviation of the log of each setting's seed noise. `erratic` scales the first's.
    """
    blocks = own_rows * random.normal(size=(settings, repeats, BLOCKS))
    blocks += shared_rows * random.normal(size=(settings, 1, BLOCKS))
    blocks /= BLOCKS**0.5
    scales = seeds * random.lognormal(0, spread, (settings, 1))
    scales[0] *= erratic
    scores = blocks.sum(axis=2) + scales * random.normal(size=(settings, repeats))
    return np.dstack([scores, blocks - blocks.mean(axis=2, keepdims=True)])


def any_called_worse(
    random: np.random.Generator, settings: int, noise: str, repeats: int = 5
) -> bool:
    """Without the allowance for overlapping folds, which only widens the intervals."""
    samples = simulate(random, settings, repeats, **NOISES[noise])
    best = int(samples[..., 0].mean(axis=1).argmin())
    differences = estimates.differences_from_best(samples, best, folds=False)
    return any(map(excludes_zero, differences))
