"""The loss and the penalty that a config names."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import optax
from flax import nnx

from imdb_jax.baseline import penalties
from imdb_jax.baseline.penalties import Regularized
from imdb_jax.config import factories
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.native import fusion
from imdb_jax.scoring.task import Task

# JAX gives `abs` a slope of 1 at 0, which would push a weight of 0 away from it.
_absolute = jax.custom_jvp(lambda w: abs(w))
_absolute.defjvps(lambda change, _, w: jnp.sign(w) * change)


def row_losses(config: Config, task: Task, logits: jax.Array, labels: jax.Array) -> jax.Array:
    """`labels` have the shape of `logits`: 0 or 1 for two classes, and one-hot rows for more."""
    name = config.train.loss
    if name == "cross_entropy":  # the default, which stands for the task's own loss
        return getattr(optax, task.optax_loss)(logits, labels)
    if name == "squared_error":
        errors = optax.squared_error(getattr(jax.nn, task.activation)(logits), labels)
        return errors.reshape(len(logits), -1).mean(axis=1)
    losses = factories.find(name)(config)(logits, labels)
    if losses.shape != logits.shape[:1]:
        raise UserError(f"{name} must give one loss per row, not shape {losses.shape}.")
    return losses


def penalty(config: Config, params: dict[str, jax.Array], held_back: Regularized) -> jax.Array:
    if config.penalty.factory == "l1_l2":
        l1_l2 = fusion.built_in(fusion.PENALTY, penalties.l1_l2)
        return l1_l2(params, names=held_back.penalized, config=config.penalty, absolute=_absolute)
    return factories.find(config.penalty.factory)(config)(params)


def regularized(module: nnx.Module, params: dict[str, jax.Array]) -> Regularized:
    """The module's weights, unless it chooses for itself with `is_regularized(name)`."""
    if not hasattr(module, "is_regularized"):
        return penalties.regularized(params)
    chosen = tuple(filter(module.is_regularized, params))
    return Regularized(penalized=chosen, decayed=chosen)


def require_weights(configs: Sequence[Config], held_back: Regularized) -> None:
    """Refuses a penalty or a decay that would act on nothing."""
    for config in configs:
        strengths = {"optimizer.weight_decay": config.optimizer.weight_decay}
        if config.penalty.factory == "l1_l2":
            strengths |= {"penalty.l1": config.penalty.l1, "penalty.l2": config.penalty.l2}
        given = [name for name, strength in strengths.items() if strength]
        if given and not held_back.decayed:
            raise UserError(
                f"{given[0]} is set, but would act on no parameter of {config.model.factory}. It "
                "acts on those with two or more dimensions or, if the module has a method "
                "is_regularized(self, name), on those for which that returns True."
            )
