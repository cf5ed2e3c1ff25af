"""How good is a model with no hidden layer?

    python -m imdb_jax.main --config linear

Expect a validation loss near 0.38 and 86% accuracy.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config()
    config.data.train_split = "train[:60%]"
    config.data.validation = "train[60%:]"
    config.features.tokenizer = "text_vectorization"
    config.features.vocab_size = 2_500
    config.model.hidden = ()
    config.optimizer.name = "adam"
    config.train.epochs = 10
    config.train.early_stop = 3
    return config
