"""Scores rows with a Flax module and stored weights."""

from typing import Any

import jax
import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.features.sparse import SparseRows
from imdb_jax.inference.classifier import Scorer
from imdb_jax.models import compilation, functional
from imdb_jax.models.sparse import SparseBatch
from imdb_jax.storage.tensor_file import Arrays

_FEWEST_ENTRIES = 2**17


@jax.enable_x64(False)
def rebuild(config: Config, features: int, outputs: int, weights: Arrays, source: str) -> Scorer:
    """The scorer gives [rows, outputs]."""
    module, *variables = functional.build(config, features, outputs, source)
    shapes = {name: array.shape for tree in variables for name, array in tree.items()}
    if shapes != {name: array.shape for name, array in weights.items()}:
        raise UserError(f"{config.model.factory} no longer builds the layers that were saved.")
    stored = jax.device_put([{name: weights[name] for name in tree} for tree in variables])
    size = min(config.train.batch_size, 512)

    def score(rows: SparseRows) -> np.ndarray:
        found = np.empty((len(rows), outputs), np.float32)
        for first in range(0, len(rows), size):
            listed = np.arange(first, min(first + size, len(rows)))
            batch = _padded(rows.take(listed), size)
            scored, _ = compilation.run(module, functional.PureModule.apply, *stored, batch)
            found[listed] = np.asarray(scored)[: len(listed)]
        return found

    return score


def _padded(rows: SparseRows, size: int) -> SparseBatch:
    """One of very few shapes, so that new texts seldom need a new compilation."""
    room = max(_FEWEST_ENTRIES, 1 << len(rows.columns).bit_length())
    starts = np.pad(rows.starts, (0, size - len(rows)), "edge")
    columns, values = (
        np.pad(array, (0, room - len(array))) for array in (rows.columns, rows.values)
    )
    arrays: tuple[Any, Any, Any, Any] = starts, columns, values, np.arange(size, dtype=np.int32)
    return SparseBatch(*arrays, rows.width, "gather", _FEWEST_ENTRIES // 4)
