"""Looks up many 64-bit keys at once."""

import numpy as np

_SCRAMBLE = np.uint64(0xBF58476D1CE4E5B9)  # odd, so that different keys stay different
_LAST = np.iinfo(np.uint64).max
ABSENT = -1


class KeyTable:
    """A hash table. The keys lie in order of their hashes, and a directory points into them.

    >>> KeyTable(np.array([7, 3], np.uint64), np.array([0, 1])).get(np.array([3, 4], np.uint64))
    array([ 1, -1], dtype=int32)
    """

    def __init__(self, keys: np.ndarray, values: np.ndarray) -> None:
        hashes = keys * _SCRAMBLE
        order = np.argsort(hashes)
        self._hashes = np.append(hashes.take(order), np.uint64(_LAST))  # which ends every search
        self._values = np.append(values.take(order), ABSENT).astype(np.int32)
        bits = len(keys).bit_length() + 1  # so that most buckets hold one key or none
        self._shift = np.uint64(64 - bits)
        sizes = np.bincount(self._buckets(self._hashes[:-1]) + 1, minlength=2**bits)
        self._firsts = np.cumsum(sizes, dtype=np.int32)

    def get(self, keys: np.ndarray) -> np.ndarray:
        """The value of each key, or ABSENT."""
        hashes = keys * _SCRAMBLE
        slots = self._firsts.take(self._buckets(hashes)).astype(np.intp)
        found = self._hashes.take(slots)
        early = np.flatnonzero(found < hashes)
        while len(early):
            slots[early] = further = slots.take(early) + 1
            found[early] = there = self._hashes.take(further)
            early = early.compress(there < hashes.take(early))
        # ABSENT has every bit set. This is several times as fast as np.where.
        return self._values.take(slots) | (found == hashes).view(np.int8) - 1

    def _buckets(self, hashes: np.ndarray) -> np.ndarray:
        return (hashes >> self._shift).view(np.int64)
