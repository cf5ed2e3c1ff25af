"""What does a pretrained encoder add to `custom`, on your own labelled text?

    python -m imdb_jax.main --config pretrained --config.data.source=reviews.csv

Expect about five points more on English, and twelve with 300 rows. The first run downloads the
encoder, which is 133 MB.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("custom")
    config.features.encoder = "intfloat/e5-small-v2"
    config.features.encoder_layers = (-5, -3, -1)
    config.features.encoder_weight = 1.2
    config.model.input_dropout = 0.2
    return config
