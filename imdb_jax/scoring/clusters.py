"""What related rows are worth. Rows of one group tend to be right or wrong together."""

from typing import NamedTuple

import numpy as np

from imdb_jax.scoring import student

Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
_FEW = 5  # groups


class Spread(NamedTuple):
    """How much a mean varies when whole groups are drawn."""

    ratio: float = 1.0  # its variance, over that of a mean of as many unrelated rows (Kish 1965)
    freedom: float = np.inf  # the degrees of freedom with which the groups tell that ratio


def related(groups: np.ndarray | None) -> np.ndarray | None:
    """`groups` numbered from 0, or None if each row is alone in its group."""
    if groups is None:
        return None
    ids, numbers = np.unique(groups, return_inverse=True)
    return numbers if len(ids) < len(groups) else None


def of_rows(groups: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if groups is None else groups[rows]


def spread(values: np.ndarray, groups: np.ndarray | None) -> Spread:
    """By the jackknife over groups, which one large group cannot fool by pulling the mean."""
    groups = related(groups)
    if groups is None:
        return Spread()
    sizes, gaps = np.bincount(groups).astype(float), values - values.mean()
    count, rows = len(sizes), len(values)
    worth = effective_count(sizes)
    if count == 1 or np.ptp(values) == 0:  # there is no telling, so take each group for one row
        return Spread(rows / worth)
    moves = np.bincount(groups, gaps) / (1 - sizes / rows)
    variance = np.square(moves).sum() * (count - 1) / count
    ratio = max(float(variance / (values.var(ddof=1) * rows)), 1.0)
    # Small groups add little freedom. But beside one giant, a few show how far it is out.
    return Spread(ratio, max(worth, min(count, _FEW)) - 1)


def design_effect(values: np.ndarray, groups: np.ndarray | None) -> float:
    """How many of these rows count as one, in a 95% interval for the mean of `values`."""
    return _effect(spread(values, groups))


def design_effect_of_hits(hits: np.ndarray, losses: np.ndarray, groups: np.ndarray) -> float:
    """The same for a share of right answers.

    A few groups may include none that is mostly wrong, and then the hits look unrelated. The order
    of the losses still shows how alike a group's rows are, so it counts while the groups are few.
    """
    numbers = related(groups)
    if numbers is None:
        return 1.0
    effect, sizes = design_effect(hits, numbers), np.bincount(numbers)
    weight = min(_FEW / effective_count(sizes), 1)
    if weight * sizes.max() <= 1:  # too many groups for that to matter
        return effect
    ranks = np.searchsorted(np.sort(losses), losses)
    return max(effect, weight * design_effect(ranks, numbers))


def effective_count(weights: np.ndarray) -> float:
    """Kish's number of equal rows or groups that would give as steady a mean as these."""
    return float(weights.sum() ** 2 / np.square(weights).sum()) if weights.any() else 0.0


def _effect(found: Spread) -> float:
    """The ratio, enlarged so that a normal interval is as wide as Student's (Korn and Graubard)."""
    if found.freedom == np.inf:
        return found.ratio
    return found.ratio * (student.reach(found.freedom) / Z) ** 2
