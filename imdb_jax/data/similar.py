"""Texts on the same subject, known by their rare words, such as the names in a film."""

from collections.abc import Sequence

import numpy as np

from imdb_jax.data.array_ops import ranges
from imdb_jax.data.batches import spans
from imdb_jax.data.near_copies import Links
from imdb_jax.data.sharing import holders_of
from imdb_jax.data.words import Words

_RARE = 50  # the most texts that a rare word occurs in


def rare_words(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Where the words of only a few texts occur: a word's number and a text's, for each place."""
    words = Words.of(texts)

    def keys_of(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return words.table(batch).astype(np.uint64) << 32, batch[:, None]

    found = holders_of(keys_of, words.by_length(1), len(words.ids))
    rare = [batch.where((batch.sizes > 1) & (batch.sizes <= _RARE)) for batch in found]
    sizes = np.concatenate([np.zeros(0, int), *(batch.sizes for batch in rare)])
    holders = np.concatenate([np.zeros(0, int), *(batch.texts for batch in rare)])
    return np.arange(len(sizes)).repeat(sizes), holders


def nearest(word: np.ndarray, group: np.ndarray) -> Links:
    """Links each group to the one whose words are most like its own, by the cosine of TF-IDF."""
    count = int(group.max(initial=0)) + 1
    # A sparse matrix of words by groups, whose cells are sorted by word.
    rarity = np.log1p(count / np.bincount(word))
    cells, repeats = np.unique(word * count + group, return_counts=True)
    word, group = np.divmod(cells, count)
    weights = repeats * rarity[word]
    weights /= np.sqrt(np.bincount(group, weights**2))[group]
    cells_of_word = np.bincount(word)
    first_of_word = cells_of_word.cumsum() - cells_of_word

    # Its product with itself, some groups at a time: each cell meets every cell of its word.
    by_group = np.argsort(group, kind="stable")
    starts = np.append(0, np.bincount(group, minlength=count).cumsum())
    nearest = np.arange(count)
    for first, stop in spans(starts, scale=0.5):
        own = by_group[starts[first] : starts[stop]]
        sizes = cells_of_word[word[own]]
        own, met = own.repeat(sizes), ranges(first_of_word[word[own]], sizes)
        pairs, pair = np.unique(group[own] * count + group[met], return_inverse=True)
        cosines = np.bincount(pair, np.where(own == met, 0, weights[own] * weights[met]))
        one, other = np.divmod(pairs, count)
        best = np.zeros(count)
        np.maximum.at(best, one, cosines)
        is_best = cosines == best[one]
        nearest[one[is_best]] = other[is_best]
    return np.arange(count), nearest
