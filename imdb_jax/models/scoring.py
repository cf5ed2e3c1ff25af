"""Scores rows with a researcher's own module and stored weights."""

from typing import Any

import jax
import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.features.sparse import SparseRows
from imdb_jax.inference.classifier import Scorer
from imdb_jax.models import compilation, network
from imdb_jax.models.mlp import Dropout
from imdb_jax.models.sparse import SparseBatch
from imdb_jax.tensor_file import Arrays

_FEWEST_ENTRIES, _SHORTEST_ROW = 2**17, 2**10


def rebuild(config: Config, features: int, outputs: int, weights: Arrays, source: str) -> Scorer:
    structure, params, extras = network.build(config, features, source)
    shapes = {name: array.shape for name, array in (params | extras).items()}
    if shapes != {name: array.shape for name, array in weights.items()}:
        raise UserError(f"{config.model.factory} no longer builds the layers that were saved.")
    stored = jax.device_put([{name: weights[name] for name in tree} for tree in (params, extras)])
    size = min(config.train.batch_size, 512)

    def logits(rows: SparseRows) -> np.ndarray:
        found = np.empty(len(rows), np.float32)
        for first in range(0, len(rows), size):
            listed = np.arange(first, min(first + size, len(rows)))
            batch = _padded(rows.take(listed), size)
            found[listed] = np.asarray(compilation.run(structure, _score, *stored, batch))[
                : len(listed)
            ]
        return found

    return logits


def _score(
    structure: network.Network, params: Arrays, extras: Arrays, batch: SparseBatch
) -> jax.Array:
    return structure.apply(params, extras, batch, Dropout())[0]


def _padded(rows: SparseRows, size: int) -> SparseBatch:
    """One of very few shapes, so that new texts seldom need a new compilation."""
    room = max(_FEWEST_ENTRIES, 1 << len(rows.columns).bit_length())
    starts = np.pad(rows.starts, (0, size - len(rows)), "edge")
    columns, values = (
        np.pad(array, (0, room - len(array))) for array in (rows.columns, rows.values)
    )
    arrays: tuple[Any, Any, Any, Any] = starts, columns, values, np.arange(size, dtype=np.int32)
    longest = max(_SHORTEST_ROW, 1 << int(rows.lengths.max()).bit_length())
    return SparseBatch(*arrays, rows.width, "gather", room, longest)
