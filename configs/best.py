"""How far can a bag of n-grams go, with no pretrained model?

    python -m imdb_jax.main --config best

Expect 92.2% on the test split.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("bigram")
    config.features.ngrams = 3
    return config
