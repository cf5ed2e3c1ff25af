"""Refuses at once what cannot fit in memory."""

import itertools

from imdb_jax import machine
from imdb_jax.baseline.optimizers import slot_count
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError

_FLOAT_BYTES = 4
_COPIES = 4  # weights, their gradient, the best weights, and a copy being saved


def parameter_count(config: Config, features: int, outputs: int = 1) -> int:
    widths = [features, *config.model.hidden, outputs]
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(widths))


def trial_bytes(config: Config, features: int, batch_size: int = 0, outputs: int = 1) -> int:
    copies = _COPIES + 2 * slot_count(config.optimizer)
    activations = 3 * batch_size * (sum(config.model.hidden) + outputs)
    return _FLOAT_BYTES * (copies * parameter_count(config, features, outputs) + activations)


def require_memory(config: Config, rows: int = 0, features: int = 0, outputs: int = 1) -> None:
    """Call before reading the data, and again once its sizes are known."""
    features = features or config.features.vocab_size
    needed = trial_bytes(config, features, min(config.train.batch_size, rows), outputs)
    if needed > (available := machine.memory_bytes()):
        raise UserError(
            f"{parameter_count(config, features, outputs):,} parameters need about "
            f"{needed / 1e9:,.1f} GB to train, and this machine allows {available / 1e9:,.1f} GB. "
            "Lower features.vocab_size, model.hidden or train.batch_size."
        )
