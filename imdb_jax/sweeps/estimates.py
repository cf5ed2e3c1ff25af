"""95% intervals that cover the noise of seeds, of folds and of the scored rows.

A `sample` is [..., repeats, 1 + blocks]: each repeat's score, then what each block of rows adds to
it beyond an average block (see `scorecard`). Samples of two settings can be subtracted, since their
repeats have the same seeds and rows.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import digamma, polygamma, stdtrit

from imdb_jax.report.sweep_summary import Estimate

# A row that validates one fold trains the others, so folds err together, which their spread cannot
# show. This share of the rows' variance stands for that. `benchmarks intervals` checks it.
_FOLD_OVERLAP = 1 / 3
_MOST_PAIRS = 2_000  # enough to learn how much variances differ


def estimate(sample: Sequence[float] | np.ndarray, *, folds: bool = False) -> Estimate:
    """One setting's score. Plain numbers, one for each repeat, give Student's t interval."""
    sample = np.asarray(sample, float)
    return _estimates(sample.reshape(1, len(sample), -1), folds)[0]


def differences(samples: np.ndarray, reference: int, *, folds: bool) -> list[Estimate]:
    """Each setting less one that was named beforehand. All intervals hold together."""
    return _estimates(samples - samples[reference], folds, len(samples) - 1, _prior(samples))


def differences_from_best(samples: np.ndarray, best: int, *, folds: bool) -> list[Estimate]:
    """Any setting could have come first, so these hold together for all pairs (Tamhane's T2)."""
    pairs = len(samples) * (len(samples) - 1) // 2
    return _estimates(samples - samples[best], folds, pairs, _prior(samples))


def negated(estimate: Estimate) -> Estimate:
    low, high = estimate["low"], estimate["high"]
    if low is None or high is None:
        return Estimate(mean=-estimate["mean"], low=None, high=None)
    return Estimate(mean=-estimate["mean"], low=-high, high=-low)


def spell(estimate: Estimate | None, form: str = ".4f", scale: float = 1) -> str:
    if estimate is None:
        return "-"
    mean, high = estimate["mean"], estimate["high"]
    margin = "" if high is None else f" ± {(high - mean) * scale:{form.lstrip('+')}}"
    return f"{mean * scale:{form}}{margin}"


def _estimates(
    samples: np.ndarray, folds: bool, family: int = 1, prior: tuple[float, float] = (0, 0)
) -> list[Estimate]:
    """Repeats and rows are crossed random effects, as in Obuchowski and Rockette's model."""
    means, freedom = samples[..., 0].mean(axis=1), samples.shape[1] - 1
    if not freedom:
        return [{"mean": mean, "low": None, "high": None} for mean in means.tolist()]
    of_repeats, of_rows, of_own_rows = _variances(samples)

    # Five repeats may agree by luck. They probably vary as much as the sweep's other settings do,
    # and at least as much as their own rows make them.
    ratio, weight = prior
    typical = ratio * (of_own_rows if samples.shape[2] > 1 else samples.any(axis=(1, 2)))
    seen = np.maximum(of_repeats, (weight * typical + freedom * of_repeats) / (weight + freedom))
    unseen = np.maximum(of_own_rows - seen, 0)
    # Rows that repeats have in common move them all alike.
    unseen += np.maximum(of_rows - of_own_rows, 0)
    if folds:
        unseen += _FOLD_OVERLAP * of_rows

    variance = seen + unseen
    doubt = seen**2 / (freedom + weight) + unseen**2 / np.maximum(_blocks(samples) - 1, 1)
    degrees = np.divide(variance**2, doubt, out=np.ones_like(doubt), where=doubt > 0)
    miss = 1 - 0.95 ** (1 / max(family, 1))  # Šidák's share of 5% for each comparison
    reaches = stdtrit(degrees, 1 - miss / 2) * np.sqrt(variance)
    return [
        {"mean": mean, "low": mean - reach, "high": mean + reach}
        for mean, reach in zip(means.tolist(), reaches.tolist(), strict=True)
    ]


def _variances(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean's variance as seen over repeats, over rows, and over rows within a repeat."""
    repeats, parts, blocks = samples.shape[1], samples[..., 1:], _blocks(samples)
    correction = blocks / np.maximum(blocks - 1, 1)
    return (
        samples[..., 0].var(axis=1, ddof=1) / repeats,
        correction * np.square(parts.mean(axis=1)).sum(axis=1),
        correction * parts.var(axis=1, ddof=1).sum(axis=1) / repeats,
    )


def _blocks(samples: np.ndarray) -> np.ndarray:
    """How many hold rows. With few groups, most are empty."""
    return samples[..., 1:].any(axis=1).sum(axis=1)


def _prior(samples: np.ndarray) -> tuple[float, float]:
    """The typical variance over repeats, and how many degrees of freedom that knowledge is worth.

    This is Smyth's moderated t, from limma. The variance is a multiple of that over rows, which is
    larger for settings that are less alike.
    """
    count, freedom = len(samples), samples.shape[1] - 1
    if count < 3 or not freedom:
        return 0, 0
    if count * (count - 1) <= 2 * _MOST_PAIRS:
        first, second = np.array(list(itertools.combinations(range(count), 2))).T
    else:
        first, second = np.random.default_rng(0).integers(count, size=(2, _MOST_PAIRS))
    of_repeats, _, of_own_rows = _variances(samples[first] - samples[second])
    unit = of_own_rows if samples.shape[2] > 1 else np.ones(len(first))
    usable = (of_repeats > 1e-20) & (unit > 0)  # not twins, nor accuracies that happen to agree
    if usable.sum() < 3:
        return 0, 0
    logs = np.log(of_repeats[usable] / unit[usable]) - digamma(freedom / 2) + np.log(freedom / 2)
    spread = logs.var(ddof=1) - polygamma(1, freedom / 2)  # beyond what chance explains
    weights = np.geomspace((count - 2) * freedom, 0.1, 200)
    weight = float(np.interp(spread, polygamma(1, weights / 2), weights))
    return float(np.exp(logs.mean() + digamma(weight / 2) - np.log(weight / 2))), weight
