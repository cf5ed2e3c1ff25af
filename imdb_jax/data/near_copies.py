"""Which texts nearly copy others. A text does so in one of three ways:

- As a **variant**: its eight rarest words are those of another text, once up to two are dropped
  from each. Half of them must remain.
- By a **piece**: it has under 8 words and another text has them all in a row. Or it has under 28,
  and another such text has its first or its last half.
- By **overlap**: other texts have a third of its passages, which are its runs of eight words.

Common wording shows nothing. The words of a variant or a piece must be too rare to meet by chance.
A piece or passage that a tenth of the texts have is boilerplate, and does not count. A text with
boilerplate must share more than eight passages, as one word filled into a template makes eight.

Each way comes down to texts that have the same key, so no pairs are compared and nothing is
sampled. `tests/data/definition.py` says the same in plain loops.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imdb_jax import machine
from imdb_jax.data.hashing import scramble
from imdb_jax.data.sharing import Holders, holders_of
from imdb_jax.data.words import Words

Links = tuple[np.ndarray, np.ndarray]  # the two ends of each link

CHANCE = 0.1  # words are too rare to meet if chance would put them together in fewer texts
_RAREST = 8  # words
_MOST_KEYS = 28  # the ways to drop two of them
_PASSAGE = 8  # words
_OVERLAP = 1 / 3
_LONGEST_HALVED = 27  # words. Half of a longer text has a third of its passages.
_BOILERPLATE = 0.1  # of the texts
_FEW_TEXTS = 24  # what no more have is not boilerplate, however small the data
_LINKED_PASSAGES = 32  # of a long text, about so many are enough to tie it to its group
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class _Evidence:
    """Keys of which one is enough to make a near-copy."""

    holders: Holders
    # For each of `holders.texts`, whether the key is its own. A text may only contain a piece.
    is_own: np.ndarray


class NearCopies:
    """What some different texts have in common."""

    def __init__(self, texts: Sequence[str], chance: float = CHANCE) -> None:
        words = _Vocabulary(Words.of(texts), chance)
        machine.return_free_memory()
        self._lengths = words.texts.lengths
        self._evidence = list(_variants(words))
        for length in range(2, _PASSAGE):
            self._evidence += _pieces(words, length, range(length, length + 1), np.inf)
        for half in range(_PASSAGE // 2, _LONGEST_HALVED // 2 + 1):
            self._evidence += _pieces(words, half, range(2 * half, 2 * half + 2), _LONGEST_HALVED)

        self._passages: list[Holders] = []
        self._passage_counts = np.zeros(len(texts), np.int64)
        has_boilerplate = np.zeros(len(texts), bool)
        for holders in _passages(words):
            is_boilerplate = holders.sizes > words.most_holders
            if is_boilerplate.any():
                has_boilerplate[holders.where(is_boilerplate).texts] = True
                holders = holders.where(~is_boilerplate)
            np.add.at(self._passage_counts, holders.texts, 1)
            self._passages.append(holders.where(holders.sizes > 1))
        fewest = np.where(has_boilerplate, _PASSAGE + 1, 1)
        self._passages_needed = np.maximum(_OVERLAP * self._passage_counts, fewest)

    def of(self, is_source: np.ndarray) -> np.ndarray:
        """Marks the marked texts, and those that nearly copy them."""
        is_near = is_source | self._overlaps(is_source)
        for each in self._evidence:
            is_near[each.holders.texts[each.is_own & each.holders.highest(is_source)]] = True
        return is_near

    def links(self) -> Iterator[Links]:
        """In batches, each near-copy and the longest text that has the same key."""
        by_length = np.argsort(self._lengths, kind="stable").astype(np.int32)
        rank = np.argsort(by_length).astype(np.int32)

        def link(holders: Holders, is_copy: np.ndarray) -> Links:
            return holders.texts[is_copy], by_length[holders.highest(rank)[is_copy]]

        for each in self._evidence:
            yield link(each.holders, each.is_own)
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
        self.most_holders = max(_BOILERPLATE * len(texts), _FEW_TEXTS)  # more make boilerplate

    def are_rare(self, table: np.ndarray) -> np.ndarray:
        """Marks the rows of word numbers that are too rare to meet by chance."""
        return self.rarities[table].sum(axis=1) > self.rare_enough


def _variants(words: _Vocabulary) -> Iterator[_Evidence]:
    """A key for each way to drop words from a text's rarest: the sum of the others' hashes."""

    def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rarest = np.sort(words.texts.table(texts))[:, :_RAREST]
        keys, rarities = _kept_sums(words.hashes[rarest]), _kept_sums(words.rarities[rarest])
        is_rare = rarities > words.rare_enough
        return keys[is_rare], np.broadcast_to(texts, keys.shape)[is_rare]

    for holders in holders_of(keys_of, words.texts.by_length(2), _MOST_KEYS * len(words.texts)):
        shared = holders.where(holders.sizes > 1)
        yield _Evidence(shared, np.ones(len(shared.texts), bool))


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


def _pieces(words: _Vocabulary, length: int, owners: range, longest: float) -> Iterator[_Evidence]:
    """The first and last `length` words of the texts whose lengths `owners` has.

    They are looked for in all texts of up to `longest` words.
    """
    batches = words.texts.by_length(owners[0], owners[-1])
    if not batches:
        return
    # Sorting every run would be slow. Some bits of a run's hash show if it may be a piece.
    bits = sum(map(len, batches)).bit_length() + 5
    may_be_piece, shift = np.zeros(2**bits, bool), 64 - bits

    for table in map(words.texts.table, batches):
        for end in (table[:, :length], table[:, -length:]):
            pieces = words.hashes[end[words.are_rare(end)]]
            may_be_piece[_run_hashes(pieces, length) >> shift] = True

    def keys_of(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = words.texts.table(texts)
        keys = _run_hashes(words.hashes[table], length)
        is_own = np.zeros(keys.shape, bool)
        if table.shape[1] in owners:
            for place, end in ((0, table[:, :length]), (-1, table[:, -length:])):
                is_own[:, place] = words.are_rare(end)
        is_kept = may_be_piece[keys >> shift]
        # A text is an odd holder of its own pieces, and an even one of others.
        return keys[is_kept], (2 * texts[:, None] + is_own)[is_kept]

    searched = words.texts.by_length(length, longest)
    for holders in holders_of(keys_of, searched, len(words.texts.ids)):
        shared = holders.where((holders.sizes > 1) & (holders.sizes <= words.most_holders))
        yield _Evidence(Holders(shared.texts // 2, shared.sizes), shared.texts % 2 == 1)


def _passages(words: _Vocabulary) -> Iterator[Holders]:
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
