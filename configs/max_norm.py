"""Does a cap on each unit's weights help? Max-norm (Srivastava et al., JMLR 2014).

    python -m imdb_jax.main --config max_norm

Expect a validation loss near 0.28, which then rises more slowly than the baseline's.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from imdb_jax import Batch, TrainState, load_config, train_step
from imdb_jax.config.schema import Config


def max_norm(config: Config) -> Callable:
    """After each step, shrinks any unit's incoming weights to length `max_norm`. 0 is no cap."""
    most = config.option("max_norm")

    def capped(kernel: jax.Array) -> jax.Array:
        norms = jnp.sqrt(jnp.einsum("iu,iu->u", kernel, kernel))[None]
        too_long = (most > 0) & (norms.max() > most)
        return jax.lax.cond(too_long, lambda: kernel * jnp.minimum(1, most / norms), lambda: kernel)

    def step(state: TrainState, batch: Batch, key: jax.Array) -> tuple[TrainState, dict]:
        state, metrics = train_step(state, batch, key)
        params = {n: capped(w) if n.endswith("kernel") else w for n, w in state.params.items()}
        return state.replace(params=params), metrics

    return step


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.train.step = max_norm
    config.options.max_norm = 2.0
    return config
