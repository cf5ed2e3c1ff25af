"""Which texts nearly copy others. A text does so in one of three ways:

- As a **variant**: its eight rarest words are those of another text, once up to two are dropped
  from each. Half of them must remain.
- As a **piece**: it has fewer than eight words, and another text has them all in a row.
- By **overlap**: other texts have a third of its passages, which are its runs of eight words.

Common wording shows nothing. The words of a variant or a piece must be too rare to meet by chance,
and a passage that a tenth of the texts have is boilerplate, which does not count. A text with
boilerplate must share more than eight passages, as one word filled into a template makes eight.

Each way comes down to texts that have the same key, so no pairs are compared and nothing is
sampled. `tests/data/definition.py` says the same in plain loops.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from imdb_jax import machine
from imdb_jax.data.arrays import is_among
from imdb_jax.data.hashing import scramble
from imdb_jax.data.sharing import Holders, holders_of
from imdb_jax.data.words import Words

Links = tuple[np.ndarray, np.ndarray]  # the two ends of each link

CHANCE = 0.1  # words are too rare to meet if chance would put them together in fewer texts
_RAREST = 8  # words
_MOST_KEYS = 28  # the ways to drop two of them
_PASSAGE = 8  # words
_OVERLAP = 1 / 3
_BOILERPLATE = 0.1  # of the texts
_FEW_TEXTS = 24  # what no more have is not boilerplate, however small the data
_LINKED_PASSAGES = 32  # of a long text, about so many are enough to tie it to its group
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class NearCopies:
    """What some different texts have in common."""

    def __init__(self, texts: Sequence[str], chance: float = CHANCE) -> None:
        words = _Vocabulary(Words.of(texts), chance)
        machine.return_free_memory()
        self._lengths = words.texts.lengths
        self._variants = _shared(_variant_keys(words))
        self._pieces = {n: _shared(_piece_keys(words, n)) for n in range(2, _PASSAGE)}

        self._passages: list[Holders] = []
        self._passage_counts = np.zeros(len(texts), np.int64)
        has_boilerplate = np.zeros(len(texts), bool)
        for holders in _passage_keys(words):
            is_boilerplate = holders.sizes > max(_BOILERPLATE * len(texts), _FEW_TEXTS)
            if is_boilerplate.any():
                has_boilerplate[holders.where(is_boilerplate).texts] = True
                holders = holders.where(~is_boilerplate)
            np.add.at(self._passage_counts, holders.texts, 1)
            self._passages += _shared([holders])
        fewest = np.where(has_boilerplate, _PASSAGE + 1, 1)
        self._passages_needed = np.maximum(_OVERLAP * self._passage_counts, fewest)

    def of(self, is_source: np.ndarray) -> np.ndarray:
        """Marks the marked texts, and those that nearly copy them."""
        is_near = is_source.copy()
        for holders in self._variants:
            is_near[holders.texts[holders.highest(is_source)]] = True
        for length, batches in self._pieces.items():
            for holders in batches:
                found = holders.texts[holders.highest(is_source)]
                is_near[found[self._lengths[found] == length]] = True
        return is_near | self._overlaps(is_source)

    def links(self) -> Iterator[Links]:
        """In batches, each near-copy and the longest text that has the same key."""
        by_length = np.argsort(self._lengths, kind="stable").astype(np.int32)
        rank = np.argsort(by_length).astype(np.int32)

        def link(holders: Holders, is_copy: np.ndarray) -> Links:
            return holders.texts[is_copy], by_length[holders.highest(rank)[is_copy]]

        for holders in self._variants:
            yield link(holders, np.ones(len(holders.texts), bool))
        for length, batches in self._pieces.items():
            for holders in batches:
                yield link(holders, self._lengths[holders.texts] == length)
        overlaps = self._overlaps(np.ones(len(rank), bool))
        steps = (self._passage_counts // _LINKED_PASSAGES + 1).astype(np.int32)
        for holders in self._passages:
            key = np.arange(len(holders.sizes), dtype=np.int32).repeat(holders.sizes)
            yield link(holders, overlaps[holders.texts] & (key % steps[holders.texts] == 0))

    def _overlaps(self, is_source: np.ndarray) -> np.ndarray:
        found = np.zeros(len(is_source), np.int64)
        for holders in self._passages:
            np.add.at(found, holders.texts[holders.highest(is_source)], 1)
        return found >= self._passages_needed


class _Vocabulary:
    """A hash and a rarity for each word.

    If texts drew their words at random, a word would be in `exp(-rarity)` of them. So the rarities
    of several words add up, and at `rare_enough` only `chance` texts would have them all.
    """

    def __init__(self, texts: Words, chance: float) -> None:
        self.texts = texts
        self.hashes = scramble(np.arange(len(texts.counts), dtype=np.uint64), seed=1)
        self.rarities = np.maximum(np.log(len(texts) / texts.counts), 0)
        self.rare_enough = np.log(len(texts) / chance)


def _variant_keys(words: _Vocabulary) -> Iterator[Holders]:
    """A key for each way to drop words from a text's rarest: the sum of the others' hashes."""

    def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rarest = np.sort(words.texts.table(texts))[:, :_RAREST]
        keys, rarities = _kept_sums(words.hashes[rarest]), _kept_sums(words.rarities[rarest])
        is_rare = rarities > words.rare_enough
        return keys[is_rare], np.broadcast_to(texts, keys.shape)[is_rare]

    return holders_of(keys_of, words.texts.by_length(2), _MOST_KEYS * len(words.texts))


def _kept_sums(values: np.ndarray) -> np.ndarray:
    """From [texts, words] to [ways to drop up to two words, texts]: the sum of the rest."""
    columns, length = np.ascontiguousarray(values.T), values.shape[1]
    most_dropped = min(2, length // 2)
    # Texts that have seven words in common have six in common too, so six are enough.
    fewest_dropped = max(length - (_RAREST - 2), 0)
    total = columns.sum(axis=0)
    return np.array(
        [
            total - sum(dropped)
            for count in range(fewest_dropped, most_dropped + 1)
            for dropped in itertools.combinations(columns, count)
        ]
    )


def _piece_keys(words: _Vocabulary, length: int) -> Iterator[Holders]:
    """A key for each run of so many words that is the whole of some text."""
    pieces = [np.zeros((0, length), np.int32)]
    pieces += map(words.texts.table, words.texts.by_length(length, length))
    table = np.concatenate(pieces)
    table = table[words.rarities[table].sum(axis=1) > words.rare_enough]
    # Looking up every run would be slow. This rules out nearly all, by some bits of their hashes.
    wanted, bits = _run_hashes(words.hashes[table], length).ravel(), len(table).bit_length() + 8
    may_be_wanted = np.zeros(2**bits, bool)
    may_be_wanted[wanted >> 64 - bits] = True

    def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys = _run_hashes(words.hashes[words.texts.table(texts)], length)
        rows, places = np.nonzero(may_be_wanted[keys >> 64 - bits])
        is_wanted = is_among(keys[rows, places], wanted)
        return keys[rows, places][is_wanted], texts[rows][is_wanted]

    wanted.sort()
    batches = words.texts.by_length(length) if len(table) else []
    return holders_of(keys_of, batches, len(words.texts.ids))


def _passage_keys(words: _Vocabulary) -> Iterator[Holders]:
    def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _run_hashes(words.hashes[words.texts.table(texts)], _PASSAGE), texts[:, None]

    return holders_of(keys_of, words.texts.by_length(_PASSAGE), len(words.texts.ids))


def _run_hashes(hashes: np.ndarray, length: int) -> np.ndarray:
    """From [texts, words] to [texts, runs of `length` words]."""
    count = hashes.shape[1] - length + 1
    runs = hashes[:, :count].copy()
    for place in range(1, length):
        runs *= _MULTIPLIER
        runs += hashes[:, place : place + count]
    return runs


def _shared(batches: Iterable[Holders]) -> list[Holders]:
    """Only the keys that several texts have."""
    return [holders.where(holders.sizes > 1) for holders in batches]
