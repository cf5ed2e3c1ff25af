"""Does training on worst-case inputs help? After Miyato, Dai and Goodfellow (ICLR 2017).

    python -m imdb_jax.main --config adversarial

Expect a validation loss near 0.28, which then rises more slowly than the baseline's.
"""

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from imdb_jax import Batch, Step, TrainState, load_config
from imdb_jax.config.schema import Config


def adversarial(config: Config) -> Step:
    """Moves each row's first-layer output by `epsilon`, in the direction that hurts most."""
    epsilon = config.option("epsilon")

    def loss_fn(params: dict, state: TrainState, batch: Batch, key: jax.Array) -> tuple:
        def loss_at(shift: jax.Array) -> tuple:
            logits, stats = state.apply_fn(params, batch.features, key, lambda h: h + shift)
            return (batch.weights * state.row_losses(logits, batch.labels)).sum(), (logits, stats)

        width = [*config.model.hidden, state.task.outputs][0]
        slopes, unshifted = jax.grad(loss_at, has_aux=True)(jnp.zeros((len(batch.labels), width)))
        worst = epsilon * slopes / (jnp.linalg.norm(slopes, axis=1, keepdims=True) + 1e-20)
        loss, _ = loss_at(jax.lax.stop_gradient(worst))
        return loss + state.penalty(params), unshifted

    return Step(loss=loss_fn)


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.train.step = adversarial
    config.options.epsilon = 0.5
    return config
