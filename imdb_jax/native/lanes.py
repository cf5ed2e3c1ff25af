"""Vectors of floats for Numba, which does not vectorize short inner loops by itself.

These are LLVM's portable vectors: it maps them onto whatever registers the processor has.
Nothing here checks bounds.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import models, register_model

from imdb_jax.native.simd import repeat

Context = BaseContext
Values = Sequence[ir.Value]
Typed = tuple[Signature, Callable]  # an intrinsic's signature, and the function that emits its code

# Untyped, because callers leave out the first argument, which Numba supplies.
intrinsic: Any = extending.intrinsic

_INT32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.llvm = ir.VectorType(ir.FloatType(), count)
        super().__init__(f"Lanes({count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: object, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


@intrinsic(prefer_literal=True)
def zeros(_: object, count: types.IntegerLiteral) -> Typed:
    lanes = Lanes(count.literal_value)
    return lanes(count), lambda *_: lanes.llvm(None)


@intrinsic(prefer_literal=True)
def load(_: object, array: types.Array, at: types.Type, count: types.IntegerLiteral) -> Typed:
    """`array.flat[at : at + count]`"""
    lanes = Lanes(count.literal_value)

    def emit(context: Context, builder: ir.IRBuilder, _: object, args: Values) -> ir.Value:
        address = _address(context, builder, array, args[0], args[1], lanes.llvm)
        return builder.load(address, align=4)

    return lanes(array, types.int64, count), emit


@intrinsic
def store(_: object, array: types.Array, at: types.Type, lanes: Lanes) -> Typed:
    """`array.flat[at : at + len(lanes)] = lanes`"""

    def emit(context: Context, builder: ir.IRBuilder, _: object, args: Values) -> None:
        address = _address(context, builder, array, args[0], args[1], lanes.llvm)
        builder.store(args[2], address, align=4)

    return types.void(array, types.int64, lanes), emit


@intrinsic
def add_scaled(_: object, total: types.Type, scale: types.Type, lanes: Lanes) -> Typed:
    """`total + scale * lanes`"""

    def emit(_: Context, builder: ir.IRBuilder, __: object, args: Values) -> ir.Value:
        product = builder.fmul(
            repeat(builder, args[1], lanes.llvm.count), args[2], flags=["contract"]
        )
        return builder.fadd(args[0], product, flags=["contract"])

    return lanes(lanes, types.float32, lanes), emit


@intrinsic
def clear_first(_: object, lanes: Lanes, count: types.Type) -> Typed:
    """A copy with `lanes[:count]` set to zero."""

    def emit(_: Context, builder: ir.IRBuilder, __: object, args: Values) -> ir.Value:
        places = ir.VectorType(_INT32, lanes.llvm.count)(list(range(lanes.llvm.count)))
        cleared = builder.icmp_signed("<", places, repeat(builder, args[1], lanes.llvm.count))
        return builder.select(cleared, lanes.llvm(None), args[0])

    return lanes(lanes, types.int32), emit


@intrinsic
def prefetch(_: object, array: types.Array, at: types.Type) -> Typed:
    """Asks for `array.flat[at]` to be brought into cache. Any index is safe."""

    def emit(context: Context, builder: ir.IRBuilder, _: object, args: Values) -> None:
        address = _address(context, builder, array, args[0], args[1], ir.IntType(8))
        signature = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], signature)
        for_reading, second_level, as_data = _INT32(0), _INT32(2), _INT32(1)
        builder.call(hint, [address, for_reading, second_level, as_data])

    return types.void(array, types.int64), emit


def _address(
    context: Context,
    builder: ir.IRBuilder,
    array_type: types.Array,
    array: ir.Value,
    at: ir.Value,
    of: ir.Type,
) -> ir.Value:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), of.as_pointer())
