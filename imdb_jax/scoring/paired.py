"""Whether two models differ on the same rows."""

import math

import numpy as np

from imdb_jax.scoring import clusters, intervals, student
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.scores import Differences


def differences(first: Outcomes, second: Outcomes, groups: np.ndarray | None = None) -> Differences:
    """Rows with the same id in `groups` are related, and count for less."""
    gains = second.right.astype(float) - first.right
    known = first.known
    losses = second.losses[known] - first.losses[known]
    return {
        "only_first_right": int(np.count_nonzero(gains < 0)),
        "only_second_right": int(np.count_nonzero(gains > 0)),
        "accuracy_difference": float(gains.mean()),
        "p_value": _p_value(gains, groups),
        "loss_difference": float(losses.mean()) if len(losses) else None,
        "loss_difference_interval": intervals.mean(losses, clusters.of_rows(groups, known)),
    }


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the rows that just one of two models gets right."""
    tosses, fewer = only_first + only_second, min(only_first, only_second)
    heads = np.arange(1, fewer + 1)
    log_ways = np.append(0.0, np.cumsum(np.log((tosses - heads + 1) / heads)))
    return min(1.0, 2 * float(np.exp(log_ways - tosses * math.log(2)).sum()))


def _p_value(gains: np.ndarray, groups: np.ndarray | None) -> float:
    """McNemar's test allows for few disagreements, and Student's for few groups. Both must pass."""
    ratio, freedom = clusters.spread(gains, groups)
    exact = mcnemar(round(np.sum(gains < 0) / ratio), round(np.sum(gains > 0) / ratio))
    if freedom == np.inf:
        return exact
    error = math.sqrt(ratio * gains.var(ddof=1) / len(gains))
    return max(exact, student.p_value(gains.mean() / error, freedom))
