"""Chooses the vocabulary: the most frequent terms of the training texts, or a file's."""

import collections
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.errors import UserError
from imdb_jax.features.batches import in_parallel
from imdb_jax.features.sparse import run_starts
from imdb_jax.features.tokenizers import WORD_END, Tokens, tokenize
from imdb_jax.features.vocabulary import ABSENT, RESERVED, Vocabulary, ngram_keys

_SPECIAL_LINES = ("", "[UNK]", "[PAD]")  # as Keras writes them


def learn_vocabulary(batches: Sequence[Tokens], config: FeatureConfig) -> Vocabulary:
    """Ranks terms by count. Equally frequent words go in descending order, as in Keras."""
    room = _room(config)
    words, ids_of_pieces = _number_words(batches)
    counts, documents = np.zeros(len(words), np.int64), np.zeros(len(words), np.int64)
    for tokens, ids in zip(batches, ids_of_pieces, strict=True):
        np.add.at(counts, ids, np.bincount(tokens.ids, minlength=len(ids)))
        if config.min_documents > 1:
            np.add.at(documents, _once_per_text(ids.take(tokens.ids), tokens.text_of_token), 1)
    common = np.flatnonzero(
        documents >= config.min_documents if config.min_documents > 1 else counts
    )
    ranked = _most_frequent(words, counts, common, room)
    if not len(ranked):
        raise UserError(
            f"No word occurs in {config.min_documents} or more training texts. "
            "Check the text column and features.min_documents."
        )
    terms = np.full((len(ranked), config.ngrams), ABSENT, np.int32)
    terms[:, 0] = np.arange(len(ranked))
    if config.ngrams > 1:
        # An n-gram is no more frequent than its words, so only the kept words can form one.
        rank = np.full(len(words), ABSENT, np.int32)
        rank[ranked] = terms[:, 0]
        corpus = _join(batches, [rank[ids] for ids in ids_of_pieces])
        sizes = range(2, config.ngrams + 1)
        found = [(terms, counts[ranked]), *in_parallel(lambda n: _ngrams(corpus, n, config), sizes)]
        terms, counts = map(np.concatenate, zip(*found, strict=True))
        terms = terms[np.argsort(-counts, kind="stable")[:room]]
    kept_words = [words[i] for i in ranked[: terms.max() + 1].tolist()]
    return Vocabulary(RESERVED.get(config.tokenizer, ()), kept_words, terms)


def read_vocabulary(config: FeatureConfig) -> Vocabulary:
    """Each line is tokenized as the texts are, so `Great` finds `great`."""
    path = Path(config.vocabulary_file)
    lines = [line.strip() for line in vocabulary_text(config).splitlines()]
    lines = [line for line in lines if line not in _SPECIAL_LINES]
    terms = tokenize(lines, config).as_lists()
    if config.tokenizer == "characters":
        terms = [t if s.endswith(WORD_END) else t[:-1] for s, t in zip(lines, terms, strict=True)]
        terms = [t[:-1] if t[-2:] == [WORD_END] * 2 else t for t in terms]
    for line, term in zip(lines, terms, strict=True):
        if len(term) > config.ngrams:
            raise UserError(
                f"{line!r} in {path} is {len(term)} tokens, but features.ngrams is "
                f"{config.ngrams}. Raise that, or give one term on each line."
            )
    distinct = list(dict.fromkeys(tuple(term) for term in terms if term))
    if not 0 < len(distinct) <= _room(config):
        raise UserError(
            f"{path} has {len(distinct):,} terms. It needs from 1 to {_room(config):,}, "
            "the number that features.vocab_size has room for."
        )
    ids: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    padded = [[ids[w] for w in term] + [ABSENT] * (config.ngrams - len(term)) for term in distinct]
    return Vocabulary(RESERVED.get(config.tokenizer, ()), list(ids), np.array(padded, np.int32))


def vocabulary_text(config: FeatureConfig) -> str:
    try:
        return Path(config.vocabulary_file).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {config.vocabulary_file}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UserError(f"{config.vocabulary_file} is not UTF-8. Save it as UTF-8.") from error


def _room(config: FeatureConfig) -> int:
    reserved = len(RESERVED.get(config.tokenizer, ()))
    if config.vocab_size <= reserved:
        raise UserError(f"features.vocab_size must exceed the tokenizer's {reserved} reserved ids.")
    return config.vocab_size - reserved


def _number_words(batches: Sequence[Tokens]) -> tuple[list[str], list[np.ndarray]]:
    """The distinct words, and for each batch where its own words stand among them."""
    numbers: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    ids = [np.fromiter(map(numbers.__getitem__, tokens.words), np.int32) for tokens in batches]
    return list(numbers), ids


def _most_frequent(
    words: list[str], counts: np.ndarray, among: np.ndarray, room: int
) -> np.ndarray:
    if len(among) > room:
        among = among[counts[among] >= np.partition(counts[among], -room)[-room]]
    descending = np.array(sorted(among.tolist(), key=words.__getitem__, reverse=True), np.int64)
    return descending[np.argsort(-counts[descending], kind="stable")[:room]]


def _once_per_text(items: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Each item, repeated once for every text that it occurs in."""
    pairs = items.astype(np.int64) << 32 | texts
    pairs.sort()
    return pairs[run_starts(pairs)] >> 32


def _join(batches: Sequence[Tokens], new_ids: Sequence[np.ndarray]) -> Tokens:
    ids = np.concatenate([new.take(old.ids) for old, new in zip(batches, new_ids, strict=True)])
    lengths = np.concatenate([[0], *(np.diff(tokens.starts) for tokens in batches)])
    return Tokens([], ids, np.cumsum(lengths))


def _ngrams(corpus: Tokens, size: int, config: FeatureConfig) -> tuple[np.ndarray, np.ndarray]:
    """The n-grams of one size that occur in enough texts, and their counts."""
    positions, keys = ngram_keys(corpus.ids, corpus.starts, size)
    order = np.argsort(keys)
    counts = np.diff(run_starts(keys.take(order)), append=len(keys))
    # Most n-grams occur once, and dropping those first halves the work below.
    frequent = counts >= config.min_documents
    positions, counts = positions.take(order[np.repeat(frequent, counts)]), counts[frequent]
    firsts = np.cumsum(counts) - counts
    del keys, order
    if config.min_documents > 1:
        ngrams = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        documents = np.bincount(_once_per_text(ngrams, corpus.text_of_token.take(positions)))
        common = documents >= config.min_documents
        firsts, counts = firsts[common], counts[common]
    terms = np.full((len(firsts), config.ngrams), ABSENT, np.int32)
    terms[:, :size] = corpus.ids[np.add.outer(positions[firsts], np.arange(size))]
    return terms, counts
