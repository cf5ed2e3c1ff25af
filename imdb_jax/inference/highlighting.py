"""Spreads terms' contributions over the words of the text as it was written."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from imdb_jax.features.bag import BagOfTerms
from imdb_jax.features.markup import strip_html
from imdb_jax.features.tokenizers import tokenize

Span = tuple[str, float]  # a stretch of the text, and its share of the change in logit

# Every tokenizer cuts at these blanks, so the chunks' tokens are the text's tokens.
_CHUNK = re.compile(r"[^ \t\n]+[ \t\n]*|[ \t\n]+")


def highlight(
    bag: BagOfTerms | None, text: str, columns: np.ndarray, parts: np.ndarray
) -> list[Span]:
    """Each column's part is shared equally among its occurrences, and an n-gram's tokens."""
    if bag is None:
        return [(text, 0.0)]
    config = bag.config
    chunks = _CHUNK.findall(strip_html(text, config.html_tags) if config.strip_html else text)
    tokens = tokenize(chunks, dataclasses.replace(config, strip_html=False))
    as_one_text = dataclasses.replace(tokens, starts=np.array([0, len(tokens.ids)]))
    weights = np.zeros(len(tokens.ids))
    for size, positions, found in bag.vocabulary.occurrences(as_one_text):
        shares = shared_out(found, columns, parts) / size
        for offset in range(size):
            np.add.at(weights, positions + offset, shares)
    spans: list[Span] = []
    limits = itertools.pairwise(tokens.starts.tolist())
    for chunk, words, (first, last) in zip(chunks, tokens.as_lists(), limits, strict=True):
        spans += _locate(chunk, words, weights[first:last].tolist())
    return [span for span in spans if span != ("", 0)]


def shared_out(found: np.ndarray, columns: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """For each occurrence of a column in `found`, an equal share of that column's part."""
    part_of_column = dict(zip(columns.tolist(), parts.tolist(), strict=True))
    distinct, places, counts = np.unique(found, return_inverse=True, return_counts=True)
    return (np.array([part_of_column.get(c, 0.0) for c in distinct.tolist()]) / counts)[places]


def _locate(chunk: str, words: Sequence[str], weights: Sequence[float]) -> Iterator[Span]:
    """From a token that is spelled differently in the text on, the rest is one span."""
    lowered = chunk.lower() if len(chunk.lower()) == len(chunk) else ""
    done = 0
    for index, word in enumerate(words):
        start = lowered.find(word, done)
        if start < 0:
            yield chunk[done:], sum(weights[index:])
            return
        yield chunk[done:start], 0.0
        done = start + len(word)
        yield chunk[start:done], weights[index]
    yield chunk[done:], 0.0
