"""Does an L2 penalty help with 500 words?

    python -m imdb_jax.main --config small_vocab_l2

Expect a test loss near 0.48 with the penalty, and 83% accuracy.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("small_vocab")
    config.penalty.l2 = 0.005
    config.train.monitor = "penalized_loss"
    config.train.epochs = 5
    return config
