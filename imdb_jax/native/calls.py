"""Has XLA call one of our loops, in the middle of a compiled program."""

import ctypes
import functools
import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax.typing import ArrayLike

from imdb_jax.native import machine_code

_JOB_WORDS = 5  # what `jobs` keeps besides an address and a length for each vector

_registering = threading.Lock()


class Loop(NamedTuple):
    name: str
    write: Callable[..., str]  # gives the loop in LLVM's language
    arguments: tuple  # for `write`; their `repr` tells loops apart


def run(
    loop: Loop,
    parts: int,
    vectors: Sequence[ArrayLike],
    lengths: Sequence[int],
    in_place: Mapping[int, int],
) -> Sequence[jax.Array]:
    """Returns float32 vectors of these `lengths`. The loop trusts every type and length.

    `parts` is how many threads to use at most. `in_place` gives, for some of the results, the
    vector that they start as. XLA copies that one first if it is needed later.
    """
    with _registering:
        name = _register(loop)
    job = jax.ShapeDtypeStruct((_JOB_WORDS + 2 * (len(vectors) + len(lengths)), 2), np.int32)
    results = [*(jax.ShapeDtypeStruct((length,), np.float32) for length in lengths), job]
    aliases = {1 + vector: result for result, vector in in_place.items()}
    call = jax.ffi.ffi_call(name, results, vmap_method="sequential", input_output_aliases=aliases)
    return call(np.array([power_of_two(parts)], np.int32), *vectors)[:-1]


def power_of_two(most: int) -> int:
    return 1 << (most.bit_length() - 1)


@functools.cache
def _register(loop: Loop) -> str:
    """The name is the same in every process, since XLA's cached programs refer to it."""
    digest = hashlib.sha256(repr(loop.arguments).encode()).hexdigest()[:16]
    name = f"imdb_jax_{loop.name}_{digest}"
    address = machine_code.address_of(name, functools.partial(loop.write, *loop.arguments))
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(ctypes.c_void_p(address)), platform="cpu")
    return name
