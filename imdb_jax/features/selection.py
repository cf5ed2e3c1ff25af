"""Chooses the vocabulary: the most frequent terms of the training texts, or a file's."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.array_ops import run_starts
from imdb_jax.data.batches import Buffer, in_parallel
from imdb_jax.errors import UserError
from imdb_jax.features.key_table import ABSENT, KeyTable
from imdb_jax.features.tokenizers import WORD_END, tokenize
from imdb_jax.features.tokens import Tokens
from imdb_jax.features.vocabulary import RESERVED, Vocabulary, count_ids, following, term_keys

_SPECIAL_LINES = ("", "[UNK]", "[PAD]")  # as Keras writes them
_MOST_SUBWORDS = 0.5  # of the room


def learn_vocabulary(tokens: Tokens, config: FeatureConfig) -> Vocabulary:
    """Ranks terms by count, then by size. Equal words go in descending order, as in Keras."""
    room, least, batches = _room(config), config.min_documents, tokens.batches()
    subwords = []
    if tokens.subwords:
        spelled = [batch.expanded(tokens.subwords) for batch in batches]
        ranked, _ = _rank_words(spelled, least, int(room * _MOST_SUBWORDS))
        subwords = [tokens.subwords.words[i] for i in ranked.tolist()]
        room -= len(subwords)
    ranked, counts = _rank_words(batches, least, room)
    if not len(ranked):
        raise UserError(
            f"No word occurs in {least} or more training texts. "
            "Check the text column and features.min_documents."
        )
    terms = np.full((len(ranked), config.ngrams), ABSENT, np.int32)
    terms[:, 0] = np.arange(len(ranked))
    if config.ngrams > 1:
        rank = np.full(len(tokens.words), ABSENT, np.int32)
        rank[ranked] = terms[:, 0]
        longer = _ngrams([batch.renumbered(rank) for batch in batches], terms, least, room)
        terms, counts = map(np.concatenate, zip((terms, counts), *longer, strict=True))
        terms = terms.take(_highest(counts, room), axis=0)
    words = [tokens.words[i] for i in ranked[: terms.max() + 1].tolist()]
    return Vocabulary(RESERVED.get(config.tokenizer, ()), words, terms, subwords)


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


def _rank_words(batches: Sequence[Tokens], least: int, room: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the most frequent words, in order, and their counts."""
    words = batches[0].words
    counts = np.zeros(len(words), np.int64)
    for batch in batches:
        np.add.at(counts, batch.ids, 1)
    among = _contenders(counts, _spread(batches, len(words)) if least > 1 else counts, least, room)
    descending = np.array(sorted(among.tolist(), key=words.__getitem__, reverse=True), np.int64)
    ranked = descending[_highest(counts[descending], room)]
    return ranked, counts[ranked]


def _ngrams(
    batches: list[Tokens], terms: np.ndarray, least: int, room: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each n from 2, the n-grams that may make the vocabulary, and their counts.

    An n-gram is a pair of shorter terms that overlap, and is no more frequent than either. So each
    round looks only at the pairs of the last round's terms, which the ids in `batches` number.
    """
    for size in range(2, terms.shape[1] + 1):
        pairs, counts = _count_pairs(batches, least)
        if least > 1:
            batches = _number_pairs(batches, pairs)
        kept = _contenders(
            counts, _spread(batches, len(pairs)) if least > 1 else counts, least, room
        )
        left, right = np.divmod(pairs.take(kept).view(np.int64), 2**32)
        terms, last_words = terms.take(left, axis=0), terms[:, size - 2].take(right)
        terms[:, size - 1] = last_words
        order = np.argsort(term_keys(terms))  # settles ties, whatever the order of the rows
        yield terms.take(order, axis=0), counts.take(kept.take(order))
        if size < terms.shape[1]:
            place = np.full(len(pairs) + 1, ABSENT, np.int32)
            place[kept] = np.arange(len(kept))
            numbered = batches if least > 1 else _number_pairs(batches, pairs)
            batches = [batch.renumbered(place) for batch in numbered]


def _pairs(batch: Tokens) -> np.ndarray:
    """Each id and the next, as the halves of one number. It is negative if either is ABSENT."""
    return batch.ids.astype(np.int64) << 32 | following(batch.ids, batch.starts, ABSENT)


def _count_pairs(batches: Sequence[Tokens], least: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that occur at least `least` times, and how often."""
    buffer = Buffer(sum(len(batch.ids) for batch in batches), np.int64)
    for own in in_parallel(_pairs, batches):
        buffer.extend(own[own >= 0])
    pairs = buffer.array
    pairs.sort()
    firsts = run_starts(pairs)
    counts = np.diff(firsts, append=len(pairs))
    frequent = np.flatnonzero(counts >= least)
    return pairs.take(firsts.take(frequent)).view(np.uint64), counts.take(frequent)


def _number_pairs(batches: Sequence[Tokens], pairs: np.ndarray) -> list[Tokens]:
    table = KeyTable(pairs, np.arange(len(pairs)))
    found = in_parallel(lambda batch: table.get(_pairs(batch).view(np.uint64)), batches)
    return [Tokens([], ids, batch.starts) for ids, batch in zip(found, batches, strict=True)]


def _spread(batches: Sequence[Tokens], width: int) -> np.ndarray:
    """In how many texts each id occurs."""
    documents = np.zeros(width, np.int32)
    for rows in in_parallel(lambda batch: count_ids([batch], width), batches):
        np.add.at(documents, rows.columns, np.int32(1))
    return documents


def _contenders(counts: np.ndarray, documents: np.ndarray, least: int, room: int) -> np.ndarray:
    """The `room` most frequent of those in `least` texts or more, and any that tie with them."""
    among = np.flatnonzero(documents >= least)
    if len(among) > room:
        among = among[counts[among] >= np.sort(counts[among])[-room]]
    return among


def _highest(counts: np.ndarray, room: int) -> np.ndarray:
    """Like a stable argsort from the top, and several times as fast."""
    return np.sort(-counts << 32 | np.arange(len(counts)))[:room] & 2**32 - 1
