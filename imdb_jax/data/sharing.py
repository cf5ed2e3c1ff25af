"""Which texts have which keys. A key is the hash of something in a text, such as a passage."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imdb_jax.data.array_ops import is_new, run_starts
from imdb_jax.data.batches import BATCH_ITEMS, Buffer, in_parallel

# From some texts' numbers to their uint64 keys, and the holder of each key: the text's
# number, or up to twice as much plus one.
KeysOf = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_SPARE_BITS = 4  # so a sieve passes under a sixteenth of the keys that it was not given


@dataclass(frozen=True)
class Holders:
    """Some keys, and the texts that have each."""

    texts: np.ndarray  # int32: those of one key after another, each key's in ascending order
    sizes: np.ndarray  # [keys]: how many texts have each

    @property
    def starts(self) -> np.ndarray:
        """Where each key's texts begin."""
        return self.sizes.cumsum() - self.sizes

    @property
    def key_numbers(self) -> np.ndarray:
        """For each of `texts`, the number of its key."""
        return np.arange(len(self.sizes), dtype=np.int32).repeat(self.sizes)

    def where(self, is_kept: np.ndarray) -> "Holders":
        """Only the keys that are marked."""
        return Holders(
            self.texts.compress(is_kept.repeat(self.sizes)), self.sizes.compress(is_kept)
        )

    def highest(self, of_text: np.ndarray) -> np.ndarray:
        """For each of `texts`, the highest value among all that have the same key."""
        return np.maximum.reduceat(of_text.take(self.texts), self.starts).repeat(self.sizes)

    def pairs(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Each two of a key's texts that lie `step` places apart."""
        key = self.key_numbers
        places = np.flatnonzero(key[step:] == key[:-step])
        return self.texts[places], self.texts[places + step]


class Evidence(NamedTuple):
    """Keys of which one is enough to make a near-copy."""

    holders: Holders
    is_copy: np.ndarray  # for each of `holders.texts`: whether it nearly copies the key's others

    @classmethod
    def mutual(cls, holders: Holders) -> "Evidence":
        shared = holders.where(holders.sizes > 1)
        return cls(shared, np.ones(len(shared.texts), bool))


class Sieve:
    """Passes the keys that it was given and few others, so that the rest need not be sorted."""

    def __init__(self, batches: Sequence[np.ndarray]) -> None:
        bits = sum(map(len, batches)).bit_length() + _SPARE_BITS
        self._is_open, self._shift = np.zeros(2**bits, bool), 64 - bits
        for keys in batches:
            self._is_open[keys >> self._shift] = True

    def passes(self, keys: np.ndarray) -> np.ndarray:
        return self._is_open.take((keys >> self._shift).view(np.int64))


def holders_of(keys_of: KeysOf, batches: Sequence[np.ndarray], room: int) -> Iterator[Holders]:
    """All keys of these batches of texts, some at a time. There may be up to `room` in all.

    A text's number takes the place of the lowest bits of its keys, so that one sort brings all the
    holders of a key together. Keys that differ only in those bits pass for equal, which may link a
    few texts in a million by mistake, but never misses a link.
    """
    last_text = max((int(texts.max()) for texts in batches), default=0)
    text_bits = np.uint64(2 ** (2 * last_text + 1).bit_length() - 1)
    buffer, lock = Buffer(room, np.uint64), threading.Lock()

    def add(batch: np.ndarray) -> None:
        keys, texts = keys_of(batch)
        keys &= ~text_bits
        keys |= texts.astype(np.uint64)
        with lock:  # results that waited for the main thread would double the memory
            buffer.extend(keys.ravel())

    list(in_parallel(add, batches))
    entries = buffer.array
    entries.sort()
    bounds = np.searchsorted(entries, entries[::BATCH_ITEMS] & ~text_bits).tolist()
    for start, stop in itertools.pairwise(sorted({*bounds, len(entries)})):
        part = entries[start:stop]
        part = part[is_new(part)]  # a text that has a key twice counts once
        sizes = np.diff(run_starts(part & ~text_bits), append=len(part))
        yield Holders((part & text_bits).astype(np.int32), sizes.astype(np.int32))
