"""Does dropping hidden units at random hold overfitting back?

    python -m imdb_jax.main --config dropout

Expect a validation loss near 0.28, some epochs later than the baseline's best.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.model.dropout = 0.6
    config.train.epochs = 100
    config.train.early_stop = 10
    return config
