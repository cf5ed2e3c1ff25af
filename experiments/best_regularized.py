"""Do the regularizers that help `baseline` also help `best`?

Folds keep similar reviews together, since `best` would otherwise learn the films' names.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from ml_collections import ConfigDict

import imdb_jax
from imdb_jax import Batch, Step, TrainState, load_config
from imdb_jax.config import factories, fields
from imdb_jax.config.loading import resolve
from imdb_jax.config.schema import Config

PEAK_RATE = load_config("best").optimizer.learning_rate
SHIPPED_ADVERSARIAL = factories.find(resolve("adversarial").train.step)


def growing_radius(config: Config) -> jax.Array:
    """From 0, as the rate falls. At full size from the first step, `best` stays at chance."""
    progress = 1 - config.optimizer.learning_rate / PEAK_RATE
    return config.option("radius") * jnp.clip(4 * (progress - 0.1), 0, 1)


def adversarial(config: Config) -> Step:
    return SHIPPED_ADVERSARIAL(
        fields.substitute(config, {"options.epsilon": growing_radius(config)})
    )


def sam(config: Config) -> Step:
    """SAM as a loss, so that the sparse update applies.

    Rows have unit length and share few terms, so moving the first layer's weights is close to
    moving each row's output.
    """
    radius = growing_radius(config)

    def loss_fn(params: dict, state: TrainState, batch: Batch, key: jax.Array) -> tuple:
        def loss_at(moves: dict, shift: jax.Array) -> tuple:
            moved = params | {name: params[name] + move for name, move in moves.items()}
            logits, stats = state.apply_fn(moved, batch.features, key, lambda h: h + shift)
            return (batch.weights * state.row_losses(logits, batch.labels)).sum(), (logits, stats)

        moves = {name: jnp.zeros_like(w) for name, w in params.items() if name != "hidden.0.kernel"}
        shift = jnp.zeros((len(batch.labels), config.model.hidden[0]))
        slopes, unmoved = jax.grad(loss_at, (0, 1), has_aux=True)(moves, shift)
        worst = optax.tree.scale(radius / (optax.tree.norm(slopes) + 1e-12), slopes)
        return loss_at(*jax.lax.stop_gradient(worst))[0], unmoved

    return Step(loss=loss_fn)


def best_with(step: Callable | str, **options: object) -> ConfigDict:
    config = load_config("best", {"train.step": step})
    config.options.update(options)
    return config


CONFIGS = {
    "best": load_config("best"),
    "sam": best_with(sam, radius=0.1),
    "adversarial": best_with(adversarial, radius=0.06),
    "mixup": best_with(load_config("mixup").train.step, alpha=0.2),
    "label_smoothing": best_with(load_config("label_smoothing").train.step, smoothing=0.05),
    "weight_decay": load_config("best", {"optimizer.weight_decay": 1e-4}),
    "word_dropout": load_config("best", {"model.input_dropout": 0.75, "train.epochs": 20}),
}
SHARED = {"data.group_by": "similar", "data.test": "", "train.refit": False}

run = imdb_jax.experiment(
    "best", {"config": CONFIGS}, SHARED, about=__doc__, against="best", score="accuracy", at="last"
)
