"""Works through texts a batch at a time, on every core."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from imdb_jax import machine

BATCH_ITEMS = 2**17  # tokens or entries; their temporary arrays stay in a core's cache
_CHARACTERS_AN_ITEM = 8
_MOST_THREADS = 4  # beyond this, the work left in Python is the limit

Item = TypeVar("Item")
Result = TypeVar("Result")


def spans(starts: np.ndarray, scale: float = 1) -> list[tuple[int, int]]:
    """Cuts rows into runs of about `scale` batches of items. Always at least one run.

    Row `r` has the items from `starts[r]` to `starts[r + 1]`.
    """
    rows, size = len(starts) - 1, max(int(BATCH_ITEMS * scale), 1)
    cuts = np.searchsorted(starts, np.arange(size, starts[-1], size)).tolist()
    return list(itertools.pairwise([0, *sorted(set(cuts) - {rows}), rows]))


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`. Threads suffice, since NumPy and Arrow release the interpreter lock."""
    if len(items) <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(min(machine.cores(), _MOST_THREADS)) as pool:
        yield from pool.map(function, items)


def map_texts(
    function: Callable[[Sequence[str]], Result], texts: Sequence[str]
) -> Iterator[Result]:
    """The function's result for each batch of the texts."""
    sizes = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
    bounds = spans(np.append(0, sizes.cumsum()), _CHARACTERS_AN_ITEM)
    return in_parallel(lambda span: function(texts[slice(*span)]), bounds)


class Buffer:
    """Joins arrays as they come, so that the parts and the whole are never in memory together.

    Room that is never written to takes no memory.
    """

    def __init__(self, room: int, dtype: type) -> None:
        # At a multiple of 64 bytes, JAX on a CPU uses an array without copying it.
        raw = np.empty(room * np.dtype(dtype).itemsize + 64, np.uint8)
        self._room: np.ndarray = raw[-raw.ctypes.data % 64 :][: len(raw) - 64].view(dtype)
        self.array = self._room[:0]

    def extend(self, part: np.ndarray) -> None:
        filled = len(self.array)
        self.array = self._room[: filled + len(part)]
        self.array[filled:] = part
