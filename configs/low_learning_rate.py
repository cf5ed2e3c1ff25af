"""Do smaller steps find a better minimum before overfitting sets in?

    python -m imdb_jax.main --config low_learning_rate

Expect a validation loss near 0.27 and 89% validation accuracy.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.optimizer.learning_rate = 1e-4
    config.train.batch_size = 128
    config.train.epochs = 25
    config.train.plateau = 3
    config.train.early_stop = 7
    return config
