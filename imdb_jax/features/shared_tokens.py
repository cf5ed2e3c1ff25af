"""Keeps the tokens of the last data set in memory, since its folds and its refit share them.

Tokens hold no statistics, so nothing passes from held-out rows to a model.
"""

from collections.abc import Sequence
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

    def of(self, examples: Examples) -> Tokens | None:
        places = np.searchsorted(self.hashes[:-1], examples.hashes)
        has_all = np.array_equal(self.hashes[places], examples.hashes)
        return self.tokens.take(self.rows[places]) if has_all else None


_last: list[_Corpus] = []  # one at most


def prepare(parts: Sequence[Examples], config: FeatureConfig) -> Tokens:
    """Tokenizes all parts, unless they make up the last data set. Returns the first's tokens."""
    hashes = np.concatenate([part.hashes for part in parts])
    rows = np.argsort(hashes)
    corpus = _matching(config)
    if not (corpus and np.array_equal(corpus.hashes, hashes[rows])):
        corpus = None
        forget()
        tokens = training_tokens([text for part in parts for text in part.texts], config)
        corpus = _Corpus(_settings(config), tokens, hashes[rows], rows.astype(np.int32))
        _last[:] = [corpus]
        machine.return_free_memory()
    first = corpus.of(parts[0])
    assert first is not None
    return first


def find(examples: Examples, config: FeatureConfig) -> Tokens | None:
    """The examples' tokens, if the last data set has all their texts."""
    corpus = _matching(config)
    return corpus.of(examples) if corpus else None


def forget() -> None:
    """For when nothing more will be fitted to this data."""
    _last.clear()
    pa.default_memory_pool().release_unused()  # from reading the file
    machine.return_free_memory()


def _matching(config: FeatureConfig) -> _Corpus | None:
    return next((corpus for corpus in _last if corpus.settings == _settings(config)), None)


def _settings(config: FeatureConfig) -> tuple:
    return tuple(getattr(config, name) for name in _TOKENIZING)
