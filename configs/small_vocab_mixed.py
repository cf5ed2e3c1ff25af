"""Do L2 and dropout help together, with 500 words?

    python -m imdb_jax.main --config small_vocab_mixed

Expect a test loss near 0.48 with the penalty, and 83% accuracy.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("small_vocab_l2")
    config.model.dropout = 0.5
    return config
