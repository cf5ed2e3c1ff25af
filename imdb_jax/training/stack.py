"""A cohort's trials side by side on the first axis of every array, spread over the devices."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from imdb_jax.training.devices import Placement


class Stack:
    def __init__(self, placement: Placement, trials: Sequence[int], size: int) -> None:
        """Holds `trials` in at least `size` slots. The spare ones repeat the last trial."""
        self.placement, devices = placement, len(placement.devices)
        slots = np.minimum(np.arange(-(-size // devices) * devices), len(trials) - 1)
        self.trial_of_slot = np.array(trials)[slots]

    def __len__(self) -> int:
        return len(self.trial_of_slot)

    def slots(self, trials: Any) -> np.ndarray:
        """Where each trial is. One that was dropped gets another's slot."""
        return np.searchsorted(self.trial_of_slot, trials).clip(max=len(self) - 1)

    def put(self, per_trial: Sequence[Any]) -> Any:
        """From a tree of numbers for each trial to one tree of float32 arrays."""
        stacked = jax.tree.map(lambda *v: np.array(v, np.float32)[self.trial_of_slot], *per_trial)
        return self.placement.split_trials(stacked)

    def take(self, tree: Any, wider: "Stack") -> Any:
        """This stack's trials out of another's arrays."""
        slots = wider.slots(self.trial_of_slot)
        return self.placement.split_trials(jax.tree.map(lambda a: np.asarray(a)[slots], tree))


def for_each_trial(function: Callable, *stacked: Any) -> Any:
    if len(stacked[-1]) > 1:
        return jax.vmap(function)(*stacked)
    # Batched products of one are slower than plain ones on a CPU.
    result = function(*jax.tree.map(lambda array: array[0], stacked))
    return jax.tree.map(lambda array: jax.numpy.asarray(array)[None], result)


def first_trial(tree: Any) -> Any:
    """A copy, since the next epoch reuses the memory."""
    return jax.tree.map(lambda stacked: np.array(np.asarray(stacked)[0]), tree)
