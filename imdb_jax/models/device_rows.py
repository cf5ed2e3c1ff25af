"""Takes rows from the host to the form that a compiled step reads. Each kind registers here."""

import dataclasses
import functools
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np
from jax.typing import ArrayLike

from imdb_jax.features.dense_rows import DenseRows
from imdb_jax.features.featurizer import Rows
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.models.dense import DenseBatch
from imdb_jax.models.padding import padded, round_up
from imdb_jax.models.sparse import Method, SparseBatch
from imdb_jax.randomness import batches_of, dropout_mask

# A pytree that holds all the rows of a split, and in its field `rows` the numbers of a batch.
Features: TypeAlias = SparseBatch | DenseBatch

_MOST_PADDING = 16  # slots for each entry, when every row of a batch has room for the longest
_LONGEST_PADDED = 2**23  # entries; a copy of more would cost more than compiling does
_FEWEST_SCORED_ENTRIES = 2**17


class Layout(NamedTuple):
    batch_size: int
    width: int  # that of the model's input, which may have columns to spare
    method: Method  # for sparse products
    cores: int


def select(features: Features, rows: Any) -> Features:
    return dataclasses.replace(features, rows=rows)


def with_dropout(features: Features, key: ArrayLike, rate: ArrayLike) -> Features:
    values = features.values_or_ones()
    return features.with_values(values * dropout_mask(key, 0, values, rate))


@functools.singledispatch
def in_batches(rows: Rows, layout: Layout) -> Features:
    """All the rows in order, with `rows` as [steps, batch]. Folds come out in the same shapes."""
    raise TypeError(f"{type(rows).__name__} has no form for a device.")


@in_batches.register
def _dense_in_batches(rows: DenseRows, layout: Layout) -> DenseBatch:
    return DenseBatch(padded(rows.values), _numbers(len(rows), layout.batch_size))


@in_batches.register
def _sparse_in_batches(rows: SparseRows, layout: Layout) -> SparseBatch:
    batches = _numbers(len(rows), layout.batch_size)
    stored = None if (rows.values == 1).all() else rows.values
    arrays: tuple[Any, Any, Any] = rows.starts, rows.columns, stored
    if len(rows.columns) <= _LONGEST_PADDED:
        arrays = padded(rows.starts, rows.starts[-1]), *jax.tree.map(padded, arrays[1:])
    size, lengths = batches.shape[1], rows.lengths
    usual = np.minimum(lengths, np.quantile(lengths, 0.999, method="lower"))
    capacity = round_up(int(size * usual.mean() + 6 * size**0.5 * usual.std()))
    longest = 1 << int(lengths.max()).bit_length()
    if layout.method != "matmul" or longest * size > _MOST_PADDING * capacity:
        longest = 0
    return SparseBatch(
        *arrays, batches, layout.width, layout.method, capacity, longest, layout.cores
    )


@functools.singledispatch
def as_one_batch(rows: Rows, size: int) -> Features:
    """Up to `size` rows in one of very few shapes, so that new texts seldom need compiling."""
    raise TypeError(f"{type(rows).__name__} has no form for a device.")


@as_one_batch.register
def _dense_as_one_batch(rows: DenseRows, size: int) -> DenseBatch:
    return DenseBatch(padded(rows.values, size=size), _numbers(size, size)[0])


@as_one_batch.register
def _sparse_as_one_batch(rows: SparseRows, size: int) -> SparseBatch:
    room = max(_FEWEST_SCORED_ENTRIES, 1 << len(rows.columns).bit_length())
    return SparseBatch(
        padded(rows.starts, rows.starts[-1], size=size + 1),
        padded(rows.columns, size=room),
        padded(rows.values, size=room),
        _numbers(size, size)[0],
        rows.width,
        "gather",
        capacity=_FEWEST_SCORED_ENTRIES // 4,
    )


def _numbers(rows: int, batch_size: int) -> Any:
    """[steps, batch]. It stays on the host until the whole pytree is placed."""
    return batches_of(np.arange(rows), batch_size)
