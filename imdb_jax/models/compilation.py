"""Compiles each function once per shape, whichever thread asks first."""

import functools
import threading
from collections.abc import Callable, Hashable
from typing import Any

import jax

from imdb_jax import forks

# Full float32 products everywhere. By default a GPU or TPU rounds their inputs to 10 or 7 bits.
MATMUL_PRECISION = "highest"

_ONE_THREAD = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}

_finding = threading.Lock()


class _Compiled:
    def __init__(self, static: Hashable, function: Callable, donate: bool, one_core: bool) -> None:
        def precise(*arguments: Any) -> Any:
            with jax.default_matmul_precision(MATMUL_PRECISION):
                return function(static, *arguments)

        options = _ONE_THREAD if one_core else None
        self._jitted = jax.jit(precise, donate_argnums=(0,) * donate, compiler_options=options)
        self._first_call, self._ready = threading.Lock(), False

    def __call__(self, *arguments: Any) -> Any:
        if not self._ready:
            with self._first_call:
                self._jitted.lower(*arguments).compile()
                self._ready = True
        return self._jitted(*arguments)


@functools.lru_cache(maxsize=128)
def _find(shapes: Hashable, *recipe: Any) -> _Compiled:
    return _Compiled(*recipe)


def run(
    static: Hashable,
    function: Callable,
    *arguments: Any,
    donate: bool = False,
    one_core: bool = False,
) -> Any:
    """`function(static, *arguments)`, jitted.

    `donate` lets it reuse the first argument's memory. `one_core` keeps XLA from splitting loops
    among CPU threads.
    """
    forks.require_threads()
    shapes = tuple(leaf.shape for leaf in jax.tree.leaves(arguments))
    with _finding:
        compiled = _find(shapes, static, function, donate, one_core)
    with jax.enable_x64(False):  # training is in float32, whatever the process has chosen
        return compiled(*arguments)
