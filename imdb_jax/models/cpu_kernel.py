"""Calls the Numba loops from JAX. x is starts, columns, values (None for all ones) and rows."""

import ctypes
import functools
import threading
from typing import Any

import jax
import numpy as np

from imdb_jax.models import machine_code

_LARGEST_BLOCK = 64  # floats: as many as stay in registers on most processors

_registering = threading.Lock()


def times(x: tuple, table: jax.Array) -> jax.Array:
    """`x @ table`"""
    width = table.shape[1]
    return _call("gather", width, (len(x[3]), width), x, table.ravel())


def add_transposed_times(table: jax.Array, x: tuple, per_row: jax.Array) -> jax.Array:
    """`table + x.T @ per_row`, in the table's own memory where XLA can allow it."""
    width, flat = table.shape[1], table.ravel()
    if per_row.shape != (len(x[3]), width):
        raise ValueError(f"Expected one row of width {width} for each row of x.")
    summed = _call("scatter", width, flat.shape, x, per_row, flat, input_output_aliases={5: 0})
    return summed.reshape(table.shape)


def _call(loop: str, width: int, shape: tuple, x: tuple, *floats: jax.Array, **options: Any) -> Any:
    starts, columns, values, rows = x
    weighted = values is not None
    # The loops trust the types and shapes of their buffers, so those are checked here.
    if any(array.dtype != np.int32 or array.ndim != 1 for array in (starts, columns, rows)):
        raise TypeError("The sparse layer's indices must be int32 vectors.")
    if weighted and values.shape != columns.shape:
        raise TypeError("The sparse layer needs one value for each column index.")
    values = values if weighted else np.zeros(0, np.float32)
    if any(array.dtype != np.float32 for array in (values, *floats)):
        raise TypeError("The sparse layer computes in float32 only.")
    with _registering:
        name = _register(loop, min(1 << (width.bit_length() - 1), _LARGEST_BLOCK), weighted)
    result = jax.ShapeDtypeStruct(shape, np.float32)
    call = jax.ffi.ffi_call(name, result, vmap_method="sequential", **options)
    return call(starts, columns, values, rows, *floats)


@functools.cache
def _register(loop: str, size: int, weighted: bool) -> str:
    name = f"imdb_jax_{loop}_{size}_{'weighted' if weighted else 'ones'}"
    handler = ctypes.c_void_p(machine_code.address_of(loop, size, weighted))
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handler), platform="cpu")
    return name
