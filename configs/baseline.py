"""How soon does a small MLP overfit 20,000 reviews?

    python -m imdb_jax.main --config baseline

Expect a validation loss near 0.28 by epoch 4, rising after it, and 88% on the test split.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config()
    config.features.tokenizer = "keras"
    config.features.vocab_size = 10_000
    config.model.hidden = (16, 16)
    config.optimizer.learning_rate = 1e-3
    config.train.epochs = 20
    config.train.batch_size = 512
    return config
