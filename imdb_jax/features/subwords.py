"""The runs of characters within words."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from imdb_jax.features.sparse_rows import starts_of
from imdb_jax.features.tokenizers import WORD_END
from imdb_jax.features.tokens import Tokens

SIZES = (3, 4, 5)
_LONGEST = 40  # characters of a marked word that count


def of(words: Sequence[str]) -> tuple[Iterator[str], np.ndarray]:
    """The subwords of one word after another, and where each word's start.

    >>> list(of(["yes"])[0])
    ['▁ye', 'yes', 'es▁', '▁yes', 'yes▁', '▁yes▁']
    """
    marked = [(WORD_END + word + WORD_END)[:_LONGEST] for word in words]
    runs = (w[i : i + n] for w in marked for n in SIZES for i in range(len(w) - n + 1))
    lengths = np.fromiter(map(len, marked), np.int64, len(marked))
    return runs, starts_of(np.maximum(lengths[:, None] - SIZES + 1, 0).sum(axis=1))


def are_wanted(limit: int, tokens: Tokens, training: np.ndarray) -> bool:
    """Whether the `training` texts have fewer tokens than the limit. Other texts have no say.

    Texts full of ids have few tokens but millions of subwords, so the limit also holds for the
    characters of the distinct words.
    """
    if tokens.lengths[training].sum() >= limit:
        return False
    is_used = np.bincount(tokens.take(training).ids, minlength=len(tokens.words)) > 0
    return sum(map(len, itertools.compress(tokens.words, is_used.tolist()))) < limit


def added(tokens: Tokens) -> Tokens:
    """The same tokens, with the subwords of each word."""
    runs, starts = of(tokens.words)
    numbers: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    ids = np.fromiter(map(numbers.__getitem__, runs), np.int32)
    return dataclasses.replace(tokens, subwords=Tokens(list(numbers), ids, starts))
