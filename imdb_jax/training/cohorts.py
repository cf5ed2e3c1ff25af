"""Which config fields are traced, and so which trials share a program or train side by side."""

from collections.abc import Hashable
from typing import Any

from imdb_jax.config import fields
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.schema import Config, TrainConfig

# Passed to the compiled epoch as numbers, one for each trial.
_TRACED = ("optimizer.weight_decay", "penalty.l1", "penalty.l2")


def traced_values(config: Config) -> dict[str, Any]:
    flat = fields.flatten(config)
    return {name: flat[name] for name in _TRACED} | {"model.dropout": config.model.dropout_rates}


def static_part(config: Config) -> Config:
    """The config with every field that cannot change the compiled epoch at a fixed value."""
    unseen = [*_TRACED, "model.dropout", "optimizer.learning_rate"]
    config = fields.substitute(config, dict.fromkeys(unseen, 0.0))
    if custom_factories(config):  # a researcher's factory may read anything else
        return config
    shaping = Config(
        model=config.model, optimizer=config.optimizer, train=TrainConfig(loss=config.train.loss)
    )
    return fields.substitute(
        shaping, {"model.input_dropout": 0.0, "optimizer.schedule": "constant"}
    )


def cohort_key(config: Config) -> Hashable:
    """Equal for trials with the same program and the same batches."""
    # A custom module may have built the rates into its structure.
    own_dropout = config.model.factory != "mlp" and config.model.dropout
    batches = config.seed, config.train.batch_size, config.model.input_dropout
    data = config.data, config.features, config.train.class_weight
    return static_part(config), config.backend, own_dropout, batches, data
