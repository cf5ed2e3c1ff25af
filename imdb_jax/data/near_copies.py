"""Which texts nearly copy others. Each way of doing so has a module:

- `variants`: one or two words are changed.
- `rewrites`: many words are changed, and many rare ones are left.
- `pieces`: a short text lies within another, or one text starts as another ends.
- `passages`: other texts have a third of its runs of eight words.

Common wording shows nothing: `words.Vocabulary` says what is too rare to meet by chance, and what
is boilerplate. Each way starts from texts that have the same key (`sharing`), so the work grows
only with the number of words. `tests/data/definition.py` says the same in plain loops.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from imdb_jax import machine
from imdb_jax.data.passages import Passages
from imdb_jax.data.pieces import pieces, windows
from imdb_jax.data.rewrites import rewrites
from imdb_jax.data.variants import variants
from imdb_jax.data.words import Vocabulary, Words

Links = tuple[np.ndarray, np.ndarray]  # the two ends of each link

CHANCE = 0.1  # words are too rare to meet if chance would put them together in fewer texts


class NearCopies:
    """What some different texts have in common."""

    def __init__(self, texts: Sequence[str], chance: float = CHANCE) -> None:
        words = Vocabulary(Words.of(texts), chance)
        machine.return_free_memory()
        self._lengths = words.texts.lengths
        self._evidence = [*variants(words), *rewrites(words), *pieces(words), *windows(words)]
        machine.return_free_memory()
        self._passages = Passages(words)

    def of(self, is_source: np.ndarray) -> np.ndarray:
        """Marks the marked texts, and those that nearly copy them."""
        is_near = is_source | self._passages.overlap(is_source)
        for holders, is_copy in self._evidence:
            is_near[holders.texts[is_copy & holders.highest(is_source)]] = True
        return is_near

    def highest_around(self, values: np.ndarray) -> np.ndarray:
        """For each text, the highest value among itself and the texts that it shares a key with."""
        highest, keys = values.copy(), [each.holders for each in self._evidence]
        for holders in itertools.chain(keys, self._passages.uncommon()):
            np.maximum.at(highest, holders.texts, holders.highest(values))
        return highest

    def links(self) -> Iterator[Links]:
        """In batches, each near-copy and the longest text that has the same key."""
        by_length = np.argsort(self._lengths, kind="stable").astype(np.int32)
        rank = np.argsort(by_length).astype(np.int32)
        for evidence in (self._evidence, self._passages.ties()):
            for holders, is_copy in evidence:
                places = np.flatnonzero(is_copy)
                yield holders.texts[places], by_length[holders.highest(rank)[places]]
