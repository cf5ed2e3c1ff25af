"""What the loop asks of a backend: the arithmetic, and nothing else."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from imdb_jax.randomness import EpochPlan
from imdb_jax.tensor_file import Arrays


class EpochOutput(NamedTuple):
    """Each array has the cohort's trials on its first axis."""

    train_logits: np.ndarray  # [trials, rows] in batch order, as each step saw them
    validation_logits: np.ndarray  # [trials, rows]
    penalty: np.ndarray  # [trials] at the end of the epoch


class Engine(Protocol):
    """Trains a cohort: trials with the same shapes and batches. A single run is a cohort of one."""

    device: str

    def start_epoch(self, plan: EpochPlan, rates: np.ndarray) -> Callable[[], EpochOutput]:
        """Returns a function that waits for the epoch's end. `rates` is [trials, steps]."""

    def row_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The loss that the config names."""

    def vectorize(self, schedule: Callable) -> Callable:
        """Lets a function of one step take an array of steps."""

    def weights(self) -> Arrays:
        """A copy of the first trial's model."""

    def state(self) -> Arrays:
        """All that the first trial's next epoch depends on."""

    def restore(self, state: Arrays) -> None:
        """The inverse of `state`, for a cohort of one."""
