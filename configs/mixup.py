"""Does training on blends of two reviews help? Mixup (Zhang et al., ICLR 2018).

    python -m imdb_jax.main --config mixup

Expect a validation loss near 0.29, which then rises slowly.
"""

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from imdb_jax import Batch, Step, TrainState, load_config
from imdb_jax.config.schema import Config


def mixup(config: Config) -> Step:
    """The first layer is linear, so blending its outputs is blending the rows, at less cost."""
    alpha = config.option("alpha")

    def loss_fn(params: dict, state: TrainState, batch: Batch, key: jax.Array) -> tuple:
        own = jnp.where(alpha > 0, jax.random.beta(jax.random.fold_in(key, 1), alpha, alpha), 1)
        # Rows come shuffled, so the next one is a random partner. Padding keeps to itself.
        rows, real = jnp.arange(len(batch.weights)), batch.weights > 0
        partner = jnp.where(real, (rows + 1) % real.sum(), rows)
        mixed, batch_stats = state.apply_fn(
            params, batch.features, key, first_layer=lambda h: own * h + (1 - own) * h[partner]
        )
        losses = own * batch.weights * state.row_losses(mixed, batch.labels)
        losses += (
            (1 - own) * batch.weights[partner] * state.row_losses(mixed, batch.labels[partner])
        )
        logits, _ = state.apply_fn(params, batch.features, key)  # unmixed, for the history
        return losses.sum() + state.penalty(params), (logits, batch_stats)

    return Step(loss=loss_fn)


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.train.step = mixup
    config.options.alpha = 0.4
    return config
