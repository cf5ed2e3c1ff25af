"""Which config fields are traced, and so which trials share compiled code or train side by side."""

from collections.abc import Hashable
from typing import Any

from imdb_jax.config import fields
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.schema import Config, TrainConfig

_TRACED = ("optimizer.weight_decay", "penalty.l1", "penalty.l2")


def traced_values(config: Config) -> dict[str, Any]:
    """What the compiled epoch takes as numbers, one for each trial."""
    flat = fields.flatten(config)
    traced = {name: flat[name] for name in _TRACED} | {"model.dropout": config.model.dropout_rates}
    if _has_only_a_step(config):  # other factories may branch on an option
        traced |= {f"options.{name}": v for name, v in config.options if isinstance(v, float)}
    return traced


def static_part(config: Config) -> Config:
    """The config with every field that cannot change the compiled epoch at a fixed value."""
    unseen = dict.fromkeys([*traced_values(config), "optimizer.learning_rate"], 0.0)
    if _has_only_a_step(config):
        # So that repeats share their code. A step that reads these fails, and gets no wrong value.
        return fields.substitute(config, unseen | {"seed": None, "data": None})
    config = fields.substitute(config, unseen)
    if custom_factories(config):  # a researcher's factory may read anything else
        return config
    train = TrainConfig(loss=config.train.loss, layer_stats=config.train.layer_stats)
    shaping = Config(model=config.model, optimizer=config.optimizer, train=train)
    return fields.substitute(
        shaping, {"model.input_dropout": 0.0, "optimizer.schedule": "constant"}
    )


def cohort_key(config: Config) -> Hashable:
    """Equal for trials with the same compiled epoch and the same batches."""
    # A custom module may have built the rates into its structure.
    own_dropout = not config.model.is_built_in and config.model.dropout
    batches = config.seed, config.train.batch_size, config.model.input_dropout
    data = config.data, config.features, config.train.class_weight
    if config.train.extras:  # its factory may read any field, and a cohort shares its arrays
        return config
    return static_part(config), config.backend, own_dropout, batches, data


def _has_only_a_step(config: Config) -> bool:
    return custom_factories(config).keys() - {"optimizer.schedule"} == {"train.step"}
