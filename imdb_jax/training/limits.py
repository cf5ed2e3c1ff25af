"""Refuses before training what cannot fit in memory, or has no meaning for the task.

The counts are of copies of the parameters that exist at a run's peak, and were checked against the
measured peaks of both backends.
"""

import itertools

from imdb_jax import machine
from imdb_jax.baseline.optimizers import slot_count
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.scoring.classification import require_classes
from imdb_jax.scoring.task import Task
from imdb_jax.training.arrays import TrainingData

_FLOAT_BYTES = 4
_LIBRARY_BYTES = {"jax": 600e6, "numpy": 300e6}
_TEMPORARY_COPIES = {"jax": 1, "numpy": 3}  # the gradient, and NumPy's intermediate results
_CHECKPOINT_COPIES = {"jax": 2.5, "numpy": 0}  # of all that is saved, in Orbax's buffers
_ACTIVATION_COPIES = 3
_LOGIT_COPIES = 4  # of an epoch's, while they are scored


def require_meaning(config: Config, task: Task) -> None:
    for_classes = {
        "data.label_noise": config.data.label_noise > 0,
        "train.calibrate": config.train.calibrate,
        "train.class_weight": config.train.class_weight != "none",
        "train.threshold": config.train.threshold == "auto",
    }
    for name, is_set in for_classes.items():
        if is_set:
            require_classes(task, name)


def parameter_count(config: Config, features: int, outputs: int = 1) -> int:
    """Of the built-in MLP."""
    widths = [features, *config.model.hidden, outputs]
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(widths))


def trial_bytes(
    config: Config, parameters: int, rows: int = 0, outputs: int = 1, *, checkpoints: bool = False
) -> int:
    """What a trial takes, beside the libraries and the data."""
    state = 1 + slot_count(config.optimizer)  # the weights, and what the optimizer remembers
    saved = state + 1  # and the best weights
    copies: float = saved + state + _TEMPORARY_COPIES[config.backend]  # saving copies the state
    if config.train.refit:
        copies += 1  # the validated model
    if checkpoints:
        copies += _CHECKPOINT_COPIES[config.backend] * saved
    hidden = sum(config.model.hidden) if config.model.is_built_in else 0
    activations = min(config.train.batch_size, rows) * (hidden + outputs)
    floats = copies * parameters
    floats += _ACTIVATION_COPIES * activations + _LOGIT_COPIES * rows * outputs
    return int(_FLOAT_BYTES * floats)


def require_memory(
    config: Config,
    data: TrainingData | None = None,
    parameters: int = 0,
    *,
    checkpoints: bool = False,
) -> None:
    """Only the MLP can be counted before it is built. An engine gives any model's `parameters`.

    Without the data only the hidden layers count, since it may never fill `vocab_size`.
    """
    rows, features, outputs = 0, 1, 1
    if data:
        rows, features, outputs = len(data.train.rows), data.train.rows.width, data.task.outputs
    if config.model.is_built_in:
        parameters = parameter_count(config, features, outputs)
    needed = _LIBRARY_BYTES[config.backend]
    needed += trial_bytes(config, parameters, rows, outputs, checkpoints=checkpoints)
    if needed > (available := machine.memory_bytes()):
        size = "model.hidden" if config.model.is_built_in else "the size of your module"
        raise UserError(
            f"{parameters:,} parameters need about {needed / 1e9:,.1f} GB to train, and this "
            f"machine allows {available / 1e9:,.1f} GB. "
            f"Lower features.vocab_size, {size} or train.batch_size."
        )
