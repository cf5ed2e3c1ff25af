"""Every random choice in training, as a function of seed and epoch.

Both backends draw from here, so they see the same weights, batches and dropout masks, and a
resumed or stacked trial sees what it would have seen alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

PADDING = -1  # the row number that fills the last batch


@dataclass(frozen=True)
class EpochPlan:
    batches: np.ndarray  # int32 [steps, batch size]: row numbers
    step_keys: np.ndarray  # uint32 [steps]: for dropout on hidden layers
    input_key: np.uint32  # for dropout on features; one suffices, as a row comes once per epoch


def batches_of(order: np.ndarray, batch_size: int) -> np.ndarray:
    size = min(batch_size, len(order))
    batches = np.full((-(-len(order) // size), size), PADDING, np.int32)
    batches.reshape(-1)[: len(order)] = order
    return batches


def plan_epoch(seed: int, epoch: int, rows: int, batch_size: int) -> EpochPlan:
    random = np.random.default_rng([seed, 1, epoch])
    batches = batches_of(random.permutation(rows), batch_size)
    keys = random.integers(2**32, size=len(batches) + 1, dtype=np.uint32)
    return EpochPlan(batches, keys[1:], keys[0])


def epoch_batches(rows: int, batch_size: int, *, seed: int, epoch: int) -> list[np.ndarray]:
    """The row numbers of each batch, in the order that a run takes them. The last may be smaller.

    Args:
        rows: The number of training rows.
        batch_size: Rows per step.
        seed: The run's seed.
        epoch: Which epoch, from 0.

    >>> [len(batch) for batch in epoch_batches(10, 4, seed=0, epoch=0)]
    [4, 4, 2]
    """
    return [batch[batch != PADDING] for batch in plan_epoch(seed, epoch, rows, batch_size).batches]


def glorot_uniform(seed: int, layer: int, inputs: int, outputs: int) -> np.ndarray:
    kernel = np.random.default_rng([seed, 0, layer]).random((inputs, outputs), np.float32)
    kernel -= 0.5
    kernel *= 2 * (6 / (inputs + outputs)) ** 0.5
    return kernel


def dropout_mask(key: Any, layer: int, like: Any, rate: Any) -> Any:
    """0 with probability `rate`, else 1 / (1 - rate). Takes NumPy or JAX arrays.

    A hash of each element's position costs a few integer operations, far less than `jax.random`.
    """
    xp = like.__array_namespace__()
    positions = xp.arange(like.size, dtype=xp.uint32).reshape(like.shape)
    bits = _scramble(_scramble(positions + np.uint32(layer * 0x9E3779B9 % 2**32)) ^ key)
    uniform = (bits >> 8).astype(xp.int32).astype(like.dtype) / 2**24
    return (uniform >= rate).astype(like.dtype) / (1 - rate)


def _scramble(bits: Any) -> Any:
    """An integer hash, with the constants of Chris Wellons's lowbias32."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x7FEB352D)
    bits = (bits ^ (bits >> 15)) * np.uint32(0x846CA68B)
    return bits ^ (bits >> 16)
