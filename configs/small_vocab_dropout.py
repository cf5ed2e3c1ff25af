"""Does dropout help with 500 words?

    python -m imdb_jax.main --config small_vocab_dropout

Expect a test loss near 0.385 and 83% accuracy.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("small_vocab")
    config.model.dropout = 0.5
    config.train.epochs = 5
    return config
