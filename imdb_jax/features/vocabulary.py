"""Which column each word and n-gram has, and counting them in tokenized texts."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imdb_jax.features.sparse import SparseRows, run_starts, starts_of
from imdb_jax.features.tokenizers import Tokens

START, UNKNOWN = "<start>", "<unknown>"
RESERVED = {"keras": ("<padding>", START, UNKNOWN, "<unused>"), "text_vectorization": (UNKNOWN,)}
ABSENT = -1

_KEY_BASE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The reserved columns come first, then one for each term."""

    reserved: tuple[str, ...]
    words: list[str]
    terms: np.ndarray  # int32 [terms, longest n-gram]: indices into `words`, padded with ABSENT

    def __len__(self) -> int:
        return len(self.reserved) + len(self.terms)

    @property
    def sizes(self) -> np.ndarray:
        """The number of tokens in each column's term."""
        return np.pad(
            (self.terms != ABSENT).sum(axis=1), (len(self.reserved), 0), constant_values=1
        )

    def name(self, column: int) -> str:
        if column < len(self.reserved):
            return self.reserved[column]
        term = self.terms[column - len(self.reserved)]
        return " ".join(self.words[word] for word in term if word != ABSENT)

    def occurrences(self, tokens: Tokens) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each n from 1: n, the token positions where a known n-gram starts, their columns."""
        known = map(self._word_ids.get, tokens.words, itertools.repeat(ABSENT))
        ids = np.fromiter(known, np.int32, len(tokens.words)).take(tokens.ids)
        columns = self._word_columns.take(ids)
        positions = np.flatnonzero(columns != ABSENT)
        yield 1, positions, columns.take(positions)
        for size in range(2, self.terms.shape[1] + 1):
            positions, keys = ngram_keys(ids, tokens.starts, size)
            order = np.argsort(keys)  # a search for keys in order stays in cache
            keys, (known_keys, known_columns) = keys[order], self._ngram_columns
            slots = np.searchsorted(known_keys[:-1], keys)
            found = known_keys[slots] == keys
            yield size, positions[order[found]], known_columns[slots[found]]

    def count(self, tokens: Tokens) -> SparseRows:
        """How often each column occurs in each text."""
        width, texts = len(self), len(tokens)
        # Sorting is twice as fast on 32 bits.
        cell_type = np.int32 if (texts + 1) * width < 2**31 else np.int64
        row_cells = np.arange(texts + 1, dtype=cell_type) * width
        row_cell_of_token = np.repeat(row_cells[:-1], np.diff(tokens.starts))
        parts = [
            row_cell_of_token.take(at) + columns for _, at, columns in self.occurrences(tokens)
        ]
        if START in self.reserved:
            parts.append(row_cells[:-1] + self.reserved.index(START))
        cells = np.concatenate(parts)
        cells.sort()
        firsts = run_starts(cells)
        counts = np.diff(firsts, append=len(cells)).astype(np.float32)
        cells = cells.take(firsts)
        lengths = np.diff(np.searchsorted(cells, row_cells))
        columns = (cells - np.repeat(row_cells[:-1], lengths)).astype(np.int32, copy=False)
        return SparseRows(starts_of(lengths), columns, counts, width)

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return dict(zip(self.words, itertools.count()))

    @cached_property
    def _word_columns(self) -> np.ndarray:
        """The column of each word alone. The last item, at index ABSENT, is for other words."""
        unknown = self.reserved.index(UNKNOWN) if UNKNOWN in self.reserved else ABSENT
        columns = np.full(len(self.words) + 1, unknown, np.int32)
        single = np.flatnonzero((self.terms[:, 1:2] == ABSENT).all(axis=1))
        columns[self.terms[single, 0]] = len(self.reserved) + single
        return columns

    @cached_property
    def _ngram_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """Every term's key, in order, and its column. A last key of 0 matches nothing."""
        keys = _keys(list(self.terms.T))
        order = np.argsort(keys)
        return np.append(keys[order], np.uint64(0)), (len(self.reserved) + order).astype(np.int32)


def ngram_keys(ids: np.ndarray, starts: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The position and key of each run of `size` known words within one text."""
    count = max(len(ids) - size + 1, 0)
    shifted = [ids[offset : offset + count] for offset in range(size)]
    whole = np.logical_and.reduce([words != ABSENT for words in shifted])
    straddling = np.subtract.outer(starts, np.arange(1, size)).ravel()
    whole[straddling[(straddling >= 0) & (straddling < count)]] = False
    positions = np.flatnonzero(whole)
    return positions, _keys(shifted).take(positions)


def _keys(words_by_place: list[np.ndarray]) -> np.ndarray:
    """Words as the digits of a 64-bit number, in which trailing padding counts for nothing.

    The number wraps, so two n-grams could share a key: among a million, about once in 10**7.
    """
    keys = np.zeros(len(words_by_place[0]), np.uint64)
    for words in reversed(words_by_place):
        keys *= _KEY_BASE
        keys += (words - ABSENT).view(np.uint32)
    return keys
