"""How far can `best` go if a pretrained encoder reads the reviews that it is least sure of?

    python -m imdb_jax.main --config best_pretrained

Expect 94.0% on the test split. The first run downloads the encoder, which is 133 MB.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config("best")
    config.features.encoder = "intfloat/e5-small-v2"
    config.features.encoder_layers = (-3,)  # better for sentiment than the last, and cheaper
    config.features.encoder_tokens = 256
    config.features.encoder_share = 0.22
    return config
