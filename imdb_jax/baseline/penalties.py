"""L1 and L2 penalties and weight decay, and which weights each of them acts on."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from imdb_jax.config.schema import Config, PenaltyConfig
from imdb_jax.tensor_file import Arrays


def kernels(names: Iterable[str]) -> list[str]:
    """Weight decay acts on these. Biases are left alone."""
    return [name for name in names if name.rpartition(".")[2] == "kernel"]


def penalized(names: Iterable[str]) -> list[str]:
    """The hidden layers' kernels, as in the tutorials, or a linear model's only one."""
    every = kernels(names)
    return [name for name in every if name != "output.kernel"] or every


def l1_l2(weights: dict[str, Any], config: PenaltyConfig) -> Any:
    """Takes NumPy or JAX arrays."""
    chosen = [weights[name] for name in penalized(weights)]
    return sum(config.l1 * abs(w).sum() + config.l2 * (w * w).sum() for w in chosen)


def add_gradients(gradients: Arrays, weights: Arrays, config: PenaltyConfig) -> None:
    """The slope of `|w|` is the sign of w, and that of `w**2` is `2 * w`."""
    for name in gradients.keys() & penalized(weights):
        if config.l1:
            gradients[name] += config.l1 * np.sign(weights[name])
        if config.l2:
            gradients[name] += 2 * config.l2 * weights[name]


def shrink_for_epoch(kernel: Any, summed_rates: Any, config: Config) -> Any:
    """What an epoch of SGD steps would do through penalties and decay alone.

    A sparse update applies this once per epoch, in place of a pass over the kernel in each step.
    Takes NumPy or JAX arrays.
    """
    xp = kernel.__array_namespace__()
    decay = 2 * config.penalty.l2 + config.optimizer.weight_decay
    threshold = summed_rates * config.penalty.l1
    return (kernel - xp.clip(kernel, -threshold, threshold)) * xp.exp(-summed_rates * decay)
