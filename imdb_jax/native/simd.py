"""LLVM's portable vectors."""

from llvmlite import ir

_INDEX = ir.IntType(32)


def repeat(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    empty = ir.VectorType(scalar.type, lanes)(None)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, lanes)(None))
