"""Which column each word, n-gram and subword has, and counting them in tokenized texts."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imdb_jax.data.array_ops import run_starts
from imdb_jax.data.batches import Buffer, in_parallel
from imdb_jax.features import subwords
from imdb_jax.features.key_table import ABSENT, KeyTable
from imdb_jax.features.sparse_rows import SparseRows, starts_of
from imdb_jax.features.tokens import Tokens

START, UNKNOWN = "<start>", "<unknown>"
RESERVED = {"keras": ("<padding>", START, UNKNOWN, "<unused>"), "text_vectorization": (UNKNOWN,)}

_KEY_BASE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The reserved columns come first, then one for each term, then one for each subword."""

    reserved: tuple[str, ...]
    words: list[str]
    terms: np.ndarray  # int32 [terms, longest n-gram]: indices into `words`, padded with ABSENT
    subwords: Sequence[str] = ()

    def __len__(self) -> int:
        return self.first_subword + len(self.subwords)

    @property
    def first_subword(self) -> int:
        return len(self.reserved) + len(self.terms)

    @property
    def sizes(self) -> np.ndarray:
        """The number of tokens in each column's term."""
        sizes = sum((place != ABSENT).view(np.int8) for place in self.terms.T)
        return np.pad(sizes, (len(self.reserved), len(self.subwords)), constant_values=1)

    def name(self, column: int) -> str:
        """A subword is in brackets, as in `[▁gre]`, to tell it from a word."""
        if column < len(self.reserved):
            return self.reserved[column]
        if column >= self.first_subword:
            return f"[{self.subwords[column - self.first_subword]}]"
        term = self.terms[column - len(self.reserved)]
        return " ".join(self.words[word] for word in term if word != ABSENT)

    def knows(self, words: Sequence[str]) -> np.ndarray:
        """Whether each word has a column of its own."""
        return self._word_columns.take(self._numbers_of(words)) >= len(self.reserved)

    @cached_property
    def telling(self) -> np.ndarray:
        """Whether each column counts as a known term. Even gibberish has the shortest subwords."""
        long = np.fromiter(map(len, self.subwords), np.int32) > min(subwords.SIZES)
        return np.concatenate(
            [np.zeros(len(self.reserved), bool), np.ones(len(self.terms), bool), long]
        )

    def occurrences(self, tokens: Tokens) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each n from 1: n, the token positions where a known n-gram starts, their columns.

        Subwords come last, with an n of 1 and the position of their word.
        """
        numbered = tokens.renumbered(self._numbers_of(tokens.words))
        for size, columns in enumerate(self._columns_by_size(numbered), 1):
            positions = np.flatnonzero(columns != ABSENT)
            yield size, positions, columns.take(positions)
        if self.subwords:
            found = self._subword_columns(tokens).take(tokens.ids)
            yield 1, np.repeat(np.arange(len(found)), found.lengths), found.ids

    def count(self, tokens: Tokens) -> SparseRows:
        """How often each column occurs in each text."""
        numbers = self._numbers_of(tokens.words)
        room, scale = len(tokens.ids) * self.terms.shape[1] + len(tokens), 1.0
        if self.subwords:
            spelled, scale = self._subword_columns(tokens), 0.25
            room += int(spelled.lengths @ np.bincount(tokens.ids, minlength=len(spelled)))

        def count_batch(batch: Tokens) -> SparseRows:
            found = self._columns_by_size(batch.renumbered(numbers))
            parts = [Tokens([], columns, batch.starts) for columns in found]
            if self.subwords:
                parts.append(batch.expanded(spelled))
            if START in self.reserved:
                once = np.full(len(batch), self.reserved.index(START), np.int32)
                parts.append(Tokens([], once, np.arange(len(batch) + 1)))
            return count_ids(parts, len(self))

        _ = self._word_columns, self._ngram_columns  # built once, before the threads need them
        lengths, columns, values = [], Buffer(room, np.int32), Buffer(room, np.float32)
        for rows in in_parallel(count_batch, tokens.batches(scale)):
            lengths.append(rows.lengths)
            columns.extend(rows.columns)
            values.extend(rows.values)
        starts = starts_of(np.concatenate(lengths))
        return SparseRows(starts, columns.array, values.array, len(self))

    def _columns_by_size(self, numbered: Tokens) -> Iterator[np.ndarray]:
        """For each n from 1, the column of the n-gram that starts at each token, or ABSENT."""
        yield self._word_columns.take(numbered.ids)
        if self.terms.shape[1] > 1:
            keys = digits = _digits(numbered.ids)
            for _ in range(1, self.terms.shape[1]):
                keys = following(keys, numbered.starts, len(self.words) + 1)  # an unknown word
                keys *= _KEY_BASE
                keys += digits
                yield self._ngram_columns.get(keys)

    def _numbers_of(self, words: Sequence[str]) -> np.ndarray:
        """Indices into `self.words`. An unknown word is one past the last."""
        return _look_up(self._word_numbers, words, len(self.words))

    def _subword_columns(self, tokens: Tokens) -> Tokens:
        """Its text `i` is the columns of the known subwords of `tokens.words[i]`."""
        if shared := tokens.subwords:
            columns = _look_up(self._subword_numbers, shared.words, ABSENT).take(shared.ids)
            starts = shared.starts
        else:
            runs, starts = subwords.of(tokens.words)
            columns = _look_up(self._subword_numbers, runs, ABSENT)
        known = np.flatnonzero(columns != ABSENT)
        return Tokens([], columns.take(known), np.searchsorted(known, starts))

    @cached_property
    def _word_numbers(self) -> dict[str, int]:
        return dict(zip(self.words, itertools.count()))

    @cached_property
    def _subword_numbers(self) -> dict[str, int]:
        return dict(zip(self.subwords, itertools.count(self.first_subword)))

    @cached_property
    def _word_columns(self) -> np.ndarray:
        """The column of each word alone. The last item is for other words."""
        unknown = self.reserved.index(UNKNOWN) if UNKNOWN in self.reserved else ABSENT
        columns = np.full(len(self.words) + 1, unknown, np.int32)
        single = np.flatnonzero((self.terms[:, 1:2] == ABSENT).all(axis=1))
        columns[self.terms[single, 0]] = len(self.reserved) + single
        return columns

    @cached_property
    def _ngram_columns(self) -> KeyTable:
        longer = np.flatnonzero((self.terms[:, 1:2] != ABSENT).any(axis=1))
        return KeyTable(term_keys(self.terms.take(longer, axis=0)), len(self.reserved) + longer)


def count_ids(parts: Sequence[Tokens], width: int) -> SparseRows:
    """How often each id but ABSENT occurs in each text. All parts are of the same texts."""
    texts, bits = len(parts[0]), width.bit_length()
    cell_type = np.int32 if (texts + 1) << bits < 2**31 else np.int64  # sorts twice as fast
    row_cells = (np.arange(texts + 1) << bits).astype(cell_type)
    # ABSENT has every bit set, so its cells are ABSENT too, and sort to the front.
    cells = np.concatenate([np.repeat(row_cells[:-1], part.lengths) | part.ids for part in parts])
    cells.sort()
    cells = cells[np.searchsorted(cells, row_cells[0]) :]
    firsts = run_starts(cells)
    counts = np.diff(firsts, append=len(cells)).astype(np.float32)
    cells = cells.take(firsts)
    starts = np.searchsorted(cells, row_cells).astype(np.int32)
    return SparseRows(starts, (cells & 2**bits - 1).astype(np.int32, copy=False), counts, width)


def following(items: np.ndarray, starts: np.ndarray, at_end: int) -> np.ndarray:
    """For each token, the item of the next one in its text, or `at_end`."""
    shifted = np.empty_like(items)
    shifted[:-1] = items[1:]
    shifted[starts[starts > 0] - 1] = at_end
    return shifted


def term_keys(terms: np.ndarray) -> np.ndarray:
    """Words as the digits of a 64-bit number, in which trailing padding counts for nothing.

    The number wraps, so two n-grams could share a key: among a million, about once in 10**7.
    """
    keys = np.zeros(len(terms), np.uint64)
    for words in terms.T[::-1]:
        keys *= _KEY_BASE
        keys += _digits(words)
    return keys


def _digits(words: np.ndarray) -> np.ndarray:
    return (words - ABSENT).astype(np.uint64)


def _look_up(numbers: dict[str, int], words: Iterable[str], otherwise: int) -> np.ndarray:
    return np.fromiter(map(numbers.get, words, itertools.repeat(otherwise)), np.int32)
