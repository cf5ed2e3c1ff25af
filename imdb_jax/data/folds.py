"""Dealing whole groups into folds that have each class in proportion.

A choice of groups is a mask. Groups are numbered in a random order, and taken in that order.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from imdb_jax.data.examples import Examples

_MOST_EXCESS = 1.5  # how many times its size a fold may grow to, so as to have every class


class Groups:
    """A table of how many rows each group has of each class, without its empty cells."""

    def __init__(self, examples: Examples, ranks: np.ndarray) -> None:
        """`ranks` has a number for each row, which names its group and gives the groups' order."""
        _, self.of_row, self.sizes = np.unique(ranks, return_inverse=True, return_counts=True)
        self.class_sizes = np.array(examples.counts)
        self.are_only_copies = np.array_equal(examples.groups, examples.hashes)
        # These three describe the cells, which are sorted by class and then by group.
        cells = examples.strata.astype(np.int64) * len(self) + self.of_row
        cells, self.rows = np.unique(cells, return_counts=True)
        self.label, self.group = np.divmod(cells, len(self))

    def __len__(self) -> int:
        return len(self.sizes)

    def rows_by_class(self, chosen: np.ndarray) -> np.ndarray:
        cells = chosen[self.group]
        counts = np.bincount(self.label[cells], self.rows[cells], len(self.class_sizes))
        return counts.astype(int)

    def of_class(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """The groups that have the class, and how many rows of it each has."""
        first, stop = np.searchsorted(self.label, [label, label + 1])
        return self.group[first:stop], self.rows[first:stop]


def deal(groups: Groups, rows: float, *, every_class: bool) -> Iterator[np.ndarray]:
    """Folds of about `rows` rows each, until no group is left.

    With `every_class`, a fold grows to take in a class that only occurs in mixed groups.
    """
    free = np.ones(len(groups), bool)
    is_only_group = np.bincount(groups.label)[groups.label] == 1
    free[groups.group[is_only_group]] = False  # or training would lack its class
    for fold in itertools.count(1):
        wanted = round(fold * rows) - round((fold - 1) * rows)
        takes_the_rest = fold > 1 and abs(fold * rows - len(groups.of_row)) < 0.5
        held = free.copy() if takes_the_rest else _choose(groups, free, wanted)
        if every_class:
            _add_mixed_groups(groups, held, free, _MOST_EXCESS * wanted)
        _leave_each_class_to_training(groups, held)
        if not held.any():
            return
        yield held
        free &= ~held


def _choose(groups: Groups, free: np.ndarray, wanted: int) -> np.ndarray:
    quotas = _quotas(groups.rows_by_class(free), groups.class_sizes, wanted)
    held = _fill(groups, free, quotas)
    _add_oversized_groups(groups, held, free, quotas)
    if not groups.are_only_copies:
        _top_up(groups, held, free, wanted)
    return held


def _quotas(free_rows: np.ndarray, class_sizes: np.ndarray, wanted: int) -> np.ndarray:
    """How many rows of each class to hold out: in proportion, but never none or all."""
    quotas, all_free = np.zeros_like(free_rows), int(free_rows.sum())
    for label in np.argsort(free_rows, kind="stable"):  # the largest class takes up the rounding
        if count := int(free_rows[label]):
            in_proportion = max(round(wanted * count / all_free), 1)
            quotas[label] = min(in_proportion, count, class_sizes[label] - 1)
            wanted -= int(quotas[label])
            all_free -= count
    return quotas


def _fill(groups: Groups, free: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """Takes, in order, each free group that fits in what is left of the quotas.

    A loop over a million groups would be slow. So each round gives up the groups that can no longer
    fit, and takes those that fit even if all before them are taken.
    """
    held, undecided, room = np.zeros_like(free), free.copy(), quotas.copy()
    label, group, rows = groups.label, groups.group, groups.rows
    while True:
        undecided[group[rows > room[label]]] = False
        cells = undecided[group]
        label, group, rows = label[cells], group[cells], rows[cells]
        if not len(group):
            return held
        by_class = np.bincount(label, rows, len(room)).astype(int)
        in_earlier_classes = by_class.cumsum() - by_class
        so_far = rows.cumsum() - in_earlier_classes[label]
        fits = undecided.copy()
        fits[group[so_far > room[label]]] = False
        room -= np.bincount(label, rows * fits[group], len(room)).astype(int)
        held |= fits
        undecided &= ~fits


def _add_oversized_groups(
    groups: Groups, held: np.ndarray, free: np.ndarray, quotas: np.ndarray
) -> None:
    """Where no group of a class fits its quota, takes the one with the fewest other rows."""
    is_missing = (groups.rows_by_class(held) == 0) & (quotas > 0)
    for label in np.flatnonzero(is_missing).tolist():
        group, own_rows = groups.of_class(label)
        if held[group].any():  # it came with a class before it
            continue
        other_rows = groups.sizes[group] - own_rows
        best = np.lexsort((own_rows, other_rows, ~free[group]))[0]
        is_mostly_own = other_rows[best] <= own_rows[best]
        if is_mostly_own or len(quotas) == 2:
            held[group[best]] = True


def _top_up(groups: Groups, held: np.ndarray, free: np.ndarray, wanted: int) -> None:
    """Groups that mix classes seldom fit every quota. Adds some, to come near the total."""
    short = wanted - groups.sizes[held].sum()
    spare = np.flatnonzero(free & ~held)
    if held.any():
        spare = spare[groups.sizes[spare] < 2 * short]
    sizes = groups.sizes[spare]
    brings_closer = sizes.cumsum() - sizes / 2 < short
    brings_closer[:1] = True
    held[spare[brings_closer]] = True


def _add_mixed_groups(groups: Groups, held: np.ndarray, free: np.ndarray, most: float) -> None:
    """For each class that is still missing, takes its smallest free group if there is room."""
    size = groups.sizes[held].sum()
    for label in np.flatnonzero(groups.rows_by_class(held) == 0).tolist():
        group, _ = groups.of_class(label)
        if held[group].any() or not free[group].any():
            continue
        smallest = min(group[free[group]], key=groups.sizes.__getitem__)
        if size + groups.sizes[smallest] <= most:
            held[smallest] = True
            size += groups.sizes[smallest]


def _leave_each_class_to_training(groups: Groups, held: np.ndarray) -> None:
    for label in np.flatnonzero(groups.rows_by_class(held) == groups.class_sizes).tolist():
        group, _ = groups.of_class(label)
        held[group[-1:]] = False
