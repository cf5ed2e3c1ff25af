"""Which of the published grid's 324 settings really differ?"""

import imdb_jax

GRID = {
    "train.batch_size": [128, 512],
    "model.hidden": [(units,) * layers for layers in (1, 2, 3) for units in (16, 32, 64)],
    "optimizer.learning_rate": [1e-3, 1e-4],
    "model.dropout": [0, 0.3, 0.5],
    "penalty.l2": [0, 0.001, 0.01],
}
SHARED = {
    "train.epochs": 100,
    "train.plateau": 3,
    "train.early_stop": 10,
    "train.monitor": "penalized_loss",  # stop as the published runs did; the ranking is unpenalized
}

run = imdb_jax.experiment("baseline", GRID, SHARED, about=__doc__, seeds=3)
