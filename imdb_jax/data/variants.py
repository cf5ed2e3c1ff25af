"""Texts whose eight rarest words are the same, once up to two are dropped from each.

Half of the words must remain, and these must be too rare to meet by chance.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from imdb_jax.data.sharing import Evidence, holders_of
from imdb_jax.data.words import Vocabulary

_RAREST, _MOST_DROPPED = 8, 2  # words


def variants(words: Vocabulary) -> Iterator[Evidence]:
    """A key for each way to drop words from a text's rarest: the sum of the others' hashes."""

    def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rarest = np.sort(words.texts.table(texts))[:, :_RAREST]
        keys, rarities = _kept_sums(words.hashes[rarest]), _kept_sums(words.rarities[rarest])
        is_rare = rarities > words.rare_enough
        return keys[is_rare], np.broadcast_to(texts, keys.shape)[is_rare]

    room = math.comb(_RAREST, _MOST_DROPPED) * len(words.texts)
    return map(Evidence.mutual, holders_of(keys_of, words.texts.by_length(2), room))


def _kept_sums(values: np.ndarray) -> np.ndarray:
    """From [texts, words] to [ways to drop words, texts]: the sum of the rest."""
    columns, length = np.ascontiguousarray(values.T), values.shape[1]
    most_dropped = min(_MOST_DROPPED, length // 2)
    # Texts that have seven words in common have six in common too, so six are enough.
    fewest_dropped = max(length - (_RAREST - _MOST_DROPPED), 0)
    total = columns.sum(axis=0)
    return np.array(
        [
            total - sum(dropped)
            for count in range(fewest_dropped, most_dropped + 1)
            for dropped in itertools.combinations(columns, count)
        ]
    )
