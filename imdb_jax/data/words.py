"""Texts as numbered words, for comparing them. A model's own tokens are in `features/`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imdb_jax.data import batches, hashing
from imdb_jax.data.array_ops import is_new

_HAN = 0xE3  # the least first byte of kana and Chinese characters, each of which starts a word
_BOILERPLATE = 0.1  # of the texts
_FEW_TEXTS = 24  # what no more have is not boilerplate, however small the data
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Words:
    """Case and punctuation are ignored. Words are numbered from the rarest, then by spelling."""

    ids: np.ndarray  # int32: the words of one text after another
    lengths: np.ndarray  # [texts]
    counts: np.ndarray  # [different words]: how often each occurs

    def __len__(self) -> int:
        return len(self.lengths)

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Words":
        from imdb_jax.data import strings  # Arrow is slow to import, and IMDB needs none of this

        def number_batch(batch: Sequence[str]) -> tuple[Sequence[bytes], np.ndarray, np.ndarray]:
            letters, offsets, lengths = _cut(batch)
            return *strings.number_strings(strings.from_bytes(letters, offsets)), lengths

        own_spellings, own_ids, lengths = zip(*batches.map_texts(number_batch, texts), strict=True)
        # Each batch has numbered its words in its own way.
        spellings, of_all_batches = strings.number_strings(strings.joined(own_spellings))
        numbers = np.split(of_all_batches, np.cumsum([len(own) for own in own_spellings])[:-1])
        counts = np.zeros(len(spellings), np.int64)
        for number, own in zip(numbers, own_ids, strict=True):
            counts[number] += np.bincount(own)

        by_spelling = strings.argsort(spellings)
        rarest_first = by_spelling[np.argsort(counts[by_spelling], kind="stable")]
        rank = np.argsort(rarest_first)
        ids = batches.Buffer(sum(map(len, own_ids)), np.int32)
        for number, own in zip(numbers, own_ids, strict=True):
            ids.extend(rank[number][own])
        return cls(ids.array, np.concatenate(lengths), counts[rarest_first])

    def by_length(self, shortest: int, longest: float = np.inf) -> list[np.ndarray]:
        """The numbers of the texts with so many words, in batches of one length."""
        texts = np.flatnonzero((shortest <= self.lengths) & (self.lengths <= longest))
        texts = texts[np.argsort(self.lengths[texts], kind="stable")]
        lengths = self.lengths[texts]
        is_cut = is_new(lengths) | is_new(lengths.cumsum() // batches.BATCH_ITEMS)
        return np.split(texts, np.flatnonzero(is_cut))[1:]

    def table(self, texts: np.ndarray) -> np.ndarray:
        """[texts, words], for texts of one length."""
        return sliding_window_view(self.ids, self.lengths[texts[0]])[self._starts[texts]]

    @cached_property
    def _starts(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths


class Vocabulary:
    """A hash and a rarity for each word.

    If texts drew their words at random, a word would be in `exp(-rarity)` of them. So the rarities
    of several words add up, and at `rare_enough` only `chance` texts would have them all.
    """

    def __init__(self, texts: Words, chance: float) -> None:
        self.texts = texts
        self.hashes = hashing.scramble(np.arange(len(texts.counts), dtype=np.uint64), seed=1)
        self.rarities = np.maximum(np.log(len(texts) / texts.counts), 0)
        self.rare_enough = np.log(len(texts) / chance)
        self.most_holders = max(_BOILERPLATE * len(texts), _FEW_TEXTS)  # more make boilerplate

    def are_rare(self, table: np.ndarray) -> np.ndarray:
        """Marks the rows of word numbers that are too rare to meet by chance."""
        return self.rarities[table].sum(axis=1) > self.rare_enough

    def runs(self, table: np.ndarray, length: int) -> np.ndarray:
        """From [texts, word numbers] to [texts, hashes of the runs of `length` words]."""
        hashes, count = self.hashes.take(table), table.shape[1] - length + 1
        runs = hashes[:, :count].copy()
        for place in range(1, length):
            runs *= _MULTIPLIER
            runs += hashes[:, place : place + count]
        return runs


def _cut(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All words' bytes, where each word starts among them, and how many words each text has."""
    codes = hashing.blanked(texts)
    is_end = codes == hashing.END
    is_letter = (codes != 0) & ~is_end
    is_start = is_letter & (~np.roll(is_letter, 1) | (codes >= _HAN))
    letters = np.compress(is_letter, codes)
    offsets = np.append(np.flatnonzero(np.compress(is_letter, is_start)), len(letters))
    words_so_far = np.searchsorted(np.flatnonzero(is_start), np.flatnonzero(is_end))
    return letters, offsets, np.diff(words_so_far, prepend=0)
