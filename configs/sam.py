"""Does seeking flat minima help? Sharpness-aware minimization (Foret et al., ICLR 2021).

    python -m imdb_jax.main --config sam

Expect a validation loss near 0.27, which then rises slowly.
"""

from collections.abc import Callable

import jax
import optax
from ml_collections import ConfigDict

from imdb_jax import Batch, TrainState, load_config, loss_fn
from imdb_jax.config.schema import Config


def sam(config: Config) -> Callable:
    """Steps along the gradient at the worst weights within `radius` of the present ones."""
    radius, grad_fn = config.option("radius"), jax.grad(loss_fn, has_aux=True)

    def step(state: TrainState, batch: Batch, key: jax.Array) -> tuple[TrainState, dict]:
        grads, (logits, batch_stats) = grad_fn(state.params, state, batch, key)
        norm = optax.tree.norm(grads)
        uphill = optax.tree.add_scale(state.params, radius / (norm + 1e-12), grads)
        grads, _ = grad_fn(uphill, state, batch, key)
        state = state.apply_gradients(grads=grads, batch_stats=batch_stats)
        return state, {"logits": logits, "gradient_norm": norm}

    return step


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.train.step = sam
    config.options.radius = 0.2
    return config
