"""Does penalizing steep slopes help? Gradient regularization (Barrett and Dherin, ICLR 2021).

    python -m imdb_jax.main --config gradient_penalty

Expect a validation loss near 0.28. Its gradient is a second derivative of the sparse layer.
"""

import jax
import optax
from ml_collections import ConfigDict

from imdb_jax import Batch, Step, TrainState, load_config, loss_fn
from imdb_jax.config.schema import Config


def gradient_penalty(config: Config) -> Step:
    """Adds `strength` times the squared norm of the loss's gradient to the loss."""
    strength = config.option("strength")

    def penalized(params: dict, state: TrainState, batch: Batch, key: jax.Array) -> tuple:
        (loss, aux), grads = jax.value_and_grad(loss_fn, has_aux=True)(params, state, batch, key)
        return loss + strength * optax.tree.norm(grads, squared=True), aux

    return Step(loss=penalized)


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.train.step = gradient_penalty
    config.options.strength = 0.1
    return config
