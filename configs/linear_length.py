"""Does a review's length tell a linear model anything?

    python -m imdb_jax.main --config linear_length

Expect a validation loss near 0.43, with or without the length.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("linear")
    config.features.length = True
    config.optimizer.name = "rmsprop"
    config.train.epochs = 5
    return config
