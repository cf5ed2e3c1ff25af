"""The sparse first layer's two loops, in Numba: `x @ table`, and `table += x.T @ per_row`.

x is the listed `rows` of a CSR matrix. A row, position or column that is out of range counts as
empty, so no content of the index arrays can cause an access out of bounds.

Each loop is compiled for a `size`, which is the table's width unless that is `wide`. A wide row is
walked in blocks of that size, and the last may overlap the one before it. Unless `weighted`, every
value of x is 1, and not reading them saves a third of the time. The table comes flat, because XLA's
loops that feed it are slow over a narrow matrix.

A loop may run in parts, side by side. Each sum is then still made by one part, in the same order,
so the result is the same to the last bit.
"""

from collections.abc import Callable

import numpy as np

from imdb_jax.native import ffi, jobs
from imdb_jax.native.lanes import add_scaled, clear_first, load, prefetch, store, zeros

_ONE = np.float32(1)
_ENTRIES_PER_CACHE_LINE = 16
_ROWS_AHEAD, _LINES_PREFETCHED = 4, 16
_WIDE_BLOCK, _TERMS_AHEAD = 64, np.uint64(16)
# Parts take turns. Several neighbours go together, since a core fetches ahead of what it uses.
_ROWS_PER_TURN, _TERMS_PER_TURN = 8, 4


@ffi.helper
def _csr(vectors: int) -> tuple:
    return (
        jobs.vector(vectors, 0, np.int32),
        jobs.vector(vectors, 1, np.uint32),  # unsigned: a negative one is too large
        jobs.vector(vectors, 2, np.float32),
        jobs.vector(vectors, 3, np.int32),
    )


@ffi.helper
def _span(x: tuple, index: int) -> tuple[np.uint64, np.uint64]:
    """Where the batch's row lies in `columns`. Unsigned, which spares Numba's negative indexing."""
    starts, columns, _, rows = x
    if index >= len(rows) or not 0 <= rows[index] < len(starts) - 1:
        return np.uint64(0), np.uint64(0)
    first, last = starts[rows[index]], min(starts[rows[index] + 1], len(columns))
    return np.uint64(max(first, 0)), np.uint64(max(last, 0))


@ffi.helper
def _fetch_ahead(x: tuple, index: int, weighted: bool) -> None:
    """Rows come shuffled, so the processor cannot guess the next ones.

    The count is fixed, since a loop whose length varies costs a wrong guess at its end.
    """
    first, last = _span(x, index + _ROWS_AHEAD)
    for line in range(_LINES_PREFETCHED):
        position = min(int(first) + line * _ENTRIES_PER_CACHE_LINE, int(last))
        prefetch(x[1], position)
        if weighted:
            prefetch(x[2], position)


@ffi.helper
def _fetch_terms(
    table: np.ndarray,
    columns: np.ndarray,
    entry: np.uint64,
    last: np.uint64,
    block: int,
    size: int,
    width: int,
) -> None:
    """A wide table outgrows the cache. Asks for this term's next block and a later term's first."""
    if size < _WIDE_BLOCK or size == width:
        return
    later = columns[min(entry + _TERMS_AHEAD, last - np.uint64(1))]
    for line in range(0, size, _ENTRIES_PER_CACHE_LINE):
        if block + size < width:
            prefetch(table, columns[entry] * width + block + size + line)
        if block == 0:
            prefetch(table, later * width + line)


def gather(size: int, wide: bool, weighted: bool) -> Callable:
    """Its vectors are x, the table and the product. Parts take turns at the rows."""

    def loop(vectors: int, part: int, parts: int) -> None:
        _, columns, values, rows = x = _csr(vectors)
        table, product = jobs.vector(vectors, 4, np.float32), jobs.vector(vectors, 5, np.float32)
        width = len(product) // len(rows) if wide else size
        height = len(table) // width
        stride = max(parts, 1) * _ROWS_PER_TURN  # a range that might have no step could raise
        for turn in range(part * _ROWS_PER_TURN, len(rows), stride):
            for row in range(turn, min(turn + _ROWS_PER_TURN, len(rows))):
                _fetch_ahead(x, row, weighted)
                first, last = _span(x, row)
                for block in range(0, width, size):
                    # Two sums alternate, so that an addition need not wait for the one before.
                    offset, total, other = min(block, width - size), zeros(size), zeros(size)
                    for entry in range(first, last):
                        weights = zeros(size)
                        if columns[entry] < height:
                            weights = load(table, columns[entry] * width + offset, size)
                            _fetch_terms(table, columns, entry, last, block, size, width)
                        value = values[entry] if weighted else _ONE
                        total, other = other, add_scaled(total, value, weights)
                    store(product, row * width + offset, add_scaled(total, _ONE, other))

    return loop


@ffi.helper
def _share(room: np.ndarray, part: int, parts: int) -> np.ndarray:
    return room[len(room) // parts * part :][: len(room) // parts]


@ffi.helper
def _keep_own(x: tuple, row: int, kept: tuple, part: int, parts: int, weighted: bool) -> np.uint64:
    """Copies the row's entries for this part's terms, with no branch to guess. Counts them."""
    (_, columns, values, _), (first, last), count = x, _span(x, row), np.uint64(0)
    for entry in range(first, min(last, first + np.uint64(len(kept[0])))):
        kept[0][count] = columns[entry]
        if weighted:
            kept[1][count] = values[entry]
        count += np.uint64((columns[entry] // _TERMS_PER_TURN) & (parts - 1) == part)
    return count


def scatter(size: int, wide: bool, weighted: bool) -> Callable:
    """Its vectors are x, per_row, the table twice, and room for a row's entries in each part.

    Parts, a power of two, take turns at the terms, so each core caches its own share of the table.
    """

    def loop(vectors: int, part: int, parts: int) -> None:
        _, columns, values, rows = x = _csr(vectors)
        per_row, table = jobs.vector(vectors, 4, np.float32), jobs.vector(vectors, 6, np.float32)
        width = len(per_row) // len(rows) if wide else size
        height = len(table) // width
        if parts > 1:
            columns = _share(jobs.vector(vectors, 7, np.uint32), part, parts)
            values = _share(jobs.vector(vectors, 8, np.float32), part, parts)
        for row in range(len(rows)):
            _fetch_ahead(x, row, weighted)
            first, last = _span(x, row)
            if parts > 1:
                first = np.uint64(0)
                last = _keep_own(x, row, (columns, values), part, parts, weighted)
            for block in range(0, width, size):
                offset = min(block, width - size)
                addend = clear_first(load(per_row, row * width + offset, size), block - offset)
                for entry in range(first, last):
                    if columns[entry] < height:
                        at = columns[entry] * width + offset
                        value = values[entry] if weighted else _ONE
                        store(table, at, add_scaled(load(table, at, size), value, addend))
                        _fetch_terms(table, columns, entry, last, block, size, width)

    return loop
