"""Overfitting studies on IMDB sentiment, or on your own labelled text.

import imdb_jax

run = imdb_jax.train("baseline", overrides={"model.dropout": 0.5})
model = imdb_jax.load_model(run)
imdb_jax.predict(model, ["A small marvel."])
"""

import importlib
from typing import TYPE_CHECKING, Any

from imdb_jax.errors import UserError
from imdb_jax.version import VERSION as __version__

if TYPE_CHECKING:
    from imdb_jax.config.loading import load_config
    from imdb_jax.inference.evaluation import compare, evaluate
    from imdb_jax.inference.explanation import explain, strongest_terms
    from imdb_jax.inference.prediction import predict
    from imdb_jax.inference.streaming import predict_file
    from imdb_jax.models.loading import load_model
    from imdb_jax.runs.run import train
    from imdb_jax.sweeps.api import experiment, sweep

__all__ = [
    "UserError",
    "__version__",
    "compare",
    "evaluate",
    "experiment",
    "explain",
    "load_config",
    "load_model",
    "predict",
    "predict_file",
    "strongest_terms",
    "sweep",
    "train",
]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "config.loading": ("load_config",),
    "inference.evaluation": ("compare", "evaluate"),
    "inference.explanation": ("explain", "strongest_terms"),
    "inference.prediction": ("predict",),
    "inference.streaming": ("predict_file",),
    "models.loading": ("load_model",),
    "runs.run": ("train",),
    "sweeps.api": ("experiment", "sweep"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"imdb_jax.{home}"), name)
    raise AttributeError(f"module 'imdb_jax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
