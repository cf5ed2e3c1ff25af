"""Do more layers help?"""

import imdb_jax

GRID = {"model.hidden": [(16,) * layers for layers in range(1, 7)]}
SHARED = {"train.epochs": 25, "train.early_stop": 5}

run = imdb_jax.experiment("baseline", GRID, SHARED, about=__doc__, seeds=10)
