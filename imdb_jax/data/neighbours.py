"""Finding, for each text, another that it nearly copies or resembles. Both take linear time."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from imdb_jax.data import hashing

Links = tuple[np.ndarray, np.ndarray]  # the two ends of each link

_MOST_RUNS = 4_000_000  # of more, a sample is compared, which bounds the memory
_RUN = 3  # words
_COPIED = 0.8  # the share of its runs that a near-copy has in common with its original
_RARE = 50  # the most texts that a rare word occurs in
_PART = 2**16  # keys that are worked on at a time


def near_copies(texts: Sequence[str], most_texts: int) -> Links:
    """Links each text to longer ones that hold most of its runs of three words.

    A run that is in more than `most_texts` texts is a stock phrase or part of a template, and does
    not count.
    """
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    longest_first = np.sort(-lengths << 32 | np.arange(len(texts))).astype(np.int32)
    numbers = np.empty_like(longest_first)
    numbers[longest_first] = np.arange(len(texts))
    runs = _Runs(texts, numbers, _RUN)

    # Each run of a text votes for the longest text that has it too.
    own, votes = np.zeros(len(texts), np.int32), []
    for _, text, longest in runs.rare(1, most_texts):
        np.add.at(own, text, np.int32(1))
        votes.append((text << runs.bits | longest)[text != longest])
    ballots = _sorted(votes)

    # The runner-up has what the winner lacks, as in a passage that overlaps one on each side.
    copies, originals, original = [], [], np.full(len(texts), -1, np.int32)
    for _ in range(2):
        original, has_one = _elect(ballots, runs.bits, original)
        shared = runs.shared_with(original, most_texts)
        one_word_differs = (own - shared <= _RUN * runs.share) & (shared > _RUN)
        is_sure = has_one & (shared >= (1 if runs.share == 1 else 3))
        is_copy = is_sure & ((shared >= _COPIED * own) | one_word_differs)
        copies.append(longest_first[is_copy])
        originals.append(longest_first[original[is_copy]])
    return np.concatenate(copies), np.concatenate(originals)


def _elect(ballots: np.ndarray, bits: int, barred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each text, the one with most of its votes that is not `barred`, and if there is one."""
    best, mask = np.zeros(len(barred), np.int64), (1 << bits) - 1
    for pairs, firsts, counts in _stretches(ballots, 0):
        text, chosen = pairs[firsts] >> bits, pairs[firsts] & mask
        np.maximum.at(best, text, (counts << bits | chosen) * (chosen != barred[text]))
    return (best & mask).astype(np.int32), best > 0


def rare_words(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Where the words of only a few texts occur, such as a film's names: a word and a text each."""
    words = _Runs(texts, np.arange(len(texts)), 1)
    keys = _sorted([keys for keys, _, _ in words.rare(2, _RARE)])
    return is_new(keys >> words.bits).cumsum() - 1, keys & words.mask


def nearest(word: np.ndarray, group: np.ndarray) -> Links:
    """Links each group to the one whose words are most like its own, by the cosine of TF-IDF."""
    count = int(group.max(initial=0)) + 1
    rarity = np.log1p(count / np.bincount(word))
    cells, repeats = np.unique(word * count + group, return_counts=True)
    word, group = np.divmod(cells, count)
    weights = repeats * rarity[word]
    weights /= np.sqrt(np.bincount(group, weights**2))[group]
    holders = np.bincount(word)
    first_holder = holders.cumsum() - holders

    other = np.arange(count)
    for keys, _, _ in _stretches(np.sort(group << 32 | np.arange(len(group))), 32):
        own = keys & 0xFFFFFFFF
        sizes = holders[word[own]]  # each cell meets every cell of its word
        shifts = first_holder[word[own]] - (sizes.cumsum() - sizes)
        met = np.arange(sizes.sum()) + shifts.repeat(sizes)
        own = own.repeat(sizes)
        pairs, pair = np.unique(group[own] * count + group[met], return_inverse=True)
        cosines = np.bincount(pair, weights[own] * weights[met] * (own != met))
        left, right = np.divmod(pairs, count)
        best = np.zeros(count)
        np.maximum.at(best, left, cosines)
        is_best = cosines == best[left]
        other[left[is_best]] = right[is_best]
    return np.arange(count), other


class _Runs:
    """Which runs of words occur in which texts, as sorted keys: a run's hash, then a text."""

    def __init__(self, texts: Sequence[str], numbers: np.ndarray, length: int) -> None:
        step = len(texts) // 1_000 + 1
        estimate = step * sum(len(runs) for runs, _ in hashing.word_runs(texts[::step], length))
        self.share = min(_MOST_RUNS / max(estimate, 1), 1)
        self.bits = len(texts).bit_length()
        self.mask = (1 << self.bits) - 1
        found = hashing.word_runs(texts, length, self.share)
        self._keys = _sorted(
            [runs.view(np.int64) & ~self.mask | numbers[text] for runs, text in found]
        )

    def rare(self, fewest: int, most: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For the runs in so many texts, in parts: keys, their texts, and the run's first text."""
        for keys, firsts, counts in _stretches(self._keys, self.bits):
            is_rare = (fewest <= counts) & (counts <= most)
            rare = keys[is_rare.repeat(counts)]
            yield rare, rare & self.mask, keys[firsts[is_rare]].repeat(counts[is_rare]) & self.mask

    def shared_with(self, others: np.ndarray, most: int) -> np.ndarray:
        """For each text `t`, how many of its rare runs text `others[t]` has."""
        shared = np.zeros(len(others), np.int32)
        for keys, text, _ in self.rare(2, most):
            wanted = keys - text + others[text]
            is_shared = keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted
            np.add.at(shared, text[is_shared], np.int32(1))
        return shared


def _sorted(parts: list[np.ndarray]) -> np.ndarray:
    """Empties `parts` as it goes, so as not to need their memory twice."""
    keys, end = np.empty(sum(map(len, parts)), np.int64), 0
    while parts:
        part = parts.pop()
        keys[end : end + len(part)] = part
        end += len(part)
    keys.sort()
    return keys


def _stretches(keys: np.ndarray, bits: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """In parts: sorted keys, and the start and size of each stretch that differs in `bits` only.

    If there are such bits, keys that repeat count once.
    """
    bounds = np.searchsorted(keys, keys[::_PART] >> bits << bits).tolist()
    for start, stop in itertools.pairwise([*bounds, len(keys)]):
        part = keys[start:stop]
        if bits:
            part = part[is_new(part)]
        firsts = np.flatnonzero(is_new(part >> bits))
        yield part, firsts, np.diff(firsts, append=len(part))


def is_new(values: np.ndarray) -> np.ndarray:
    """Marks each value that differs from the one before it."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]
