"""Runs a loop for XLA in parts, each on one of XLA's threads.

A call's first argument is its number of parts. Its last result is room for the job: a few words
that outlive the handler, and that the parts share. The buffers between are the loop's vectors.
No thread waits for another, since XLA may have only one. The last to finish tells XLA.
"""

import functools
from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import cfunc, config, types
from numba.core import cgutils
from numba.core.typing import Signature

from imdb_jax.errors import UserError
from imdb_jax.native import ffi
from imdb_jax.native.lanes import Context, Typed, Values, intrinsic
from imdb_jax.native.symbols import HANDLER, LOOP, TASK

_PARTS, _STARTED, _FINISHED, _SET_AVAILABLE, _FUTURE = range(5)
_VECTORS = 5  # from this word on, an address and a length for each


@intrinsic
def _count(_: object, job: types.Array, word: types.Type) -> Typed:
    """Adds one to a word atomically, and returns what it was."""

    def emit(context: Context, builder: ir.IRBuilder, _: object, args: Values) -> ir.Value:
        words = context.make_array(job)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(words, [args[1]]), args[1].type(1), "acq_rel")

    return types.int64(job, types.int64), emit


def _linked(builder: ir.IRBuilder, name: str, words: int) -> ir.Function:
    """A weak symbol, in whose place `machine_code` links the real function."""
    signature = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * words)
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    if function.is_declaration:
        function.linkage = "weak"
        ir.IRBuilder(function.append_basic_block()).ret_void()
    return function


@intrinsic
def _task_address(_: object) -> Typed:
    def emit(_: Context, builder: ir.IRBuilder, __: object, ___: Values) -> ir.Value:
        return builder.ptrtoint(_linked(builder, TASK, 1), ir.IntType(64))

    return types.intp(), emit


@intrinsic
def _run_loop(_: object, vectors: types.Type, part: types.Type, parts: types.Type) -> Typed:
    def emit(_: Context, builder: ir.IRBuilder, __: object, args: Values) -> None:
        builder.call(_linked(builder, LOOP, 3), args)

    return types.void(types.intp, types.intp, types.intp), emit


def _task(address: int) -> None:
    job = ffi.array_at(address, _VECTORS, np.int64)
    parts = job[_PARTS]
    _run_loop(address + _VECTORS * job.itemsize, _count(job, _STARTED), parts)
    if parts > 1 and _count(job, _FINISHED) == parts - 1:
        ffi.fulfil(job[_SET_AVAILABLE], job[_FUTURE])


_run_task = ffi.helper(_task)


def _handler(frame: int) -> int:
    if ffi.answer_metadata_request(frame):
        return ffi.SUCCESS
    last = ffi.count_vectors(frame) - 1
    address = ffi.vector(frame, last)[0]
    job = ffi.array_at(address, _VECTORS + 2 * last, np.int64)
    parts = ffi.array_at(ffi.vector(frame, 0)[0], 1, np.int32)[0]
    if not ffi.offers_threads(frame):
        parts = np.int32(1)
    job[_PARTS], job[_STARTED], job[_FINISHED] = parts, 0, 0
    for index in range(last - 1):
        job[_VECTORS + 2 * index], job[_VECTORS + 2 * index + 1] = ffi.vector(frame, 1 + index)
    if parts > 1:
        job[_SET_AVAILABLE], job[_FUTURE] = ffi.promise(frame)
    for _ in range(parts - 1):
        if not ffi.schedule(frame, _task_address(), address):
            _run_task(address)
    _run_task(address)
    return ffi.SUCCESS


@ffi.helper
def vector(vectors: int, index: int, dtype: type) -> np.ndarray:
    words = ffi.array_at(vectors, 2 * index + 2, np.int64)
    return ffi.array_at(words[2 * index], words[2 * index + 1], dtype)


@functools.cache
def write_handler() -> list[str]:
    """What XLA and its threads call, in LLVM's language."""
    return [
        _write(_handler, types.intp(types.intp), HANDLER),
        _write(_task, types.void(types.intp), TASK),
    ]


def write_loop(loop: Callable) -> str:
    """`loop(vectors, part, parts)` in LLVM's language."""
    return _write(loop, types.void(types.intp, types.intp, types.intp), LOOP)


def _write(function: Callable, signature: Signature, name: str) -> str:
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise UserError(
            "NUMBA_DISABLE_JIT is set, but the sparse layer's loops must be compiled. Unset it, "
            "or set backend=numpy."
        )
    compiled = cfunc(signature, error_model="numpy")(function)
    return compiled.inspect_llvm().replace(compiled.native_name, name)
