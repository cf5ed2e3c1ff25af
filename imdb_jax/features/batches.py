"""Works through texts a few megabytes at a time, on every core."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from imdb_jax import machine

_BATCH_CHARACTERS = 4_000_000
_MOST_THREADS = 4  # beyond this, the work left in Python is the limit

Item = TypeVar("Item")
Result = TypeVar("Result")


def text_batches(texts: Sequence[str]) -> list[Sequence[str]]:
    """Always at least one batch, which may be empty."""
    batches, first, characters = [], 0, 0
    for index, length in enumerate(map(len, texts)):
        if characters >= _BATCH_CHARACTERS:
            batches.append(texts[first:index])
            first, characters = index, 0
        characters += length
    return [*batches, texts[first:]]


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Threads suffice, since NumPy and Arrow release the interpreter lock."""
    with ThreadPoolExecutor(min(machine.cores(), _MOST_THREADS)) as pool:
        return list(pool.map(function, items))
