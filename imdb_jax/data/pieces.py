"""Texts that were cut from a longer one, and are too short or share too little for `passages`.

The words that they share must be too rare to meet by chance, and no boilerplate.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from imdb_jax.data.passages import PASSAGE, words_to_overlap
from imdb_jax.data.sharing import Evidence, Holders, Sieve, holders_of
from imdb_jax.data.words import Vocabulary

_SHORTEST_PIECE, _SHORTEST_SEAM = 2, 4  # words


def pieces(words: Vocabulary) -> Iterator[Evidence]:
    """Texts shorter than a passage, and the texts that have all their words in a row."""
    for length in range(_SHORTEST_PIECE, PASSAGE):
        yield from _pieces(words, length)


def _pieces(words: Vocabulary, length: int) -> Iterator[Evidence]:
    tables = map(words.texts.table, words.texts.by_length(length, length))
    own = [words.runs(table[words.are_rare(table)], length) for table in tables]
    if not any(map(len, own)):
        return
    sieve = Sieve(own)

    def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = words.texts.table(texts)
        keys = words.runs(table, length)
        is_piece = words.are_rare(table) if table.shape[1] == length else False
        is_kept = sieve.passes(keys)
        return keys[is_kept], (2 * texts + is_piece).repeat(is_kept.sum(axis=1))

    found = holders_of(keys_of, words.texts.by_length(length), len(words.texts.ids))
    yield from map(Evidence._make, _unmarked(found, words))


def windows(words: Vocabulary) -> Iterator[Evidence]:
    """Texts with a seam: four or more words that one starts with and another ends with."""
    batches = words.texts.by_length(_SHORTEST_SEAM)
    if not batches:
        return
    firsts, lasts = [], []
    for table in map(words.texts.table, batches):
        firsts.append(words.runs(table[:, :_SHORTEST_SEAM], _SHORTEST_SEAM))
        lasts.append(words.runs(table[:, -_SHORTEST_SEAM:], _SHORTEST_SEAM))
    starts, ends = Sieve(firsts), Sieve(lasts)

    def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = words.texts.table(texts)
        longest = words_to_overlap(table.shape[1])  # `passages` finds longer seams
        found = []
        # A text's start can be a seam only if it ends as some text does, and the other way round.
        for is_start, part, step, sieve in (
            (True, table[:, :longest], 1, ends),
            (False, table[:, -longest:], -1, starts),
        ):
            runs = words.runs(part, _SHORTEST_SEAM)[:, ::step]
            rarity = words.rarities.take(part[:, ::step]).cumsum(axis=1)[:, _SHORTEST_SEAM - 1 :]
            kept = np.flatnonzero(sieve.passes(runs) & (rarity > words.rare_enough))
            keys = runs.cumsum(axis=1).take(kept)
            found.append((keys, 2 * texts[kept // runs.shape[1]] + is_start))
        all_keys, holders = map(np.concatenate, zip(*found, strict=True))
        return all_keys, holders

    found = holders_of(keys_of, batches, 2 * len(words.texts.ids))
    for holders, is_start in _unmarked(found, words):
        starters = np.add.reduceat(is_start, holders.starts, dtype=np.int32)
        yield Evidence.mutual(holders.where((starters > 0) & (starters < holders.sizes)))


def _unmarked(found: Iterable[Holders], words: Vocabulary) -> Iterator[tuple[Holders, np.ndarray]]:
    """The keys that texts share, from holders that are twice a text's number plus a mark."""
    for holders in found:
        texts = holders.texts // 2
        is_shared = texts[holders.starts] != texts[holders.starts + holders.sizes - 1]
        kept = holders.where(is_shared & (holders.sizes <= words.most_holders))
        yield Holders(kept.texts // 2, kept.sizes), kept.texts % 2 == 1
