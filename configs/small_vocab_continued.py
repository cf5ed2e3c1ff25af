"""What do more epochs give `small_vocab_mixed`, with its Adam state kept?

    python -m imdb_jax.main --config small_vocab_continued

Expect a test loss near 0.43 with the penalty, and 83% accuracy. It trains `small_vocab_mixed`
first, unless --config.train.continue_from names a finished run.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("small_vocab_mixed")
    config.train.continue_from = "small_vocab_mixed"
    config.train.epochs = 20
    config.train.early_stop = 3
    return config
