"""L1 and L2 penalties and weight decay for both backends, and which weights each acts on."""

from collections.abc import Callable, Iterable
from typing import Any

from imdb_jax.config.schema import Config, PenaltyConfig


def kernels(names: Iterable[str]) -> list[str]:
    """Weight decay acts on these. Biases are left alone."""
    return [name for name in names if name.rpartition(".")[2] == "kernel"]


def biases(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.rpartition(".")[2] == "bias"]


def penalized(names: Iterable[str]) -> list[str]:
    """The hidden layers' kernels, as in the tutorials, or a linear model's only one."""
    every = kernels(names)
    return [name for name in every if name != "output.kernel"] or every


def l1_l2(weights: dict[str, Any], config: PenaltyConfig, absolute: Callable = abs) -> Any:
    """Takes NumPy or JAX arrays."""
    chosen = [weights[name] for name in penalized(weights)]
    return sum(config.l1 * absolute(w).sum() + config.l2 * (w * w).sum() for w in chosen)


def shrink_for_epoch(kernel: Any, summed_rates: Any, config: Config) -> Any:
    """What an epoch of SGD steps would do through penalties and decay alone.

    A sparse update applies this once per epoch, in place of a pass over the kernel in each step.
    Takes NumPy or JAX arrays.
    """
    xp = kernel.__array_namespace__()
    decay = 2 * config.penalty.l2 + config.optimizer.weight_decay
    threshold = summed_rates * config.penalty.l1
    return (kernel - xp.clip(kernel, -threshold, threshold)) * xp.exp(-summed_rates * decay)
