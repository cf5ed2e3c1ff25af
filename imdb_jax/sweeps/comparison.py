"""Says which differences between settings, or between a factor's levels, are more than noise."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from imdb_jax.report.sweep_summary import Estimate, excludes_zero
from imdb_jax.sweeps import estimates

Key = TypeVar("Key", bound=Hashable)


class Comparison(NamedTuple):
    score: Estimate
    difference: Estimate  # from the control, or else from the best
    from_best: Estimate
    tied_with_best: bool | None  # None with one repeat


def compare(
    samples: Mapping[Key, np.ndarray], ranked: Sequence[Key], control: Key | None, *, folds: bool
) -> dict[Key, Comparison]:
    """Compares those in `ranked`, which starts with the best.

    `samples` has all that were tried. The intervals allow for all of those, because the ranked ones
    may have been picked for their scores.
    """
    best, keys, stacked = ranked[0], list(samples), np.array(list(samples.values()))
    behind = estimates.differences_from_best(stacked, keys.index(best), folds=folds)
    from_best = from_control = dict(zip(keys, behind, strict=True))
    losers: set[Key] = set()
    if control is not None:
        apart = estimates.differences(stacked, keys.index(control), folds=folds)
        from_control = dict(zip(keys, apart, strict=True))
        # A pair has one interval, so that no two statements disagree.
        if control == best:
            from_best = from_control
        else:
            from_best[control] = estimates.negated(from_control[best])
        # What is clearly worse than the control is worse than the best too.
        below_control = ranked[ranked.index(control) + 1 :]
        losers = {key for key in below_control if excludes_zero(from_control[key])}

    def is_tied(key: Key) -> bool | None:
        is_worse = excludes_zero(from_best[key])
        return None if is_worse is None else not (is_worse or key in losers)

    return {
        key: Comparison(
            estimates.estimate(samples[key], folds=folds),
            from_control[key],
            from_best[key],
            is_tied(key),
        )
        for key in ranked
    }
