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
    """The mean of the usual loss and of the loss at the worst shift of length `epsilon`.

    The paper shifts word embeddings. A bag of words has their sum: the first layer's output.
    """
    epsilon = config.option("epsilon")

    def loss_fn(params: dict, state: TrainState, batch: Batch, key: jax.Array) -> tuple:
        def loss_at(shift: jax.Array) -> tuple:
            logits, stats = state.apply_fn(params, batch.features, key, lambda h: h + shift)
            return (batch.weights * state.row_losses(logits, batch.labels)).sum(), (logits, stats)

        width = [*config.model.hidden, state.task.outputs][0]
        no_shift = jnp.zeros((len(batch.labels), width))
        (clean, aux), slopes = jax.value_and_grad(loss_at, has_aux=True)(no_shift)
        worst = epsilon * slopes / (jnp.linalg.norm(slopes, axis=1, keepdims=True) + 1e-20)
        attacked, _ = loss_at(jax.lax.stop_gradient(worst))
        return (clean + attacked) / 2 + state.penalty(params), aux

    return Step(loss=loss_fn)


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.train.step = adversarial
    config.options.epsilon = 1.0
    return config
