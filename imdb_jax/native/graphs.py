"""A traced JAX function as a flat graph, which is easier to search and rewrite than a jaxpr."""

import functools
import graphlib
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
from jax.extend import core

# Primitives that only call a jaxpr, and the parameter that holds it.
_CALLS = {
    "jit": "jaxpr",
    "multilinear": "jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
}


@dataclass(eq=False)
class Node:
    """An array or, with no `aval`, all the results of one operation."""

    aval: Any  # shape and type, in any of JAX's classes for them
    name: str = "input"  # or "literal", "constant", "result", "returned", or a primitive's
    operands: list["Node"] = field(default_factory=list)
    compute: Callable = lambda value: value  # from the operands' values
    params: dict[str, Any] = field(default_factory=dict)
    calls: tuple["Node", ...] = ()  # those that it lay within, the outermost first

    @property
    def size(self) -> int:
        return math.prod(self.aval.shape)


def from_jaxpr(
    closed: core.ClosedJaxpr, inputs: Sequence[Node], calls: tuple[Node, ...] = ()
) -> list[Node]:
    """The outputs. Calls are inlined, and each value that leaves one is a node "returned"."""
    nodes = dict(zip(closed.jaxpr.invars, inputs, strict=True))
    for variable, value in zip(closed.jaxpr.constvars, closed.consts, strict=True):
        nodes[variable] = Node(variable.aval, "constant", [], lambda value=value: value)

    def find(atom: core.Var | core.Literal) -> Node:
        if isinstance(atom, core.Literal):
            return Node(atom.aval, "literal", [], lambda: atom.val)
        return nodes[atom]

    for equation in closed.jaxpr.eqns:
        name, operands = equation.primitive.name, list(map(find, equation.invars))
        compute = functools.partial(_bind, equation)
        node = Node(None, name, operands, compute, equation.params, calls)
        if name in _CALLS:
            within = (*calls, node)
            values = from_jaxpr(equation.params[_CALLS[name]], operands, within)
            results = [Node(value.aval, "returned", [value], calls=within) for value in values]
        elif equation.primitive.multiple_results:
            results = [result(node, i, out.aval) for i, out in enumerate(equation.outvars)]
        else:
            node.aval, results = equation.outvars[0].aval, [node]
        nodes.update(zip(equation.outvars, results, strict=True))
    return list(map(find, closed.jaxpr.outvars))


def result(operation: Node, index: int, aval: object) -> Node:
    return Node(aval, "result", [operation], operator.itemgetter(index))


def _bind(equation: core.JaxprEqn, *operands: jax.Array) -> jax.Array | list[jax.Array]:
    primitive = equation.primitive
    with equation.ctx.manager:
        return primitive.bind(*operands, **primitive.get_bind_params(equation.params))


def in_order(
    outputs: Iterable[Node],
    operands_of: Callable[[Node], list[Node]] = operator.attrgetter("operands"),
) -> list[Node]:
    """The outputs and all that they need, each after its operands."""
    needs, waiting = {}, list(outputs)
    while waiting:
        if (node := waiting.pop()) not in needs:
            needs[node] = operands_of(node)
            waiting += needs[node]
    return list(graphlib.TopologicalSorter(needs).static_order())


def evaluate(outputs: Sequence[Node], inputs: dict[Node, jax.Array]) -> list[jax.Array]:
    values = dict(inputs)
    for node in in_order(outputs):
        if node not in values:
            values[node] = node.compute(*(values[operand] for operand in node.operands))
    return [values[node] for node in outputs]
