"""Does a wider network overfit sooner, or reach a lower loss?"""

import imdb_jax

GRID = {"model.hidden": [(units, units) for units in (4, 8, 16, 32, 64, 128, 256)]}
SHARED = {"train.epochs": 20, "train.early_stop": 5}

run = imdb_jax.experiment("baseline", GRID, SHARED, about=__doc__, seeds=10)
