"""How far do the 500 commonest words go?

    python -m imdb_jax.main --config small_vocab

Expect a test loss near 0.38 and 83% accuracy. As in the tutorial, the test split is also the
validation split, so it chooses the epoch.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config()
    config.data.validation = "test"
    config.features.tokenizer = "keras"
    config.features.vocab_size = 500
    config.model.hidden = (64, 16)
    config.optimizer.name = "adam"
    config.train.epochs = 6
    return config
