"""Lets XLA call a Numba function, with no Python in between.

The records below are the structs of `xla/ffi/api/c_api.h`, version 0.3, up to the last member
that is used. XLA keeps them compatible and refuses a version that it no longer supports.
"""

from typing import Any

import numpy as np
from numba import carray, cfunc, njit, types

from imdb_jax.models.lanes import intrinsic

_MAJOR, _MINOR = 0, 3
_METADATA_REQUEST = 1


def _struct(**members: Any) -> np.dtype:
    return np.dtype([("struct_size", np.uintp), *members.items()], align=True)


_POINTER = np.intp
_VERSION = _struct(extension=_POINTER, major=np.int32, minor=np.int32)
_METADATA = _struct(version=_VERSION, traits=np.uint32)
_EXTENSION = _struct(type=np.int32, next=_POINTER, metadata=_POINTER)
_BUFFER = _struct(extension=_POINTER, dtype=np.int32, data=_POINTER, rank=np.int64, dims=_POINTER)
_BUFFERS = _struct(extension=_POINTER, size=np.int64, types=_POINTER, buffers=_POINTER)
_FRAME = _struct(
    extension=_POINTER, api=_POINTER, context=_POINTER, stage=np.int32, args=_BUFFERS, rets=_BUFFERS
)

SUCCESS = 0  # a handler takes a call frame, and returns an error or null

# A handler may neither raise nor allocate, since it runs without Numba's runtime.
handler = cfunc(types.intp(types.intp), error_model="numpy")
helper = njit(forceinline=True, error_model="numpy")


@intrinsic
def _pointer(_: Any, address: Any) -> tuple:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.intp), emit


@helper
def _read(address: int, dtype: Any, index: int) -> Any:
    return carray(_pointer(address), index + 1, dtype)[index]


@helper
def answer_metadata_request(frame: int) -> bool:
    """XLA's first call only asks for the version. Returns whether this is that call."""
    address = _read(frame, _FRAME, 0).extension
    if address == 0 or _read(address, _EXTENSION, 0).type != _METADATA_REQUEST:
        return False
    metadata = _read(_read(address, _EXTENSION, 0).metadata, _METADATA, 0)
    metadata.version.major, metadata.version.minor, metadata.traits = _MAJOR, _MINOR, 0
    return True


@helper
def argument(frame: int, index: int) -> Any:
    return _read(_read(_read(frame, _FRAME, 0).args.buffers, _POINTER, index), _BUFFER, 0)


@helper
def result(frame: int) -> Any:
    return _read(_read(_read(frame, _FRAME, 0).rets.buffers, _POINTER, 0), _BUFFER, 0)


@helper
def vector(buffer: Any, dtype: Any) -> np.ndarray:
    return carray(_pointer(buffer.data), _read(buffer.dims, np.int64, 0), dtype)


@helper
def matrix(buffer: Any) -> np.ndarray:
    shape = _read(buffer.dims, np.int64, 0), _read(buffer.dims, np.int64, 1)
    return carray(_pointer(buffer.data), shape, np.float32)
