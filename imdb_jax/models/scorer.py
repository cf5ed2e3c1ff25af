"""Scores rows with a Flax module and stored weights."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.features.featurizer import Rows
from imdb_jax.inference.classifier import Scorer
from imdb_jax.models import compilation, functional
from imdb_jax.models.device_rows import as_one_batch
from imdb_jax.storage.tensor_file import Arrays


@dataclass(frozen=True, eq=False)
class _Rebuilt:
    """A scorer that users can pickle or copy with an estimator, though a module's class cannot."""

    score: Scorer
    arguments: tuple

    def __call__(self, rows: Rows) -> np.ndarray:
        return self.score(rows)

    def __reduce__(self) -> tuple[Callable[..., Scorer], tuple]:
        return rebuild, self.arguments


@jax.enable_x64(False)
def rebuild(config: Config, features: int, outputs: int, weights: Arrays, source: str) -> Scorer:
    """The scorer gives [rows, outputs]."""
    module, *variables = functional.build(config, features, outputs, source)
    shapes = {name: array.shape for tree in variables for name, array in tree.items()}
    if shapes != {name: array.shape for name, array in weights.items()}:
        raise UserError(f"{config.model.factory} no longer builds the layers that were saved.")
    stored = jax.device_put([{name: weights[name] for name in tree} for tree in variables])
    size = min(config.train.batch_size, 512)

    def score(rows: Rows) -> np.ndarray:
        found = np.empty((len(rows), outputs), np.float32)
        for first in range(0, len(rows), size):
            listed = np.arange(first, min(first + size, len(rows)))
            batch = as_one_batch(rows.take(listed), size)
            scored, _ = compilation.run(module, functional.PureModule.apply, *stored, batch)
            found[listed] = np.asarray(scored)[: len(listed)]
        return found

    return _Rebuilt(score, (config, features, outputs, weights, source))
