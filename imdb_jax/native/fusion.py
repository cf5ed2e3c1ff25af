"""`jax.lax.scan` for a CPU, where a built-in optimizer updates each array in one pass over memory.

XLA makes a pass for each result: one for the weights, and one for each of the optimizer's averages.
Here the step is traced, and the optimizer's arithmetic is cut out and run as one loop, in place.

A loop rounds otherwise than XLA, which turns `x / 10` into `x * 0.1` and `a * b + c` into one
operation. If each computed the same `y` for a user, `y == y.max()` could hold nowhere. That cannot
happen, for these reasons:

1. A loop holds only what is marked `built_in`, and the sums around it: those by which JAX gathers a
   gradient, and `params + updates`. All else stays with XLA, whoever wrote it.
2. Only the optimizer's results leave a loop, and all their readers get the one stored copy. The
   loop's sum of the gradient is its own. Any other reader of the gradient gets XLA's.
3. A loop does plain IEEE arithmetic, with each operation rounded, and decides nothing. Its only
   jump is L1's `sign`, of a stored weight. It runs on XLA's threads, which treat subnormal numbers
   as zero for both, and NaN spreads alike.

So a user's code is run by XLA, with an optimizer whose results may differ in their last bits.
"""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from imdb_jax.native import calls, elementwise, graphs
from imdb_jax.native.graphs import Node

OPTIMIZER, PENALTY = "imdb_jax.optimizer", "imdb_jax.penalty"

_SMALLEST = 256  # floats; for fewer, calling a loop costs more than it saves
_FLOATS_PER_PART = 2**17  # with fewer, sharing the work costs more than it saves
_VIEWS = {"returned", "reshape", "broadcast_in_dim", "convert_element_type"}

State = TypeVar("State")
Inputs = TypeVar("Inputs")
Outputs = TypeVar("Outputs")


def built_in(role: str, function: Callable) -> Callable:
    """Marks the `OPTIMIZER`'s update or the `PENALTY`. The function must call no user's code."""

    def marked(*trees: object, **options: object) -> object:
        def call(*trees: object) -> object:
            return function(*trees, **options)

        call.__name__ = role  # which a jaxpr keeps, also in the function's derivatives
        return jax.jit(call)(*trees)

    return marked


def scan(
    step: Callable[[State, Inputs], tuple[State, Outputs]],
    state: State,
    inputs: Inputs,
    cores: int = 1,
) -> tuple[State, Outputs]:
    """`jax.lax.scan(step, state, inputs)`, but the whole of it cannot be differentiated."""
    first = jax.eval_shape(lambda tree: jax.tree.map(lambda array: array[0], tree), inputs)
    traced, shapes = jax.make_jaxpr(step, return_shape=True)(state, first)
    is_eager = jax.config.values["jax_disable_jit"]
    if traced.effects or is_eager or _types(shapes[0]) != _types(state):
        return jax.lax.scan(step, state, inputs)  # for prints, debuggers and JAX's own errors

    start = jax.tree.leaves(state)
    given = [Node(aval) for aval in traced.in_avals]
    outputs = graphs.from_jaxpr(traced, given)
    carried = dict(zip(given[: len(start)], outputs, strict=False))  # from old to new
    zeros: dict[Node, Node] = {}
    early = list(filter(_is_early_scalar, outputs[len(start) :]))
    for results in _loops(outputs):
        zeros |= _fuse(results, carried, early, cores)
    carried |= zeros
    wanted = [*carried.values(), *outputs[len(start) :]]

    # The state is carried flat. XLA copies a matrix that is reshaped for a native loop to update.
    def shaped(vectors: list) -> dict[Node, jax.Array]:
        return {node: v.reshape(node.aval.shape) for node, v in zip(carried, vectors, strict=True)}

    def fused_step(vectors: list, inputs: Inputs) -> tuple[list, list]:
        known = dict(zip(given[len(start) :], jax.tree.leaves(inputs), strict=True))
        found = graphs.evaluate(wanted, known | shaped(vectors))
        return list(map(jnp.ravel, found[: len(carried)])), found[len(carried) :]

    vectors = [*map(jnp.ravel, start), *(jnp.zeros(node.size, np.float32) for node in zeros)]
    vectors, stacked = jax.lax.scan(fused_step, vectors, inputs)
    end = list(shaped(vectors).values())[: len(start)]
    return jax.tree.unflatten(jax.tree.structure(shapes), end + stacked)


def _types(tree: object) -> tuple:
    leaves, structure = jax.tree.flatten(tree)
    return structure, [(np.shape(leaf), jnp.result_type(leaf)) for leaf in leaves]


def _lines_up(node: Node) -> bool:
    """Whether it and its operands are float32, and each is as large or one value."""
    return all(
        getattr(each.aval, "dtype", None) == np.float32 and each.size in (1, node.size)
        for each in (node, *node.operands)
    )


def _source(node: Node) -> Node:
    """The node that has the same numbers in the same order, or the one value that is repeated."""
    while _is_view(node) and _lines_up(node):
        node = node.operands[0]
    return node


