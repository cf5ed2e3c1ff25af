"""What does dropout buy, on hidden units and on words?"""

import imdb_jax

GRID = [
    {"model.dropout": [0, 0.2, 0.4, 0.6, 0.8]},
    {"model.input_dropout": [0.2, 0.4, 0.6, 0.8]},
]
SHARED = {"train.epochs": 40}

run = imdb_jax.experiment("baseline", GRID, SHARED, about=__doc__, seeds=10, against="baseline")
