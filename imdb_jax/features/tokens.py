"""Tokenized texts, as numbers."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from imdb_jax.data.array_ops import ranges
from imdb_jax.data.batches import spans
from imdb_jax.features.sparse_rows import starts_of


@dataclass(frozen=True, eq=False)
class Tokens:
    """Text `t` is `words[i] for i in ids[starts[t] : starts[t + 1]]`.

    `words` are distinct, and may hold some that no text uses.
    """

    words: list[str]
    ids: np.ndarray  # int32 [tokens]
    starts: np.ndarray  # int [texts + 1]
    subwords: "Tokens | None" = None  # its text `i` is the character n-grams of `words[i]`

    @classmethod
    def from_lists(cls, texts: Iterable[Sequence[str]]) -> "Tokens":
        listed = list(texts)
        flat = list(itertools.chain.from_iterable(listed))
        numbers = dict(zip(dict.fromkeys(flat), itertools.count()))
        ids = np.fromiter(map(numbers.__getitem__, flat), np.int32, len(flat))
        return cls(list(numbers), ids, starts_of(np.fromiter(map(len, listed), np.int64)))

    def as_lists(self) -> list[list[str]]:
        flat = [self.words[i] for i in self.ids.tolist()]
        return [flat[first:last] for first, last in itertools.pairwise(self.starts.tolist())]

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def take(self, texts: np.ndarray) -> "Tokens":
        firsts = self.starts.take(texts)
        lengths = self.starts.take(texts + 1) - firsts
        starts = starts_of(lengths)
        ids = np.empty(starts[-1], np.int32)
        for first, last in spans(starts):
            positions = ranges(firsts[first:last], lengths[first:last])
            ids[starts[first] : starts[last]] = self.ids.take(positions)
        return dataclasses.replace(self, ids=ids, starts=starts)

    def batches(self, scale: float = 1) -> list["Tokens"]:
        """Runs of texts, which share this one's memory."""
        cuts = [self.starts[first : last + 1] for first, last in spans(self.starts, scale)]
        return [Tokens(self.words, self.ids[own[0] : own[-1]], own - own[0]) for own in cuts]

    def renumbered(self, new_ids: np.ndarray) -> "Tokens":
        """With `new_ids[i]` in the place of `i`, and no words."""
        return Tokens([], new_ids.take(self.ids), self.starts)

    def expanded(self, parts: "Tokens") -> "Tokens":
        """With the tokens of `parts`' text `i` in the place of `i`."""
        each = parts.take(self.ids)
        return Tokens(parts.words, each.ids, each.starts.take(self.starts))
