"""The sparse first layer's two loops, in Numba: `x @ table`, and `table += x.T @ per_row`.

x is the listed `rows` of a CSR matrix. A row, position or column that is out of range counts as
empty, so no content of the index arrays can cause an access out of bounds.

Each loop is compiled for a block `size`, a power of two, and walks a table row in such blocks.
When that does not divide the width, the last block overlaps the one before it. Unless `weighted`,
every value of x is 1, and not reading them saves a third of the time. The table comes flat,
because XLA's loops that feed it are slow over a narrow matrix.
"""

from typing import Any

import numpy as np

from imdb_jax.models import ffi
from imdb_jax.models.lanes import add_scaled, clear_first, load, prefetch, store, zeros

_ONE = np.float32(1)
_ENTRIES_PER_CACHE_LINE = 16
_MOST_PREFETCHED = 1024


@ffi.helper
def _csr(frame: int) -> tuple:
    return (
        ffi.vector(ffi.argument(frame, 0), np.int32),
        ffi.vector(ffi.argument(frame, 1), np.uint32),  # unsigned: a negative one is too large
        ffi.vector(ffi.argument(frame, 2), np.float32),
        ffi.vector(ffi.argument(frame, 3), np.int32),
    )


@ffi.helper
def _span(x: tuple, index: int) -> tuple[Any, Any]:
    """Where the batch's row lies in `columns`. Unsigned, which spares Numba's negative indexing."""
    starts, columns, _, rows = x
    if index >= len(rows) or not 0 <= rows[index] < len(starts) - 1:
        return np.uint64(0), np.uint64(0)
    first, last = starts[rows[index]], min(starts[rows[index] + 1], len(columns))
    return np.uint64(max(first, 0)), np.uint64(max(last, 0))


@ffi.helper
def _fetch_ahead(x: tuple, index: int, weighted: bool) -> None:
    """Rows come shuffled, so the processor cannot guess the next ones."""
    first, last = _span(x, index + 2)
    for position in range(
        int(first), min(int(last), int(first) + _MOST_PREFETCHED), _ENTRIES_PER_CACHE_LINE
    ):
        prefetch(x[1], position)
        if weighted:
            prefetch(x[2], position)


def gather(size: int, weighted: bool) -> Any:
    @ffi.handler
    def handler(frame: int) -> int:
        if ffi.answer_metadata_request(frame):
            return ffi.SUCCESS
        _, columns, values, _ = x = _csr(frame)
        table, product = (
            ffi.vector(ffi.argument(frame, 4), np.float32),
            ffi.matrix(ffi.result(frame)),
        )
        width = product.shape[1]
        height = len(table) // width
        for row in range(len(product)):
            _fetch_ahead(x, row, weighted)
            first, last = _span(x, row)
            for block in range(0, width, size):
                # Two sums take turns, so that an addition need not wait for the one before.
                offset, total, other = min(block, width - size), zeros(size), zeros(size)
                for entry in range(first, last):
                    weights = zeros(size)
                    if columns[entry] < height:
                        weights = load(table, columns[entry] * width + offset, size)
                    total, other = (
                        other,
                        add_scaled(total, values[entry] if weighted else _ONE, weights),
                    )
                store(product, row * width + offset, add_scaled(total, _ONE, other))
        return ffi.SUCCESS

    return handler


def scatter(size: int, weighted: bool) -> Any:
    @ffi.handler
    def handler(frame: int) -> int:
        if ffi.answer_metadata_request(frame):
            return ffi.SUCCESS
        _, columns, values, _ = x = _csr(frame)
        per_row, table = (
            ffi.matrix(ffi.argument(frame, 4)),
            ffi.vector(ffi.result(frame), np.float32),
        )
        width = per_row.shape[1]
        height = len(table) // width
        for row in range(len(per_row)):
            _fetch_ahead(x, row, weighted)
            first, last = _span(x, row)
            for block in range(0, width, size):
                offset = min(block, width - size)
                addend = clear_first(load(per_row, row * width + offset, size), block - offset)
                for entry in range(first, last):
                    if columns[entry] < height:
                        at, value = (
                            columns[entry] * width + offset,
                            values[entry] if weighted else _ONE,
                        )
                        store(table, at, add_scaled(load(table, at, size), value, addend))
        return ffi.SUCCESS

    return handler
