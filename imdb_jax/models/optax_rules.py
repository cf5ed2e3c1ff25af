"""Optax optimizers set up to match Keras's. Each is a factory, as a researcher's own would be."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from imdb_jax.baseline import penalties
from imdb_jax.baseline.optimizers import ADAM_MEAN_DECAY, ADAM_SQUARE_DECAY, EPSILON, RMSPROP_DECAY
from imdb_jax.config import factories, fields
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError


def rmsprop(config: Config) -> optax.GradientTransformation:
    return optax.rmsprop(config.optimizer.learning_rate, decay=RMSPROP_DECAY, eps=EPSILON)


def sgd(config: Config) -> optax.GradientTransformation:
    return optax.sgd(config.optimizer.learning_rate, config.optimizer.momentum or None)


def adam(config: Config) -> optax.GradientTransformation:
    """Keras adds epsilon before the bias correction and Optax after, so ours is corrected too."""

    def with_epsilon(epsilon: Any) -> optax.GradientTransformation:
        rate = config.optimizer.learning_rate
        return optax.adam(rate, ADAM_MEAN_DECAY, ADAM_SQUARE_DECAY, epsilon)

    def update(gradients: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        step = optax.tree_utils.tree_get(state, "count") + 1
        epsilon = EPSILON / jnp.sqrt(1 - ADAM_SQUARE_DECAY**step)
        return with_epsilon(epsilon).update(gradients, state, params)

    return optax.GradientTransformation(with_epsilon(EPSILON).init, update)


def build(config: Config, held_back: penalties.Regularized) -> optax.GradientTransformation:
    """The config's rule, with its weight decay and its rate for biases."""
    rule, settings = _rule(config), config.optimizer

    def update(gradients: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        updates, state = rule.update(gradients, state, params)
        for name in sorted(updates.keys() & held_back.decayed):
            updates[name] -= settings.learning_rate * settings.weight_decay * params[name]
        for name in filter(penalties.is_bias, updates) if settings.bias_rate != 1 else ():
            updates[name] *= settings.bias_rate
        return updates, state

    return optax.GradientTransformation(rule.init, update)


def _rule(config: Config) -> optax.GradientTransformation:
    built_in = {"rmsprop": rmsprop, "adam": adam, "sgd": sgd}
    optimizer = factories.find(config.optimizer.name, built_in)(config)
    if not isinstance(optimizer, optax.GradientTransformation):
        raise UserError(f"{config.optimizer.name} must return an Optax GradientTransformation.")
    return optimizer


def require_usable(config: Config, params: dict[str, Any]) -> None:
    """Schedules, plateau cuts and sweeps all act through the config's rate at each step."""

    @jax.jit
    def updates_with_nan_rate(params: dict[str, Any]) -> Any:
        poisoned = fields.substitute(config, {"optimizer.learning_rate": jnp.float32(jnp.nan)})
        return _rule(poisoned).update(params, _rule(config).init(params), params)[0]

    if not any(
        jnp.isnan(update).any() for update in jax.tree.leaves(updates_with_nan_rate(params))
    ):
        raise UserError(
            f"{config.optimizer.name} ignores config.optimizer.learning_rate. Pass that straight "
            "to Optax, without inject_hyperparams."
        )
