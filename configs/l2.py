"""Does a penalty on large weights hold overfitting back?

    python -m imdb_jax.main --config l2

Expect a validation loss near 0.38 with the penalty and 0.30 without, and 88.5% accuracy.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.penalty.l2 = 0.01
    config.train.monitor = "penalized_loss"  # as Keras does
    config.train.epochs = 100
    config.train.early_stop = 15
    return config
