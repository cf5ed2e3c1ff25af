"""Writes an optimizer's arithmetic as one loop in LLVM's language, with no arrays in between.

Every value is a float32. No operation has a fast-math flag, so LLVM may neither reorder them nor
add a product before rounding it, and every processor gives the same bits.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from llvmlite import ir

from imdb_jax.native.simd import repeat
from imdb_jax.native.symbols import LOOP

_LANES = 16  # LLVM maps them onto whatever registers the processor has
_WORD, _FLOAT, _POINTER = ir.IntType(64), ir.FloatType(), ir.PointerType()


class Formula(NamedTuple):
    """Values are numbered in order. The loop's vectors are the inputs, then the results.

    A value is ("array", input), ("scalar", input), ("constant", text) or (operation, *values).
    """

    values: tuple[tuple, ...]
    inputs: int
    results: tuple[int, ...]


def _sqrt(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    name, signature = f"llvm.sqrt.v{x.type.count}f32", ir.FunctionType(x.type, [x.type])
    return b.call(b.module.globals.get(name) or ir.Function(b.module, signature, name), [x])


def _sign(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """Zero and NaN stay as they are."""
    is_positive, is_negative = (b.fcmp_ordered(test, x, x.type(0.0)) for test in "><")
    return b.select(is_positive, x.type(1.0), b.select(is_negative, x.type(-1.0), x))


# By the name of JAX's primitive: all that the built-in optimizers and the penalty's gradient use.
OPERATIONS: dict[str, Callable[..., ir.Value]] = {
    "add": ir.IRBuilder.fadd,
    "add_any": ir.IRBuilder.fadd,
    "sub": ir.IRBuilder.fsub,
    "mul": ir.IRBuilder.fmul,
    "div": ir.IRBuilder.fdiv,
    "sqrt": _sqrt,
    "rsqrt": lambda b, x: b.fdiv(x.type(1.0), _sqrt(b, x)),
    "sign": _sign,
}


def write(formula: Formula) -> str:
    """The loop as `jobs` calls it. Each part takes a stretch of the vectors."""
    module = ir.Module()
    signature = ir.FunctionType(ir.VoidType(), [_WORD] * 3)
    function = ir.Function(module, signature, LOOP)
    b = ir.IRBuilder(function.append_basic_block())
    vectors, part, parts = function.args

    def word(index: int, kind: ir.Type) -> ir.Value:
        return b.load(b.inttoptr(b.add(vectors, _WORD(8 * index)), _POINTER), typ=kind)

    addresses = [word(2 * i, _POINTER) for i in range(formula.inputs + len(formula.results))]
    scalars = {
        value[1]: b.load(addresses[value[1]], typ=_FLOAT)
        for value in formula.values
        if value[0] == "scalar"
    }

    def compute(at: ir.Value, kind: ir.VectorType) -> None:
        places = [b.gep(address, [at], source_etype=_FLOAT) for address in addresses]
        values = []
        for name, *operands in formula.values:
            if name == "array":
                values.append(b.load(places[operands[0]], align=4, typ=kind))
            elif name == "scalar":
                values.append(repeat(b, scalars[operands[0]], kind.count))
            elif name == "constant":
                values.append(kind(float(operands[0])))
            else:
                values.append(OPERATIONS[name](b, *(values[index] for index in operands)))
        # Only now, since a result may take the place of an input.
        for index, place in zip(formula.results, places[formula.inputs :], strict=True):
            b.store(values[index], place, align=4)

    length = word(2 * formula.inputs + 1, _WORD)
    blocks, following = b.udiv(length, _WORD(_LANES)), b.add(part, _WORD(1))
    first, last = (b.mul(b.udiv(b.mul(blocks, n), parts), _WORD(_LANES)) for n in (part, following))
    end = b.select(b.icmp_unsigned("==", following, parts), length, last)
    for start, stop, lanes in ((last, end, 1), (first, last, _LANES)):
        with _counting_down(b, start, stop, lanes) as at:
            compute(at, ir.VectorType(_FLOAT, lanes))
    b.ret_void()
    return str(module)


@contextlib.contextmanager
def _counting_down(
    b: ir.IRBuilder, start: ir.Value, stop: ir.Value, step: int
) -> Iterator[ir.Value]:
    """Down, so that the first rows, which are the commonest terms, are still in the cache after."""
    before, (test, body, after) = b.block, (b.append_basic_block() for _ in range(3))
    b.branch(test)
    b.position_at_end(test)
    above = b.phi(_WORD)
    b.cbranch(b.icmp_unsigned(">", above, start), body, after)
    b.position_at_end(body)
    at = b.sub(above, _WORD(step))
    yield at
    above.add_incoming(stop, before)
    above.add_incoming(at, b.block)
    b.branch(test)
    b.position_at_end(after)
