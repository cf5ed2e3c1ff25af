"""Choose the number of epochs on held-out rows, then retrain on all rows: what does it give?

    python -m imdb_jax.main --config holdout

Expect the best epoch near 4, and 88.3% on the test split after retraining.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.data.validation_size = 0.4  # 10,000 reviews
    config.train.refit = True
    return config
