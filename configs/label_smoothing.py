"""Do softer targets stop overconfidence? Label smoothing (Szegedy et al., CVPR 2016).

    python -m imdb_jax.main --config label_smoothing

Expect a validation loss near 0.29, which then rises slowly.
"""

import jax
from ml_collections import ConfigDict

from imdb_jax import Batch, Step, TrainState, load_config, loss_fn
from imdb_jax.config.schema import Config


def label_smoothing(config: Config) -> Step:
    """Spreads a share of each label evenly over the classes."""
    share = config.option("smoothing")

    def smoothed(params: dict, state: TrainState, batch: Batch, key: jax.Array) -> tuple:
        labels = (1 - share) * batch.labels + share / len(state.task.names)
        return loss_fn(params, state, batch._replace(labels=labels), key)

    return Step(loss=smoothed)


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.train.step = label_smoothing
    config.options.smoothing = 0.1
    return config
