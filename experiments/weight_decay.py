"""What do L2, L1 and decoupled weight decay buy?"""

import imdb_jax

GRID = [
    {"penalty.l2": [0, 1e-4, 1e-3, 1e-2, 1e-1]},
    {"penalty.l1": [1e-5, 1e-4, 1e-3]},
    {"optimizer.weight_decay": [0.1, 1, 10]},
]
SHARED = {"train.epochs": 40}

run = imdb_jax.experiment("baseline", GRID, SHARED, about=__doc__, seeds=10, against="baseline")
