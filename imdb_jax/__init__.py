"""Overfitting studies on IMDB sentiment, or on your own labelled text.

import imdb_jax

run = imdb_jax.train("baseline", overrides={"model.dropout": 0.5})
model = imdb_jax.load_model(run)
imdb_jax.predict(model, ["A small marvel."])
"""

import importlib
from typing import TYPE_CHECKING, Any

from imdb_jax import forks as _forks
from imdb_jax.errors import UserError
from imdb_jax.version import VERSION as __version__

if TYPE_CHECKING:
    from imdb_jax.config.loading import load_config
    from imdb_jax.estimator import TextClassifier
    from imdb_jax.inference.evaluation import compare, evaluate
    from imdb_jax.inference.explanation import explain, strongest_terms
    from imdb_jax.inference.prediction import predict
    from imdb_jax.inference.streaming import predict_file
    from imdb_jax.models.mlp import MLP
    from imdb_jax.models.opening import load_model
    from imdb_jax.models.sparse import SparseBatch, SparseLinear
    from imdb_jax.randomness import epoch_batches
    from imdb_jax.runs.run import train
    from imdb_jax.sweeps.api import experiment, sweep
    from imdb_jax.training.arrays import Split, load_arrays
    from imdb_jax.training.fit import fit
    from imdb_jax.training.step import Batch, Step, TrainState, loss_fn, train_step

__all__ = [
    "MLP",
    "Batch",
    "SparseBatch",
    "SparseLinear",
    "Split",
    "Step",
    "TextClassifier",
    "TrainState",
    "UserError",
    "__version__",
    "compare",
    "epoch_batches",
    "evaluate",
    "experiment",
    "explain",
    "fit",
    "load_arrays",
    "load_config",
    "load_model",
    "loss_fn",
    "predict",
    "predict_file",
    "strongest_terms",
    "sweep",
    "train",
    "train_step",
]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "config.loading": ("load_config",),
    "estimator": ("TextClassifier",),
    "inference.evaluation": ("compare", "evaluate"),
    "inference.explanation": ("explain", "strongest_terms"),
    "inference.prediction": ("predict",),
    "inference.streaming": ("predict_file",),
    "models.opening": ("load_model",),
    "models.mlp": ("MLP",),
    "models.sparse": ("SparseBatch", "SparseLinear"),
    "randomness": ("epoch_batches",),
    "training.arrays": ("Split", "load_arrays"),
    "training.fit": ("fit",),
    "training.step": ("Batch", "Step", "TrainState", "loss_fn", "train_step"),
    "runs.run": ("train",),
    "sweeps.api": ("experiment", "sweep"),
}

_forks.watch()


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"imdb_jax.{home}"), name)
    raise AttributeError(f"module 'imdb_jax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
