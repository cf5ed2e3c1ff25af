"""Compiles each program once per shape, whichever thread asks first."""

import functools
import threading
from collections.abc import Callable, Hashable
from typing import Any

import jax

# Full float32 products everywhere. By default a GPU or TPU rounds their inputs to 10 or 7 bits.
MATMUL_PRECISION = "highest"

_finding = threading.Lock()


class _Compiled:
    def __init__(self, program: Hashable, function: Callable, donate: bool) -> None:
        def precise(*arguments: Any) -> Any:
            with jax.default_matmul_precision(MATMUL_PRECISION):
                return function(program, *arguments)

        self._jitted = jax.jit(precise, donate_argnums=(0,) * donate)
        self._first_call, self._ready = threading.Lock(), False

    def __call__(self, *arguments: Any) -> Any:
        if not self._ready:
            with self._first_call:
                self._jitted.lower(*arguments).compile()
                self._ready = True
        return self._jitted(*arguments)


@functools.lru_cache(maxsize=128)
def _find(program: Hashable, function: Callable, donate: bool, shapes: Hashable) -> _Compiled:
    return _Compiled(program, function, donate)


def run(program: Hashable, function: Callable, *arguments: Any, donate: bool = False) -> Any:
    """`function(program, *arguments)`, jitted. `donate` lets it reuse the first one's memory."""
    shapes = tuple(leaf.shape for leaf in jax.tree.leaves(arguments))
    with _finding:
        compiled = _find(program, function, donate, shapes)
    return compiled(*arguments)
