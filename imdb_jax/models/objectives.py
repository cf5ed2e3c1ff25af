"""The loss and the penalty that a config names."""

import jax
import jax.numpy as jnp
import optax

from imdb_jax.baseline import penalties
from imdb_jax.config import factories
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.scoring.tasks import Task

# JAX gives `abs` a slope of 1 at 0, which would push a weight of 0 away from it.
_absolute = jax.custom_jvp(lambda w: abs(w))
_absolute.defjvps(lambda change, _, w: jnp.sign(w) * change)


def row_losses(config: Config, task: Task, logits: jax.Array, labels: jax.Array) -> jax.Array:
    """`labels` have the shape of `logits`: 0 or 1 for two classes, and one-hot rows for more."""
    name = config.train.loss
    if name == "cross_entropy":
        return getattr(optax, task.optax_loss)(logits, labels)
    if name == "squared_error":
        errors = optax.squared_error(getattr(jax.nn, task.activation)(logits), labels)
        return errors.reshape(len(logits), -1).mean(axis=1)
    losses = factories.find(name)(config)(logits, labels)
    if losses.shape != logits.shape[:1]:
        raise UserError(f"{name} must give one loss per row, not shape {losses.shape}.")
    return losses


def penalty(config: Config, params: dict[str, jax.Array]) -> jax.Array:
    if config.penalty.factory == "l1_l2":
        return penalties.l1_l2(params, config.penalty, _absolute)
    return factories.find(config.penalty.factory)(config)(params)
