"""Calls the Numba loops from JAX. x is starts, columns, values (None for all ones) and rows."""

import ctypes
import functools
import threading
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from imdb_jax.kernels import machine_code

_LARGEST_BLOCK = 64  # floats: as many as stay in registers on most processors
# With less than either for each part, sharing the work costs more than it saves.
_WIDTH_PER_PART, _ADDITIONS_PER_PART = 32, 2**21
_JOB = jax.ShapeDtypeStruct((64,), np.int32)  # room for what `jobs` keeps of either call

_registering = threading.Lock()


def parts_for(entries: int, width: int, cores: int) -> int:
    """How many threads a product is worth."""
    return max(1, min(cores, width // _WIDTH_PER_PART, entries * width // _ADDITIONS_PER_PART))


def times(x: tuple, table: jax.Array, parts: int = 1) -> jax.Array:
    """`x @ table`"""
    rows, width = len(x[3]), table.shape[1]
    return _call("gather", width, parts, x, [table], [rows * width]).reshape(rows, width)


def add_transposed_times(
    table: jax.Array, x: tuple, per_row: jax.Array, parts: int = 1
) -> jax.Array:
    """`table + x.T @ per_row`, in the table's own memory where XLA can allow it."""
    height, width = table.shape
    if per_row.shape != (len(x[3]), width):
        raise ValueError(f"Expected one row of width {width} for each row of x.")
    room = parts * height if parts > 1 else 0  # a row holds each term once at most
    lengths, in_place = [table.size, room, room], {"input_output_aliases": {6: 0}}
    summed = _call("scatter", width, parts, x, [per_row, table], lengths, **in_place)
    return summed.reshape(table.shape)


def _call(
    loop: str,
    width: int,
    parts: int,
    x: tuple,
    matrices: Sequence[jax.Array],
    lengths: Sequence[int],
    **options: Any,
) -> jax.Array:
    """`lengths` are those of the result, and of the loop's scratch vectors."""
    starts, columns, values, rows = x
    weighted = values is not None
    # The loops trust the types and shapes of their buffers, so those are checked here.
    if any(array.dtype != np.int32 or array.ndim != 1 for array in (starts, columns, rows)):
        raise TypeError("The sparse layer's indices must be int32 vectors.")
    if weighted and values.shape != columns.shape:
        raise TypeError("The sparse layer needs one value for each column index.")
    values = values if weighted else np.zeros(0, np.float32)
    if any(array.dtype != np.float32 for array in (values, *matrices)):
        raise TypeError("The sparse layer computes in float32 only.")
    with _registering:
        name = _register(loop, min(_power_of_two(width), _LARGEST_BLOCK), weighted)
    results = [*(jax.ShapeDtypeStruct((length,), np.float32) for length in lengths), _JOB]
    call = jax.ffi.ffi_call(name, results, vmap_method="sequential", **options)
    count = np.array([_power_of_two(parts)], np.int32)
    return call(count, starts, columns, values, rows, *(matrix.ravel() for matrix in matrices))[0]


def _power_of_two(most: int) -> int:
    return 1 << (most.bit_length() - 1)


@functools.cache
def _register(loop: str, size: int, weighted: bool) -> str:
    name = f"imdb_jax_{loop}_{size}_{'weighted' if weighted else 'ones'}"
    handler = ctypes.c_void_p(machine_code.address_of(loop, size, weighted))
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handler), platform="cpu")
    return name
