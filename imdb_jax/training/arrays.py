"""The numbers that a trial trains on."""

from dataclasses import dataclass

import numpy as np

from imdb_jax.config.schema import Config, FeatureConfig
from imdb_jax.data.examples import Examples
from imdb_jax.features.cache import fit_cached, transform_cached
from imdb_jax.features.featurizer import Featurizer
from imdb_jax.features.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class Split:
    rows: SparseRows
    labels: np.ndarray  # float32 [rows]


@dataclass(frozen=True, eq=False)
class TrainingData:
    featurizer: Featurizer
    train: Split
    validation: Split | None  # None when refitting
    fingerprint: str  # of the training rows and their features

    def importance(self, config: Config) -> np.ndarray:
        """The weight in the loss of a negative and of a positive row."""
        if config.train.class_weight == "none":
            return np.ones(2, np.float32)
        positive = self.train.labels.mean()
        return 0.5 / np.array([1 - positive, positive], np.float32)


def featurize(config: FeatureConfig, train: Examples, validation: Examples | None) -> TrainingData:
    featurizer, rows = fit_cached(train, config)
    held_out = None
    if validation is not None:
        held_out = Split(transform_cached(featurizer, validation), validation.labels.astype("f4"))
    return TrainingData(
        featurizer,
        Split(rows, train.labels.astype("f4")),
        held_out,
        train.fingerprint + featurizer.fingerprint,
    )
