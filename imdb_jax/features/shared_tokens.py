"""Keeps the tokens of the last data set in memory, since its folds and its refit share them.

Tokens hold no statistics, so nothing passes from held-out rows to a model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from imdb_jax import machine
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.examples import Examples
from imdb_jax.features.featurizer import training_tokens
from imdb_jax.features.tokens import Tokens

_TOKENIZING = ("tokenizer", "punctuation", "strip_html", "html_tags", "subwords_below")


@dataclass(frozen=True, eq=False)
class _Corpus:
    settings: tuple
    tokens: Tokens
    hashes: np.ndarray  # of its texts, ascending
    rows: np.ndarray  # where in `tokens` each of those is


_last: list[_Corpus] = []  # one at most


def of(parts: Sequence[Examples], config: FeatureConfig) -> Iterator[Tokens]:
    """Each part's tokens. Tokenizes only if the parts do not make up the last data set."""
    settings = tuple(getattr(config, name) for name in _TOKENIZING)
    hashes = np.concatenate([part.hashes for part in parts])
    rows = np.argsort(hashes).astype(np.int32)
    hashes = hashes[rows]
    same = (c for c in _last if c.settings == settings and np.array_equal(c.hashes, hashes))
    if not (corpus := next(same, None)):
        forget()
        tokens = training_tokens([text for part in parts for text in part.texts], config)
        _last.append(corpus := _Corpus(settings, tokens, hashes, rows))
        machine.return_free_memory()
    for part in parts:
        yield corpus.tokens.take(corpus.rows[np.searchsorted(corpus.hashes, part.hashes)])


def forget() -> None:
    """For when nothing more will be fitted to this data."""
    _last.clear()
    pa.default_memory_pool().release_unused()  # from reading the file
    machine.return_free_memory()
