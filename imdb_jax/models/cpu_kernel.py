"""The sparse first layer on CPU: `x @ table`, and `table += x.T @ per_row`.

x is the listed `rows` of a CSR matrix. A row, position or column that is out of range counts as
empty, so no content of the index arrays can cause an access out of bounds.

A table row is handled in blocks of `size` floats, a power of two. When that does not divide the
width, the last block overlaps the one before it.
"""

import functools
import hashlib
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numba
import numpy as np

from imdb_jax import files
from imdb_jax.models import ffi
from imdb_jax.models.lanes import add_scaled, clear_first, load, prefetch, store, zeros

_LARGEST_BLOCK = 64
_ENTRIES_PER_CACHE_LINE = 16

_compiling = threading.Lock()


@numba.njit(inline="always")
def _span(starts: np.ndarray, columns: np.ndarray, row: int) -> tuple[int, int]:
    if row < 0 or row >= len(starts) - 1:
        return 0, 0
    return max(starts[row], 0), min(starts[row + 1], len(columns))


@numba.njit
def _entries(x: tuple, index: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of one row. Rows come shuffled, so this also fetches the next."""
    starts, columns, values, rows = x
    first, last = _span(starts, columns, rows[min(index + 1, len(rows) - 1)])
    for position in range(first, min(last, first + 1024), _ENTRIES_PER_CACHE_LINE):
        prefetch(columns, position)
        prefetch(values, position)
    first, last = _span(starts, columns, rows[index])
    return columns[first : max(first, last)], values[first : max(first, last)]


@numba.njit(inline="always")
def _csr(frame: int) -> tuple:
    return (
        ffi.vector(ffi.argument(frame, 0), np.int32),
        ffi.vector(ffi.argument(frame, 1), np.uint32),  # unsigned: a negative one is too large
        ffi.vector(ffi.argument(frame, 2), np.float32),
        ffi.vector(ffi.argument(frame, 3), np.int32),
    )


def _gather(size: int) -> Callable[[int], int]:
    def gather(frame: int) -> int:
        if ffi.answer_metadata_request(frame):
            return ffi.SUCCESS
        x, table = _csr(frame), ffi.matrix(ffi.argument(frame, 4))
        product = ffi.matrix(ffi.result(frame))
        height, width = table.shape
        for row in range(len(product)):
            columns, values = _entries(x, row)
            for block in range(0, width, size):
                offset, total = min(block, width - size), zeros(size)
                for entry in range(len(columns)):
                    if columns[entry] < height:
                        weights = load(table, columns[entry] * width + offset, size)
                        total = add_scaled(total, values[entry], weights)
                store(product, row * width + offset, total)
        return ffi.SUCCESS

    return gather


def _scatter(size: int) -> Callable[[int], int]:
    def scatter(frame: int) -> int:
        if ffi.answer_metadata_request(frame):
            return ffi.SUCCESS
        x, per_row = _csr(frame), ffi.matrix(ffi.argument(frame, 4))
        table = ffi.matrix(ffi.result(frame))
        height, width = table.shape
        for row in range(len(per_row)):
            columns, values = _entries(x, row)
            for block in range(0, width, size):
                offset = min(block, width - size)
                addend = clear_first(load(per_row, row * width + offset, size), block - offset)
                for entry in range(len(columns)):
                    if columns[entry] < height:
                        at = columns[entry] * width + offset
                        store(table, at, add_scaled(load(table, at, size), values[entry], addend))
        return ffi.SUCCESS

    return scatter


def times(x: tuple[jax.Array, ...], table: jax.Array) -> jax.Array:
    product = jax.ShapeDtypeStruct((len(x[3]), table.shape[1]), np.float32)
    return _call(_gather, product, x, table)


def add_transposed_times(
    table: jax.Array, x: tuple[jax.Array, ...], per_row: jax.Array
) -> jax.Array:
    if per_row.shape != (len(x[3]), table.shape[1]):
        raise ValueError(f"Expected one row of width {table.shape[1]} for each row of x.")
    return _call(_scatter, table, x, per_row, table, input_output_aliases={5: 0})


def _call(kernel: Callable, result: Any, x: tuple, *matrices: jax.Array, **options: Any) -> Any:
    # The kernel trusts the types and shapes of its buffers, so they are checked here.
    layout = [(array.dtype.name, array.ndim) for array in (*x, *matrices)]
    expected = [("int32", 1), ("int32", 1), ("float32", 1), ("int32", 1)]
    if layout != expected + [("float32", 2)] * len(matrices) or x[1].shape != x[2].shape:
        raise TypeError(f"The sparse layer takes int32 indices and float32 numbers, not {layout}.")
    size = min(1 << (result.shape[1].bit_length() - 1), _LARGEST_BLOCK)
    with _compiling:
        name, _ = _register(kernel, size)
    result = jax.ShapeDtypeStruct(result.shape, np.float32)
    return jax.ffi.ffi_call(name, result, vmap_method="sequential", **options)(*x, *matrices)


@functools.cache
def _register(kernel: Callable, size: int) -> tuple[str, Any]:
    """Returns the target's name, and the handler, which this cache keeps alive for XLA."""
    name, handler = f"imdb_jax{kernel.__name__}_{size}", _compile(kernel(size), size)
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handler.ctypes), platform="cpu")
    return name, handler


def _compile(function: Callable, size: int) -> Any:
    # Numba notices edits to this file only, so the folder's name covers the others. A folder for
    # each kernel keeps two processes from giving two kernels the same entry.
    sources = b"".join(Path(__file__).with_name(n).read_bytes() for n in ("lanes.py", "ffi.py"))
    version = hashlib.sha256(sources).hexdigest()[:12]
    folder = files.cache_folder() / "compiled" / f"{function.__name__}-{size}-{version}"
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)  # type: ignore[attr-defined]
    try:
        return numba.cfunc(ffi.HANDLER, cache=True, error_model="numpy")(function)
    except Exception:  # a damaged or unwritable cache fails in many ways
        shutil.rmtree(folder, ignore_errors=True)
        return numba.cfunc(ffi.HANDLER, error_model="numpy")(function)
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]
