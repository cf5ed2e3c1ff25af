"""The built-in losses and penalty. Each is a factory, as a researcher's own would be."""

import functools
from collections.abc import Callable

import jax
import optax

from imdb_jax.baseline import penalties
from imdb_jax.config import factories
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError

Loss = Callable[[jax.Array, jax.Array], jax.Array]  # logits, labels -> a loss for each row
Penalty = Callable[[dict[str, jax.Array]], jax.Array]  # parameters by name -> a scalar


def cross_entropy(config: Config) -> Loss:
    return optax.sigmoid_binary_cross_entropy


def squared_error(config: Config) -> Loss:
    return lambda logits, labels: optax.squared_error(jax.nn.sigmoid(logits), labels)


def l1_l2(config: Config) -> Penalty:
    return functools.partial(penalties.l1_l2, config=config.penalty)


def row_losses(config: Config, logits: jax.Array, labels: jax.Array) -> jax.Array:
    built_in = {"cross_entropy": cross_entropy, "squared_error": squared_error}
    losses = factories.find(config.train.loss, built_in)(config)(logits, labels)
    if losses.shape != logits.shape:
        raise UserError(
            f"{config.train.loss} must give one loss per row, not shape {losses.shape}."
        )
    return losses


def penalty(config: Config, params: dict[str, jax.Array]) -> jax.Array:
    return factories.find(config.penalty.factory, {"l1_l2": l1_l2})(config)(params)
