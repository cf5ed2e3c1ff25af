"""Texts that repeat within a split or between splits."""

import itertools
from dataclasses import dataclass

import numpy as np

from imdb_jax.data.examples import Dataset, Examples


@dataclass(frozen=True)
class Repeats:
    rows: int  # rows that repeat an earlier row's text
    conflicts: int  # texts that occur with more than one label


def count_repeats(examples: Examples) -> Repeats:
    order = np.argsort(examples.hashes)
    hashes, labels = examples.hashes[order], examples.labels[order]
    repeats = hashes[1:] == hashes[:-1]
    conflicts = hashes[1:][repeats & (labels[1:] != labels[:-1])]
    return Repeats(int(repeats.sum()), len(_distinct(conflicts)))


def count_overlap(dataset: Dataset) -> dict[tuple[str, str], int]:
    """How many different texts each pair of splits shares, as in `{("train", "test"): 123}`."""
    splits = {"train": dataset.train, "validation": dataset.validation, "test": dataset.test}
    hashes = {name: _distinct(split.hashes) for name, split in splits.items() if split}
    return {
        (one, other): len(np.intersect1d(hashes[one], hashes[other], assume_unique=True))
        for one, other in itertools.combinations(hashes, 2)
    }


def rows_also_in(examples: Examples, other: Examples) -> int:
    return int(np.isin(examples.hashes, other.hashes).sum())


def _distinct(hashes: np.ndarray) -> np.ndarray:
    # Asking for counts makes NumPy sort, which is many times faster here than its hash table.
    return np.unique(hashes, return_counts=True)[0]
