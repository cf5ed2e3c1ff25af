"""How many words does the model need?"""

import imdb_jax

GRID = {"features.vocab_size": [500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000]}
SHARED = {"train.epochs": 40, "train.early_stop": 5}

run = imdb_jax.experiment("baseline", GRID, SHARED, about=__doc__, seeds=10)
