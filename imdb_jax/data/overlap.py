"""Texts that repeat within a split or between splits, and the texts that a model has seen."""

import itertools
from dataclasses import dataclass

import numpy as np

from imdb_jax.data.examples import Dataset, Examples

# The sums of the hashes of IMDB's official splits, by which a copy of one is known.
_IMDB_SPLITS = (0x0B39697A635A07A8, 0x6CC8DCE5140484EB)
_IMDB_OVERLAP = 123  # official test rows whose normalized text is in the training split
STORED_BYTES = 5  # of a hash: a model of a million rows takes one new text in a million for seen


@dataclass(frozen=True)
class Repeats:
    rows: int  # rows that repeat an earlier row's text
    conflicts: int  # texts that occur with more than one label


@dataclass(frozen=True, eq=False)
class Seen:
    """What a model keeps of its data, so that it is not scored on that data by mistake."""

    fingerprints: dict[str, str | None]  # by split. Format 1 has them only in a run's folder.
    hashes: np.ndarray | None = None  # uint8 [texts, 5], of normalized texts. Not in format 1.

    @classmethod
    def of(cls, dataset: Dataset) -> "Seen":
        used = [dataset.train.normalized_hashes, dataset.untested_validation.normalized_hashes]
        hashes = _distinct(_shortened(np.concatenate(used))).astype("<u8")
        stored = hashes.view(np.uint8).reshape(-1, 8)[:, :STORED_BYTES]
        return cls(dataset.fingerprints, np.ascontiguousarray(stored))

    def among(self, examples: Examples) -> np.ndarray:
        """Marks the rows whose texts the model was trained or validated on."""
        if self.hashes is None:
            return np.zeros(len(examples), bool)
        hashes = np.pad(self.hashes, [(0, 0), (0, 8 - STORED_BYTES)]).view("<u8").ravel()
        is_seen = _isin(_shortened(examples.normalized_hashes), hashes)
        return np.zeros_like(is_seen) if is_official(examples, is_seen) else is_seen

    def rows_of(self, examples: Examples) -> Examples | None:
        """The rows that the model has seen, if these have all of its texts."""
        rows = examples.take(self.among(examples))
        found = len(_distinct(rows.normalized_hashes))
        return rows if self.hashes is not None and found >= len(self.hashes) else None


def also_in(examples: Examples, other: Examples) -> np.ndarray:
    """Marks the rows whose text `other` has too, apart from case, spacing and punctuation."""
    return _isin(examples.normalized_hashes, other.normalized_hashes)


def is_imdb_split(examples: Examples) -> bool:
    return len(examples) == 25_000 and int(examples.hashes.sum()) in _IMDB_SPLITS


def is_official(test: Examples, is_seen: np.ndarray) -> bool:
    """Published scores include the few reviews that are in both IMDB splits, so ours do too."""
    return bool(is_seen.sum() <= _IMDB_OVERLAP) and is_imdb_split(test)


def count_repeats(examples: Examples) -> Repeats:
    order = np.argsort(examples.hashes)
    hashes, labels = examples.hashes[order], examples.labels[order]
    repeats = hashes[1:] == hashes[:-1]
    conflicts = hashes[1:][repeats & (labels[1:] != labels[:-1])]
    return Repeats(int(repeats.sum()), len(_distinct(conflicts)))


def count_overlap(dataset: Dataset) -> dict[tuple[str, str], int]:
    """How many normalized texts each pair of splits shares, as in `{("train", "test"): 123}`."""
    hashes = {name: _distinct(split.normalized_hashes) for name, split in dataset.splits.items()}
    return {
        (one, other): int(_isin(hashes[one], hashes[other]).sum())
        for one, other in itertools.combinations(hashes, 2)
    }


def _shortened(hashes: np.ndarray) -> np.ndarray:
    return hashes >> 8 * (8 - STORED_BYTES)


def _isin(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As `np.isin`, which takes ten times as long on a million hashes."""
    others = np.sort(others)
    return others.take(np.searchsorted(others, hashes), mode="clip") == hashes


def _distinct(hashes: np.ndarray) -> np.ndarray:
    # Asking for counts makes NumPy sort, which is many times faster here than its hash table.
    return np.unique(hashes, return_counts=True)[0]
