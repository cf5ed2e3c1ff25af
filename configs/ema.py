"""Does an average of recent weights beat the last ones? After Polyak and Juditsky (1992).

    python -m imdb_jax.main --config ema

Expect a validation loss near 0.28. The average is what is validated and saved.
"""

import jax
import jax.numpy as jnp
import optax
from ml_collections import ConfigDict

from imdb_jax import Batch, Step, TrainState, load_config, train_step
from imdb_jax.config.schema import Config


def ema(config: Config) -> Step:
    """An exponential moving average, corrected as in Adam so that the initial weights count 0."""
    decay = config.option("decay")

    def step(state: TrainState, batch: Batch, key: jax.Array) -> tuple[TrainState, dict]:
        state, metrics = train_step(state, batch, key)
        total = 1 + decay * state.extra["total"]  # of the weights that past steps have
        average = optax.incremental_update(state.params, state.extra["average"], 1 / total)
        return state.replace(extra={"average": average, "total": total}), metrics

    return Step(
        train=step,
        init=lambda params: {"average": params, "total": jnp.zeros(())},
        eval_params=lambda state: state.extra["average"],
    )


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.train.step = ema
    config.options.decay = 0.99
    return config
