"""`jax.lax.scan` for a CPU, where each array of the state is updated in one pass over memory.

XLA makes a pass for each result: one for the weights, and one for each of the optimizer's averages.
Here the step is traced, and the elementwise operations that lead to its new state are cut out and
run as one loop, in place. So any optimizer, penalty or step gains, and none is written twice.
Whatever `elementwise` does not know stays with XLA.
"""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from imdb_jax.native import calls, elementwise, graphs
from imdb_jax.native.graphs import Node

_SMALLEST = 256  # floats; for fewer, calling a loop costs more than it saves
_FLOATS_PER_PART = 2**17  # with fewer, sharing the work costs more than it saves
_VIEWS = {"reshape", "squeeze", "broadcast_in_dim", "convert_element_type", "copy", "stop_gradient"}


def scan(step: Callable, state: Any, inputs: Any, cores: int = 1) -> tuple[Any, Any]:
    """Equals `jax.lax.scan(step, state, inputs)` to rounding, but cannot be differentiated."""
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
    for results in _groups(outputs, carried):
        zeros |= _fuse(results, carried, cores)
    carried |= zeros
    wanted = [*carried.values(), *outputs[len(start) :]]

    # The state is carried flat. XLA copies a matrix that is reshaped for a loop to update.
    def shaped(vectors: list) -> dict[Node, jax.Array]:
        return {node: v.reshape(node.aval.shape) for node, v in zip(carried, vectors, strict=True)}

    def fused_step(vectors: list, inputs: Any) -> tuple[list, list]:
        known = dict(zip(given[len(start) :], jax.tree.leaves(inputs), strict=True))
        found = graphs.evaluate(wanted, known | shaped(vectors))
        return list(map(jnp.ravel, found[: len(carried)])), found[len(carried) :]

    vectors = [*map(jnp.ravel, start), *(jnp.zeros(node.size, np.float32) for node in zeros)]
    vectors, stacked = jax.lax.scan(fused_step, vectors, inputs)
    end = list(shaped(vectors).values())[: len(start)]
    return jax.tree.unflatten(jax.tree.structure(shapes), end + stacked)


def _types(tree: Any) -> tuple:
    leaves, structure = jax.tree.flatten(tree)
    return structure, [(np.shape(leaf), jnp.result_type(leaf)) for leaf in leaves]


def _lines_up(node: Node) -> bool:
    """Whether it and its operands are floats or truths, and each is as large or one value."""
    return all(
        getattr(each.aval, "dtype", None) in (np.float32, np.bool_) and each.size in (1, node.size)
        for each in (node, *node.operands)
    )


def _source(node: Node) -> Node:
    """The node that has the same numbers in the same order, or the one value that is repeated."""
    while node.name in _VIEWS and _lines_up(node):
        axes = node.params.get("dimensions") or node.params.get("broadcast_dimensions", ())
        is_exact = np.can_cast(node.operands[0].aval.dtype, node.aval.dtype)
        if list(axes) != sorted(axes) or not is_exact:
            break
        node = node.operands[0]
    return node


def _sources(node: Node) -> list[Node]:
    return list(map(_source, node.operands))


def _operation(node: Node) -> tuple[str, list[Node]] | None:
    """Its name in `elementwise.OPERATIONS` and its operands, if a loop can compute it."""
    name, operands = node.name, _sources(node)
    if name == "integer_pow" and 0 < node.params["y"] < 5:
        name, operands = "mul", operands * node.params["y"]
    if name in elementwise.OPERATIONS and node.size >= _SMALLEST and _lines_up(node):
        return name, operands
    return None


def _within_loop(node: Node) -> list[Node]:
    return operation[1] if (operation := _operation(node)) else []


def _groups(outputs: list[Node], carried: dict[Node, Node]) -> Iterator[list[Node]]:
    """The results of each loop.

    Work alternates between XLA, in even phases, and loops, in odd ones. So no result of a phase
    waits for XLA's work on another. Those that share an array, such as a gradient, share a loop.
    """
    phases: dict[Node, int] = {}
    leaving = list(map(_source, outputs))
    for node in graphs.in_order(leaving, _sources):
        operands = _sources(node)
        latest = max((phases[operand] for operand in operands), default=0)
        phases[node] = latest + (latest % 2 != bool(_operation(node)))
        leaving += [operand for operand in operands if phases[operand] < phases[node]]

    groups: list[tuple[list[Node], set[Node]]] = []
    for node in dict.fromkeys(filter(_operation, leaving)):
        results, arrays = [node], {n for n in graphs.in_order([node], _within_loop) if n.size > 1}
        for other in [g for g in groups if phases[g[0][0]] == phases[node] and g[1] & arrays]:
            groups.remove(other)
            results, arrays = other[0] + results, other[1] | arrays
        groups.append((results, arrays))
    new_state = set(map(_source, carried.values()))
    for results, _ in sorted(groups, key=lambda group: phases[group[0][0]]):
        if new_state.intersection(results):  # XLA is as good at the others
            yield results


def _formula(results: list[Node]) -> tuple[list[tuple], list[Node], list[int]]:
    """The values of an `elementwise.Formula`, its inputs, and which values are the results."""
    nodes = graphs.in_order(results, _within_loop)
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
    return values, inputs, list(map(nodes.index, results))


def _fuse(results: list[Node], carried: dict[Node, Node], cores: int) -> dict[Node, Node]:
    """Rewires the graph so that one loop makes these results. Returns more to carry: zeros."""
    values, inputs, stored = _formula(results)
    in_place = {
        results.index(_source(new)): inputs.index(old)
        for old, new in carried.items()
        if old in inputs and _source(new) in results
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
        [jnp.ravel(array).astype(np.float32) for array in arrays],
        [size] * len(stored),
        in_place,
    )
    for index, node in enumerate(results):
        node.name, node.operands = "result", [graphs.result(loop, index, flat)]
        node.compute = lambda array, like=node.aval: array.reshape(like.shape).astype(like.dtype)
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