def _is_view(node: Node) -> bool:
    if node.name == "integer_pow":  # as in Adam's first moment
        return node.params["y"] == 1
    if node.name not in _VIEWS:
        return False
    axes = node.params.get("dimensions") or node.params.get("broadcast_dimensions", ())
    return list(axes) == sorted(axes)


def _returned_by(node: Node) -> Node | None:
    """The call of a built-in optimizer that returns this, if there is one."""
    if node.name == "returned" and node.calls[-1].params.get("name") == OPTIMIZER:
        return node.calls[-1]
    return None


def _applied_from(node: Node) -> Node | None:
    """If this is `params + updates`, the call that was given the one and returned the other."""
    if node.name != "add":
        return None
    params, updates = node.operands
    call = _returned_by(updates)
    return call if call and params in call.operands else None


def _operation(node: Node) -> tuple[str, list[Node]] | None:
    """Its name in `elementwise.OPERATIONS` and its operands, if a loop may compute it."""
    is_built_in = any(call.params.get("name") in (OPTIMIZER, PENALTY) for call in node.calls)
    sums_gradients = node.name == "add_any"
    if not (is_built_in or sums_gradients or _applied_from(node)):
        return None
    name, operands = node.name, list(map(_source, node.operands))
    if name == "square" or (name == "integer_pow" and node.params["y"] == 2):
        name, operands = "mul", operands * 2
    if name in elementwise.OPERATIONS and node.size >= _SMALLEST and _lines_up(node):
        return name, operands
    return None


def _within_loop(node: Node) -> list[Node]:
    return operation[1] if (operation := _operation(node)) else []


def _loops(outputs: list[Node]) -> list[list[Node]]:
    """The results of each loop: those of one call of the optimizer that have one size.

    Nothing that goes into a call can wait for its results, so no loop waits for itself.
    """
    nodes = graphs.in_order(outputs)
    read = set(outputs).union(*(node.operands for node in nodes if not _applied_from(node)))
    loops: dict[tuple[Node, int], list[Node]] = {}
    for node in nodes:
        call = _returned_by(node) or _applied_from(node)
        if call and node in read and _operation(_source(node)):
            loops.setdefault((call, node.size), []).append(node)
    return list(loops.values())


def _is_early_scalar(output: Node) -> bool:
    """Whether it is one number, such as a gradient's norm, that needs no optimizer's result."""
    is_scalar = output.size == 1 and output.aval.dtype == np.float32
    return is_scalar and not any(map(_returned_by, graphs.in_order([output])))


def _formula(results: list[Node]) -> tuple[list[tuple], list[Node], list[int]]:
    """The values of an `elementwise.Formula`, its inputs, and which values are the results."""
    sources = list(map(_source, results))
    nodes = graphs.in_order(sources, _within_loop)
    values: list[tuple] = []
    inputs: list[Node] = []
    for node in nodes:
        if operation := _operation(node):
            values.append((operation[0], *map(nodes.index, operation[1])))
        elif node.name == "literal" and node.size == 1:
            values.append(("constant", repr(float(node.compute()))))
        else:
            values.append(("array" if node.size > 1 else "scalar", len(inputs)))
            inputs.append(node)
    return values, inputs, list(map(nodes.index, sources))


def _fuse(
    results: list[Node], carried: dict[Node, Node], early: list[Node], cores: int
) -> dict[Node, Node]:
    """Rewires the graph so that one loop makes these results. Returns more to carry: zeros."""
    values, inputs, stored = _formula(results)
    inputs += early  # unused, but XLA would copy what they read unless the loop waits for them
    sources = list(map(_source, results))
    in_place = {
        sources.index(_source(new)): inputs.index(old)
        for old, new in carried.items()
        if old in inputs and _source(new) in sources
    }
    size, loop = results[0].size, Node(None, "loop", inputs)
    flat = jax.ShapeDtypeStruct((size,), np.float32)

    cleared = {}
    for index, node in enumerate(inputs):
        if node.size == size and (zeros := _take_zeros(node)):
            in_place[len(stored)], cleared[zeros] = index, graphs.result(loop, len(stored), flat)
            stored.append(len(values))
            values.append(("constant", "0.0"))

    formula = elementwise.Formula(tuple(values), len(inputs), tuple(stored))
    parts = max(1, min(cores, size // _FLOATS_PER_PART))
    loop.compute = lambda *arrays: calls.run(
        calls.Loop("update", elementwise.write, (formula,)),
        parts,
        list(map(jnp.ravel, arrays)),
        [size] * len(stored),
        in_place,
    )
    for index, node in enumerate(results):
        node.name, node.operands = "result", [graphs.result(loop, index, flat)]
        node.compute = lambda array, shape=node.aval.shape: array.reshape(shape)
    return cleared


def _take_zeros(gradient: Node) -> Node | None:
    """A sparse gradient is added onto zeros. Puts a new input in their place, and returns it.

    The loop that reads the gradient can then clear it for the next step, which saves a pass.
    """
    maker = gradient.operands[0] if gradient.name == "result" else gradient
    for index, operand in enumerate(maker.operands if maker.name == "ffi_call" else []):
        source = _source(operand)
        is_zero = source.name == "literal" and not np.any(source.compute())
        if is_zero and operand.aval == gradient.aval:
            maker.operands[index] = Node(operand.aval)
            return maker.operands[index]
    return None
