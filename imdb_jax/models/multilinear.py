"""Lets JAX differentiate and map, to any order, a function that is linear in each factor.

Such a function is its own derivative, so all that JAX needs to be told is its transposes.
`jax.custom_vjp` would allow no forward mode, and `jax.custom_jvp` cannot be given a transpose.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax.extend import core
from jax.interpreters import ad, batching, mlir

Function = Callable[..., jax.Array]
_Item = TypeVar("_Item")

_primitive = core.Primitive("multilinear")


def apply(
    compute: Function, transposes: Sequence[Function], fixed: object, *factors: jax.Array | None
) -> jax.Array:
    """`compute(fixed, *factors)`, which JAX then never has to differentiate.

    Args:
        compute: Linear in each factor that is not None.
        transposes: For each factor, the function that gives its cotangent. It takes the arguments
            of `compute`, with the result's cotangent in that factor's place.
        fixed: A pytree of integer arrays.
        factors: Float arrays.
    """
    operands, tree = jax.tree.flatten((fixed, *factors))
    present = [rule for rule, factor in zip(transposes, factors, strict=True) if factor is not None]
    rule_at = dict(enumerate(present, start=len(operands) - len(present)))

    def transpose(place: int, *operands: jax.Array) -> jax.Array:
        return rule_at[place](*jax.tree.unflatten(tree, operands))

    return _bind(lambda *leaves: compute(*jax.tree.unflatten(tree, leaves)), transpose, operands)


def _bind(compute: Function, transpose: Function, operands: Sequence[jax.Array]) -> jax.Array:
    return _primitive.bind(*operands, jaxpr=jax.make_jaxpr(compute)(*operands), transpose=transpose)


def _evaluate(*operands: jax.Array, jaxpr: core.ClosedJaxpr, transpose: Function) -> jax.Array:
    return core.jaxpr_as_fun(jaxpr)(*operands)[0]


def _jvp(
    operands: Sequence[jax.Array], tangents: Sequence[jax.Array], **params: object
) -> tuple[jax.Array, jax.Array]:
    """The product rule."""
    terms = [
        _primitive.bind(*_replaced(operands, place, tangent), **params)
        for place, tangent in enumerate(tangents)
        if not isinstance(tangent, ad.Zero)
    ]
    return _primitive.bind(*operands, **params), functools.reduce(operator.add, terms)


def _transpose(
    cotangent: jax.Array, *operands: jax.Array, jaxpr: core.ClosedJaxpr, transpose: Function
) -> list[jax.Array | None]:
    (place,) = (index for index, operand in enumerate(operands) if ad.is_undefined_primal(operand))
    cotangents: list[jax.Array | None] = [None] * len(operands)
    if not isinstance(cotangent, ad.Zero):
        found = transpose(place, *_replaced(operands, place, cotangent))
        cotangents[place] = found.astype(operands[place].aval.dtype)
    return cotangents


def _vmap(
    operands: Sequence[jax.Array],
    axes: Sequence[int | None],
    *,
    jaxpr: core.ClosedJaxpr,
    transpose: Function,
) -> tuple[jax.Array, int]:
    """A mapped multilinear function is multilinear too."""

    def mapped_transpose(place: int, *operands: jax.Array) -> jax.Array:
        each = jax.vmap(functools.partial(transpose, place), _replaced(axes, place, 0))(*operands)
        axis = axes[place]
        return each.sum(axis=0) if axis is None else jnp.moveaxis(each, 0, axis)

    compute = functools.partial(_evaluate, jaxpr=jaxpr, transpose=transpose)
    return _bind(jax.vmap(compute, tuple(axes)), mapped_transpose, operands), 0


def _replaced(items: Sequence[_Item], place: int, new: _Item) -> tuple[_Item, ...]:
    return (*items[:place], new, *items[place + 1 :])


_primitive.def_impl(_evaluate)
_primitive.def_abstract_eval(lambda *_, jaxpr, transpose: jaxpr.out_avals[0])
mlir.register_lowering(_primitive, mlir.lower_fun(_evaluate, multiple_results=False))
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _vmap
