"""XLA's foreign function interface for Numba, so that XLA calls a loop with no Python in between.

The records below are the structs of `xla/ffi/api/c_api.h`, version 0.3, up to the last member
that is used. Within a major version XLA only adds members at the end, and it refuses a handler
of a version that it no longer supports.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, njit, types
from numba.core import cgutils
from numpy.typing import DTypeLike

from imdb_jax.native.lanes import Context, Typed, Values, intrinsic

_MAJOR, _MINOR = 0, 3
_METADATA_REQUEST = 1


def _struct(**members: DTypeLike) -> np.dtype:
    return np.dtype([("struct_size", np.uintp), *members.items()], align=True)


_POINTER = np.intp
_VERSION = _struct(extension=_POINTER, major=np.int32, minor=np.int32)
_METADATA = _struct(version=_VERSION, traits=np.uint32)
_EXTENSION = _struct(type=np.int32, next=_POINTER, metadata=_POINTER)
_BUFFER = _struct(extension=_POINTER, dtype=np.int32, data=_POINTER, rank=np.int64, dims=_POINTER)
_BUFFERS = _struct(extension=_POINTER, size=np.int64, types=_POINTER, buffers=_POINTER)
_ATTRIBUTES = _struct(extension=_POINTER, size=np.int64, unused=(_POINTER, 3))
_FRAME = _struct(
    extension=_POINTER,
    api=_POINTER,
    context=_POINTER,
    stage=np.int32,
    args=_BUFFERS,
    rets=_BUFFERS,
    attributes=_ATTRIBUTES,
    future=_POINTER,
)
_API = _struct(
    extension=_POINTER,
    version=_VERSION,
    unused=(_POINTER, 12),  # from `internal_api` to `XLA_FFI_DeviceMemory_Free`
    schedule=_POINTER,
    count_threads=_POINTER,
    create_future=_POINTER,
    set_available=_POINTER,
)
_API_SIZE = _API.itemsize

SUCCESS = 0  # a handler, like XLA's own functions, returns an error or null

# These may neither raise nor allocate, since they run without Numba's runtime. Only compiled code
# calls them, and leaving out the wrappers saves a third of the compilation.
_NO_WRAPPERS: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
helper = njit(forceinline=True, error_model="numpy", **_NO_WRAPPERS)


@intrinsic
def _pointer(_: object, address: types.Type) -> Typed:
    def emit(context: Context, builder: ir.IRBuilder, _: object, args: Values) -> ir.Value:
        return builder.inttoptr(args[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.intp), emit


@intrinsic
def _invoke(_: object, function: types.Type, members: types.BaseTuple) -> Typed:
    """Calls XLA with a struct of these pointers. Returns the error, and the last member after."""
    pair, words = types.UniTuple(types.intp, 2), types.UniTuple(types.intp, len(members))

    def emit(context: Context, builder: ir.IRBuilder, _: object, args: Values) -> ir.Value:
        word = args[0].type
        size, no_extension = word((len(members) + 2) * word.width // 8), word(0)
        values = [size, no_extension, *cgutils.unpack_tuple(builder, args[1])]
        struct = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, values))
        callee = builder.inttoptr(args[0], ir.FunctionType(word, [struct.type]).as_pointer())
        error = builder.call(callee, [struct])
        last = builder.extract_value(builder.load(struct), len(values) - 1)
        return context.make_tuple(builder, pair, [error, last])

    return pair(types.intp, words), emit


@helper
def array_at(address: int, length: int, dtype: np.dtype | type) -> np.ndarray:
    return carray(_pointer(address), length, dtype)


@helper
def _read(address: int, dtype: np.dtype | type, index: int) -> Any:
    return array_at(address, index + 1, dtype)[index]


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
def count_vectors(frame: int) -> int:
    call = _read(frame, _FRAME, 0)
    return call.args.size + call.rets.size


@helper
def vector(frame: int, index: int) -> tuple[int, int]:
    """The address and length of an argument. The results are numbered after the arguments."""
    call = _read(frame, _FRAME, 0)
    if index < call.args.size:
        buffer = _read(_read(call.args.buffers, _POINTER, index), _BUFFER, 0)
    else:
        buffer = _read(_read(call.rets.buffers, _POINTER, index - call.args.size), _BUFFER, 0)
    return buffer.data, _read(buffer.dims, np.int64, 0)


@helper
def offers_threads(frame: int) -> bool:
    """Whether XLA's table of functions holds those that are used below, where they are expected."""
    api = _read(_read(frame, _FRAME, 0).api, _API, 0)
    return api.struct_size >= _API_SIZE and api.version.major == _MAJOR


@helper
def promise(frame: int) -> tuple[int, int]:
    """Makes XLA keep the buffers, and wait past the handler's return, until `fulfil`."""
    call = _read(frame, _FRAME, 0)
    api = _read(call.api, _API, 0)
    call.future = _invoke(api.create_future, (0,))[1]
    return api.set_available, call.future


@helper
def fulfil(set_available: int, future: int) -> None:
    _invoke(set_available, (future,))


@helper
def schedule(frame: int, task: int, data: int) -> bool:
    """Has a thread of XLA's call `task(data)`. Returns False if XLA has no threads."""
    call = _read(frame, _FRAME, 0)
    return _invoke(_read(call.api, _API, 0).schedule, (call.context, task, data))[0] == SUCCESS
