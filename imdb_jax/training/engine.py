"""What the loop asks of a backend: the arithmetic, and nothing else."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from imdb_jax.errors import UserError
from imdb_jax.randomness import EpochPlan
from imdb_jax.storage.tensor_file import Arrays


class EpochOutput(NamedTuple):
    """Each array has the cohort's trials on its first axis."""

    train_logits: np.ndarray  # in batch order, as each step saw them
    scored_logits: np.ndarray  # of `TrainingData.scored_rows`
    penalty: np.ndarray  # at the end of the epoch
    scalars: Arrays  # further columns for the history


class Engine(Protocol):
    """Trains a cohort: trials with the same shapes and batches. A single run is a cohort of one."""

    device: str
    parameters: int  # of one trial's model

    def start_epoch(self, plan: EpochPlan, rates: np.ndarray) -> Callable[[], EpochOutput]:
        """Returns a function that waits for the epoch's end. `rates` is [trials, steps]."""

    def keep(self, trials: Sequence[int]) -> None:
        """Stops working on the other trials, whose outputs then mean nothing."""

    def row_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The loss that the config names."""

    def vectorize(self, schedule: Callable) -> Callable:
        """Lets a function of one step take an array of steps."""

    def weights(self) -> Arrays:
        """A copy of the first trial's model, as it is validated."""

    def state(self) -> Arrays:
        """All that the first trial's next epoch depends on."""

    def restore(self, state: Arrays) -> None:
        """The inverse of `state`, for a cohort of one."""


@contextlib.contextmanager
def advising_on_imports() -> Iterator[None]:
    """Says what to do if JAX, Flax and Optax are missing, or do not import together."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        raise UserError(_import_advice(error)) from error


def _import_advice(error: Exception) -> str:
    from importlib import metadata

    if isinstance(error, ModuleNotFoundError) and "." not in (error.name or "."):
        return f"{error.name} is not installed. Install it, or use --config.backend=numpy."
    found = [f"{name} {metadata.version(name)}" for name in ("jax", "jaxlib", "flax", "optax")]
    return (
        f"{', '.join(found)} do not import together ({error}). Get versions that fit by running "
        '`pip install .` in the project again, or for a GPU `pip install ".[cuda]"`.'
    )
