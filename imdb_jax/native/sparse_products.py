"""Calls the Numba loops from JAX. x is starts, columns, values (None for all ones) and rows."""

from collections.abc import Sequence

import jax
import numpy as np

from imdb_jax.native import calls

Csr = tuple[jax.Array, jax.Array, jax.Array | None, jax.Array]

_LARGEST_BLOCK = 64  # floats: as many as stay in registers on most processors
_ONE_REGISTER = 16  # floats; LLVM takes a longer vector apart unless its length is a power of two
# With less than either for each part, sharing the work costs more than it saves.
_WIDTH_PER_PART, _ADDITIONS_PER_PART = 32, 2**21


def parts_for(entries: int, width: int, cores: int) -> int:
    """How many threads a product is worth."""
    return max(1, min(cores, width // _WIDTH_PER_PART, entries * width // _ADDITIONS_PER_PART))


def times(x: Csr, table: jax.Array, parts: int = 1) -> jax.Array:
    """`x @ table`"""
    rows, width = len(x[3]), table.shape[1]
    return _call("gather", width, parts, x, [table], [rows * width], {}).reshape(rows, width)


def add_transposed_times(table: jax.Array, x: Csr, per_row: jax.Array, parts: int = 1) -> jax.Array:
    """`table + x.T @ per_row`, in the table's own memory where XLA can allow it."""
    height, width = table.shape
    if per_row.shape != (len(x[3]), width):
        raise ValueError(f"Expected one row of width {width} for each row of x.")
    room = parts * height if parts > 1 else 0  # a row holds each term once at most
    summed = _call("scatter", width, parts, x, [per_row, table], [table.size, room, room], {0: 5})
    return summed.reshape(table.shape)


def _call(
    loop: str,
    width: int,
    parts: int,
    x: Csr,
    matrices: Sequence[jax.Array],
    lengths: Sequence[int],
    in_place: dict[int, int],
) -> jax.Array:
    """`lengths` are those of the result, and of the loop's scratch vectors."""
    starts, columns, values, rows = x
    weighted = values is not None
    # The loops trust the types and shapes of their buffers, so those are checked here.
    if any(array.dtype != np.int32 or array.ndim != 1 for array in (starts, columns, rows)):
        raise TypeError("The sparse layer's indices must be int32 vectors.")
    if values is not None and values.shape != columns.shape:
        raise TypeError("The sparse layer needs one value for each column index.")
    stored = np.zeros(0, np.float32) if values is None else values
    if any(array.dtype != np.float32 for array in (stored, *matrices)):
        raise TypeError("The sparse layer computes in float32 only.")
    size = width if width <= _ONE_REGISTER else min(1 << width.bit_length() - 1, _LARGEST_BLOCK)
    recipe = loop, size, width > size, weighted
    vectors = starts, columns, stored, rows, *(matrix.ravel() for matrix in matrices)
    return calls.run(calls.Loop(loop, _write, recipe), parts, vectors, lengths, in_place)[0]


def _write(loop: str, size: int, wide: bool, weighted: bool) -> str:
    from imdb_jax.native import jobs, sparse_loops

    return jobs.write_loop(getattr(sparse_loops, loop)(size, wide, weighted))
