"""L1 and L2 penalties and weight decay for both backends, and which parameters each acts on."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from imdb_jax.config.schema import Config, PenaltyConfig

Array = Any  # NumPy's or JAX's, which this layer may not import


class Regularized(NamedTuple):
    """The names of the parameters that are held back."""

    penalized: tuple[str, ...]  # by `penalty.l1` and `penalty.l2`
    decayed: tuple[str, ...]  # by `optimizer.weight_decay`


def is_bias(name: str) -> bool:
    return name.rpartition(".")[2] == "bias"


def weight_names(params: Mapping[str, Array]) -> tuple[str, ...]:
    """A weight has two or more dimensions, and is no bias: attention's have one row per head."""
    return tuple(name for name, param in params.items() if param.ndim >= 2 and not is_bias(name))


def regularized(params: Mapping[str, Array]) -> Regularized:
    """Every weight decays. As in the tutorials, the penalty spares the last of several layers."""
    weights = weight_names(params)
    hidden = tuple(name for name in weights if name != "output.kernel")
    return Regularized(penalized=hidden or weights, decayed=weights)


def l1_l2(
    params: Mapping[str, Array],
    names: Collection[str],
    config: PenaltyConfig,
    absolute: Callable[[Array], Array] = abs,
) -> Array:
    chosen = [param for name, param in params.items() if name in names]
    return sum((config.l1 * absolute(w).sum() + config.l2 * (w * w).sum() for w in chosen), 0.0)


def shrink_for_epoch(
    params: Mapping[str, Array], name: str, held_back: Regularized, rates: Array, config: Config
) -> Array:
    """What SGD steps at these rates would do to one parameter through penalties and decay alone.

    A sparse update applies this once per epoch, in place of a pass over the kernel in each step.
    """
    kernel, summed_rates = params[name], rates.sum()
    penalty = config.penalty if name in held_back.penalized else PenaltyConfig()
    weight_decay = config.optimizer.weight_decay if name in held_back.decayed else 0
    xp = kernel.__array_namespace__()
    threshold = summed_rates * penalty.l1
    decay = xp.exp(-summed_rates * (2 * penalty.l2 + weight_decay))
    return (kernel - xp.clip(kernel, -threshold, threshold)) * decay
