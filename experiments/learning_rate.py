"""Which learning rate finds the lowest loss, and how soon?"""

import imdb_jax

GRID = {"optimizer.learning_rate": [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6]}
SHARED = {"train.epochs": 100, "train.early_stop": 10}

run = imdb_jax.experiment("baseline", GRID, SHARED, about=__doc__, seeds=10)
