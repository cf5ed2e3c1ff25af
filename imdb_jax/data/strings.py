"""Numbering millions of strings with Arrow, without making a Python object of each."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

# pyarrow.compute exports the same, but is slow to import.
from pyarrow._compute import call_function

POOL = pa.system_memory_pool()  # Arrow's usual one would keep tens of megabytes for each thread


def from_bytes(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    """String `i` has the bytes from `offsets[i]` to `offsets[i + 1]`."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def joined(parts: Sequence[pa.Array]) -> pa.Array:
    return pa.concat_arrays(parts, POOL)


def number_strings(strings: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The different strings, and the place of each of `strings` among them."""
    numbered = call_function("dictionary_encode", [strings], memory_pool=POOL)
    return numbered.dictionary, _to_numpy(numbered.indices, np.int32)


def argsort(strings: pa.Array) -> np.ndarray:
    return _to_numpy(call_function("sort_indices", [strings], memory_pool=POOL), np.int64)


def _to_numpy(numbers: pa.Array, dtype: type) -> np.ndarray:
    """Arrow's own conversion would import pandas."""
    return np.frombuffer(numbers.buffers()[1], dtype, len(numbers))
