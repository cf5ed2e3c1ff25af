"""Keeps the tokens of the last data set in memory, since its folds and its refit share them.

Tokens hold no statistics, so nothing passes from held-out rows to a model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from imdb_jax import machine
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.examples import Examples
from imdb_jax.features import subwords
from imdb_jax.features.tokenizers import tokenize
from imdb_jax.features.tokens import Tokens

_TOKENIZING = ("tokenizer", "punctuation", "strip_html", "html_tags", "fold_dotless_i")


@dataclass(frozen=True, eq=False)
class _Corpus:
    settings: tuple
    tokens: Tokens
    hashes: np.ndarray  # of its texts, ascending
    rows: np.ndarray  # where in `tokens` each of those is

    @cached_property
    def with_subwords(self) -> Tokens:
        return subwords.added(self.tokens)

    def rows_of(self, part: Examples) -> np.ndarray:
        return self.rows[np.searchsorted(self.hashes, part.hashes)]


_last: list[_Corpus] = []  # one at most


def of(parts: Sequence[Examples], config: FeatureConfig, deciding: int) -> Iterator[Tokens]:
    """Each part's tokens. Tokenizes only if the parts do not make up the last data set.

    The first `deciding` rows of the first part decide whether there are subwords.
    """
    settings = tuple(getattr(config, name) for name in _TOKENIZING)
    hashes = np.concatenate([part.hashes for part in parts])
    rows = np.argsort(hashes).astype(np.int32)
    hashes = hashes[rows]
    same = (c for c in _last if c.settings == settings and np.array_equal(c.hashes, hashes))
    if not (corpus := next(same, None)):
        forget()
        tokens = tokenize([text for part in parts for text in part.texts], config)
        _last.append(corpus := _Corpus(settings, tokens, hashes, rows))
        machine.return_free_memory()
    training = corpus.rows_of(parts[0])[:deciding]
    wanted = subwords.are_wanted(config.subwords_below, corpus.tokens, training)
    tokens = corpus.with_subwords if wanted else corpus.tokens
    for part in parts:
        yield tokens.take(corpus.rows_of(part))


def forget() -> None:
    """For when nothing more will be fitted to this data."""
    _last.clear()
    pa.default_memory_pool().release_unused()  # from reading the file
    machine.return_free_memory()
