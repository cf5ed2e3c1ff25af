"""What do more labelled reviews buy?"""

import imdb_jax

GRID = {"data.train_size": [500, 1_000, 2_500, 5_000, 10_000, 20_000]}
SHARED = {"train.epochs": 60, "train.early_stop": 8}

run = imdb_jax.experiment("baseline", GRID, SHARED, about=__doc__, seeds=10)
