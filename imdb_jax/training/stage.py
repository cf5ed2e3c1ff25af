"""A model is trained in one stage, or with a refit in two."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import numpy as np

from imdb_jax.storage.tensor_file import Arrays
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import Engine
from imdb_jax.training.trial import Trial


@dataclass
class Stage:
    """One trial from its first epoch to its last: all that a checkpoint has to restore."""

    trial: Trial
    data: TrainingData
    engine: Engine
    best_weights: Arrays = field(default_factory=dict)
    validation_logits: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    epochs_before: int = 0  # of a run that this one continues


# Entered before a stage's first epoch. It gives a function to call after each epoch.
Watch = Callable[[Stage], AbstractContextManager[Callable[[], None]]]
