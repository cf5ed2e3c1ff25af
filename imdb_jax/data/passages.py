"""Texts of whose passages, the runs of eight words, other texts have a third.

Boilerplate does not count. A text that has some must share more than eight other passages, since
one word filled into a template makes eight.
"""

import math
from collections.abc import Iterator

import numpy as np

from imdb_jax.data.sharing import Evidence, Holders, holders_of
from imdb_jax.data.words import Vocabulary

PASSAGE = 8  # words
_OVERLAP = 1 / 3
_SET_PHRASE = 100  # texts
_TIES = 32  # about so many of a long text's passages are enough to tie it to its group


def words_to_overlap(length: int) -> int:
    """How many words in a row make a text of this length overlap another."""
    return PASSAGE - 1 + math.ceil(max(length - PASSAGE + 1, 1) * _OVERLAP)


class Passages:
    def __init__(self, words: Vocabulary) -> None:
        def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return words.runs(words.texts.table(texts), PASSAGE), texts[:, None]

        self._shared: list[Holders] = []
        self._counts = np.zeros(len(words.texts), np.int64)
        shared_counts = np.zeros(len(words.texts), np.int64)
        has_boilerplate = np.zeros(len(words.texts), bool)
        for holders in holders_of(keys_of, words.texts.by_length(PASSAGE), len(words.texts.ids)):
            is_boilerplate = holders.sizes > words.most_holders
            if is_boilerplate.any():
                has_boilerplate[holders.where(is_boilerplate).texts] = True
                holders = holders.where(~is_boilerplate)
            np.add.at(self._counts, holders.texts, 1)
            self._shared.append(holders.where(holders.sizes > 1))
            np.add.at(shared_counts, self._shared[-1].texts, 1)
        fewest = np.where(has_boilerplate, PASSAGE + 1, 1)
        self._needed = np.maximum(_OVERLAP * self._counts, fewest)
        self._overlaps_others = shared_counts >= self._needed

    def overlap(self, is_source: np.ndarray) -> np.ndarray:
        """Marks the texts of whose passages the marked texts have enough."""
        found = np.zeros(len(is_source), np.int64)
        for holders in self._shared:
            np.add.at(found, holders.texts.compress(holders.highest(is_source)), 1)
        return found >= self._needed

    def uncommon(self) -> Iterator[Holders]:
        """The shared passages, but for set phrases, which many unrelated texts have."""
        return (holders.where(holders.sizes <= _SET_PHRASE) for holders in self._shared)

    def ties(self) -> Iterator[Evidence]:
        """For grouping: some passages of each text that overlaps the others."""
        steps = (self._counts // _TIES + 1).astype(np.int32)
        for holders in self._shared:
            is_tie = holders.key_numbers % steps.take(holders.texts) == 0
            yield Evidence(holders, self._overlaps_others.take(holders.texts) & is_tie)
