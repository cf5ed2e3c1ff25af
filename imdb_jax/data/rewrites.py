"""Pairs of texts of which one may be the other with many words changed, as augmentation makes.

Each text has a sketch: up to 24 of its words, drawn in one order for all texts, which favours rare
words. Any two of the first eight are a key, and texts with the same key are compared.
One is a rewrite of the other if their sketches share a third of the lighter one's rarity.
"""

from collections.abc import Iterator

import numpy as np

from imdb_jax.data.array_ops import is_new
from imdb_jax.data.batches import BATCH_ITEMS, in_parallel
from imdb_jax.data.hashing import scramble
from imdb_jax.data.sharing import Evidence, Holders, holders_of
from imdb_jax.data.words import Vocabulary

_SKETCH, _LEADING = 24, 8  # words
_NEIGHBOURS = 2  # of the texts with a key, each is compared with the next so many
_SMALL_DATA = 20_000  # texts
_SHARED = 1 / 3  # of the rarity


def rewrites(words: Vocabulary) -> Iterator[Evidence]:
    """In batches, the two texts of each pair."""
    order = _draw_order(words)
    sketches = _sketches(words, order)
    rarities = np.append(words.rarities[order], 0)  # the last is for no word
    totals = sum((rarities[column] for column in sketches.T), np.zeros(len(sketches)))
    # Any of a text's words will do here, and texts on one subject share some.
    rare_enough = 2 * words.rare_enough

    def confirmed(pairs: np.ndarray) -> Evidence:
        merged = np.sort(sketches.take(pairs, axis=0).reshape(len(pairs), -1)).ravel()
        repeats = np.flatnonzero(~is_new(merged) & (merged < len(order)))
        shared = np.bincount(repeats // (2 * _SKETCH), rarities[merged[repeats]], len(pairs))
        lighter = np.minimum(*totals[pairs.T])
        kept = pairs[(shared >= _SHARED * lighter) & (shared > rare_enough)]
        return Evidence.mutual(Holders(kept.ravel(), np.full(len(kept), 2, np.int32)))

    pairs, step = _candidates(sketches, rarities), BATCH_ITEMS // _SKETCH
    return in_parallel(confirmed, [pairs[at : at + step] for at in range(0, len(pairs), step)])


def _draw_order(words: Vocabulary) -> np.ndarray:
    """The words that can be shared and say something, shuffled with the rare ones nearer the top.

    Taking just the rarest would take the very words that a rewrite has put in.
    """
    usable = np.flatnonzero((words.texts.counts > 1) & (words.rarities > 0))
    return usable[np.argsort(words.hashes[usable] / words.rarities[usable] ** 3)]


def _sketches(words: Vocabulary, order: np.ndarray) -> np.ndarray:
    """[texts, `_SKETCH`]: ascending places in `order`, filled up with `len(order)`."""
    places = np.full(len(words.hashes), len(order), np.int32)
    places[order] = np.arange(len(order))
    sketches = np.full((len(words.texts), _SKETCH), len(order), np.int32)

    def fill(texts: np.ndarray) -> None:
        table = np.sort(places[words.texts.table(texts)])
        table[:, 1:][table[:, 1:] == table[:, :-1]] = len(order)  # a word counts once
        sketches[texts, : table.shape[1]] = np.sort(table)[:, :_SKETCH]

    list(in_parallel(fill, words.texts.by_length(2)))
    return sketches


def _candidates(sketches: np.ndarray, rarities: np.ndarray) -> np.ndarray:
    """[pairs, 2]: the texts to compare."""
    count, (first, second) = len(sketches), np.triu_indices(_LEADING, 1)
    # A key that chance gives to several texts mostly wastes time, which only small data can spare.
    rare_enough = np.log(count / max(_SMALL_DATA / count, 1))

    def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        leading = sketches[texts, :_LEADING]
        rarity = rarities[leading]
        is_rare = rarity[:, first] + rarity[:, second] > rare_enough
        row, pair = np.nonzero(is_rare)
        keys = leading[row, first[pair]].astype(np.uint64) * np.uint64(len(rarities))
        return scramble(keys + leading[row, second[pair]].astype(np.uint64)), texts[row]

    batches = np.array_split(np.arange(count), count * _LEADING // BATCH_ITEMS + 1)
    found = [np.zeros(0, np.int64)]
    for holders in holders_of(keys_of, batches, count * len(first)):
        for step in range(1, _NEIGHBOURS + 1):
            one, other = holders.pairs(step)
            found.append(one.astype(np.int64) * count + other)
    pairs = np.concatenate(found)
    pairs.sort()
    return np.stack(np.divmod(pairs[is_new(pairs)], count), axis=1).astype(np.int32)
