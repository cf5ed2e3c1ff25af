"""Writes elementwise JAX operations as one loop in LLVM's language, with no arrays in between.

Every value is a float32, and a truth is 0 or 1. LLVM maps the vectors onto whatever registers the
processor has.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from llvmlite import ir

from imdb_jax.native import machine_code

_LANES = 16
_WORD, _INDEX, _FLOAT, _POINTER = ir.IntType(64), ir.IntType(32), ir.FloatType(), ir.PointerType()
_CONTRACT = ["contract"]  # a product may be added before it is rounded, as in XLA


class Formula(NamedTuple):
    """Values are numbered in order. The loop's vectors are the inputs, then the results.

    A value is ("array", input), ("scalar", input), ("constant", text) or (operation, *values).
    """

    values: tuple[tuple, ...]
    inputs: int
    results: tuple[int, ...]


def _call(name: str) -> Callable:
    def emit(b: Any, *operands: Any) -> Any:
        kind = operands[0].type
        full_name = f"llvm.{name}.v{kind.count}f32"
        signature = ir.FunctionType(kind, [kind] * len(operands))
        function = b.module.globals.get(full_name) or ir.Function(b.module, signature, full_name)
        return b.call(function, operands)

    return emit


def _compare(sign: str) -> Callable:
    def emit(b: Any, x: Any, y: Any) -> Any:
        compare = b.fcmp_unordered if sign == "!=" else b.fcmp_ordered  # NaN equals nothing
        return b.uitofp(compare(sign, x, y), x.type)

    return emit


def _select(b: Any, truth: Any, if_false: Any, if_true: Any) -> Any:
    return b.select(b.fcmp_ordered("!=", truth, truth.type(0.0)), if_true, if_false)


def _add(b: Any, x: Any, y: Any) -> Any:
    return b.fadd(x, y, flags=_CONTRACT)


def _multiply(b: Any, *factors: Any) -> Any:
    return functools.reduce(functools.partial(b.fmul, flags=_CONTRACT), factors)


_abs, _sqrt, _max, _min = map(_call, ("fabs", "sqrt", "maximum", "minimum"))

# By the name of JAX's primitive. Those that need a library, such as exp, stay with XLA.
OPERATIONS: dict[str, Any] = {
    "add": _add,
    "add_any": _add,
    "sub": lambda b, x, y: b.fsub(x, y, flags=_CONTRACT),
    "mul": _multiply,
    "square": lambda b, x: _multiply(b, x, x),
    "div": lambda b, x, y: b.fdiv(x, y),
    "neg": lambda b, x: b.fneg(x),
    "abs": _abs,
    "sign": lambda b, x: _select(b, x, x, _call("copysign")(b, x.type(1.0), x)),
    "sqrt": _sqrt,
    "rsqrt": lambda b, x: b.fdiv(x.type(1.0), _sqrt(b, x)),
    "max": _max,
    "min": _min,
    "clamp": lambda b, low, x, high: _min(b, _max(b, low, x), high),
    "select_n": _select,
    "and": _multiply,
    "or": _max,
    "not": lambda b, x: b.fsub(x.type(1.0), x),
    "eq": _compare("=="),
    "ne": _compare("!="),
    "lt": _compare("<"),
    "le": _compare("<="),
    "gt": _compare(">"),
    "ge": _compare(">="),
}


def write(formula: Formula) -> str:
    """The loop as `jobs` calls it. Each part takes a stretch of the vectors."""
    module = ir.Module()
    signature = ir.FunctionType(ir.VoidType(), [_WORD] * 3)
    function = ir.Function(module, signature, machine_code.LOOP)
    b = ir.IRBuilder(function.append_basic_block())
    vectors, part, parts = function.args

    def word(index: int, kind: Any) -> Any:
        return b.load(b.inttoptr(b.add(vectors, _WORD(8 * index)), _POINTER), typ=kind)

    addresses = [word(2 * i, _POINTER) for i in range(formula.inputs + len(formula.results))]
    scalars = {
        value[1]: b.load(addresses[value[1]], typ=_FLOAT)
        for value in formula.values
        if value[0] == "scalar"
    }

    def compute(at: Any, kind: Any) -> None:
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
def _counting_down(b: Any, start: Any, stop: Any, step: int) -> Iterator[Any]:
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


def repeat(b: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.VectorType(scalar.type, lanes)(None)
    first = b.insert_element(empty, scalar, _INDEX(0))
    return b.shuffle_vector(first, empty, ir.VectorType(_INDEX, lanes)(None))
