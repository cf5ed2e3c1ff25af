"""Choosing rows by a hash of their text, so that their order in a file never matters."""

import itertools
from collections.abc import Iterator

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.data.hashing import scramble
from imdb_jax.errors import UserError

_SUBSET, _NOISE, _NEW_LABEL = 2, 4, 6  # salts of independent choices; the folds take the odd ones


class TooFewGroupsError(UserError):
    """No choice of whole groups has the classes on both sides."""


def in_hash_order(examples: Examples) -> Examples:
    """The canonical order, in which copies of a text are neighbours."""
    order = np.argsort(examples.hashes)
    # Sorting by several keys is slow, so only the copies are sorted by the others.
    repeats = np.diff(examples.hashes[order]) == 0
    is_copy = np.append(repeats, False) | np.append(False, repeats)
    rows = order[is_copy]
    keys = examples.groups[rows], examples.labels[rows], examples.hashes[rows]
    order[is_copy] = rows[np.lexsort(keys)]
    return examples.take(order)


def hold_out(examples: Examples, size: float, seed: int, fold: int) -> np.ndarray:
    """Marks the validation rows of a fold: stratified, with each group on one side.

    The first `1 / size` folds are disjoint. The next ones divide the rows afresh, and so on.
    """
    if size >= max(len(examples), 1):
        raise UserError(
            f"data.validation_size is {size:,.0f} rows, but there are only {len(examples):,}. "
            "Give a fraction, such as --config.data.validation_size=0.2."
        )
    rows = size * len(examples) if size < 1 else size
    count = int(len(examples) / rows + 1e-9)
    division, place = divmod(fold, count)
    groups = _Groups(examples, scramble(examples.groups, seed, 2 * division + 1))
    folds = list(itertools.islice(groups.folds(rows), place + 1))
    if not folds or (len(groups.totals) == 2 and not groups.rows_by_class(folds[0]).all()):
        raise TooFewGroupsError(
            f"Too few different texts or groups ({len(groups.sizes):,} in all, "
            f"{np.bincount(groups.label).min():,} in the rarest class) to have the classes both "
            "in training and in validation. Add rows, or give a validation file with "
            "--config.data.validation=FILE."
        )
    return folds[place % len(folds)][groups.of_row]  # a few large groups make fewer folds


def subset(examples: Examples, size: int, seed: int) -> np.ndarray:
    """A stratified choice of `size` rows, which contains every smaller choice."""
    counts = np.array(examples.counts)
    if size < (classes := np.count_nonzero(counts)):
        raise UserError(f"data.train_size must be at least {classes}, to have a row of each class.")
    by_class = np.lexsort((scramble(examples.hashes, seed, _SUBSET), examples.labels))
    # Spread each class evenly from 0 to 1: the rows below any mark are then stratified.
    place = np.empty(len(examples))
    place[by_class] = np.concatenate([np.linspace(0, 1, n, endpoint=False) for n in counts])
    return np.sort(np.lexsort((examples.labels, place))[:size])


def flip_labels(
    examples: Examples, share: float, classes: int, seed: int
) -> tuple[Examples, np.ndarray]:
    """Gives a share of the rows another class, and says which. A larger share only adds rows."""
    order = np.argsort(scramble(examples.hashes, seed, _NOISE), kind="stable")
    rows = np.sort(order[: round(share * len(examples))])
    steps = 1 + scramble(examples.hashes[rows], seed, _NEW_LABEL) % np.uint64(classes - 1)
    labels = examples.labels.copy()
    labels[rows] = (labels[rows] + steps) % classes
    return examples.replace(labels=labels), rows


class _Groups:
    """How many rows each group has of each class. Groups are numbered in the order of `ranks`."""

    def __init__(self, examples: Examples, ranks: np.ndarray) -> None:
        _, self.of_row, self.sizes = np.unique(ranks, return_inverse=True, return_counts=True)
        self.totals = np.array(examples.counts)
        # One cell for each class that a group has, sorted by class and then by group.
        cells = examples.labels.astype(np.int64) * len(self.sizes) + self.of_row
        cells, self.rows = np.unique(cells, return_counts=True)
        self.label, self.group = np.divmod(cells, len(self.sizes))
        self.only_copies = np.array_equal(examples.groups, examples.hashes)

    def rows_by_class(self, chosen: np.ndarray) -> np.ndarray:
        cells = chosen[self.group]
        return np.bincount(self.label[cells], self.rows[cells], len(self.totals)).astype(int)

    def folds(self, rows: float) -> Iterator[np.ndarray]:
        """Disjoint choices of groups, of about `rows` rows each, until no group is left."""
        free = np.ones(len(self.sizes), bool)
        only_one = np.bincount(self.label)[self.label] == 1
        free[self.group[only_one]] = False  # a class that has one group must be trained on
        for fold in itertools.count(1):
            wanted = round(fold * rows) - round((fold - 1) * rows)
            left = self.rows_by_class(free)
            if fold > 1 and abs(fold * rows - len(self.of_row)) < 0.5:  # the last takes the rest
                held = free.copy()
            else:
                quotas = _quotas(left, self.totals, wanted)
                held = self._fill(free, quotas)
                self._add_missing_classes(held, free, quotas)
                if not self.only_copies:
                    self._top_up(held, free, wanted)
            for label in np.flatnonzero(self.rows_by_class(held) == self.totals):
                held[self.group[self.label == label][-1:]] = False  # training needs each class
            if not held.any():
                return
            yield held
            free &= ~held

    def _fill(self, free: np.ndarray, quotas: np.ndarray) -> np.ndarray:
        """Takes, in order, each free group that fits in what is left of the quotas.

        Each round takes the groups that fit even if all before them are taken, and gives up those
        that can no longer fit.
        """
        held, undecided, left = np.zeros_like(free), free.copy(), quotas.copy()
        label, group, rows = self.label, self.group, self.rows
        while True:
            undecided[group[rows > left[label]]] = False
            cells = undecided[group]
            label, group, rows = label[cells], group[cells], rows[cells]
            if not len(group):
                return held
            by_class = np.bincount(label, rows, len(left)).astype(int)
            fits = undecided.copy()
            fits[group[rows.cumsum() > (by_class.cumsum() - by_class + left)[label]]] = False
            left -= np.bincount(label, rows * fits[group], len(left)).astype(int)
            held |= fits
            undecided &= ~fits

    def _add_missing_classes(self, held: np.ndarray, free: np.ndarray, quotas: np.ndarray) -> None:
        """Where every group of a class is too large, takes the one that costs least."""
        for label in np.flatnonzero((self.rows_by_class(held) == 0) & (quotas > 0)):
            cells = slice(*np.searchsorted(self.label, [label, label + 1]))
            group, own = self.group[cells], self.rows[cells]
            other = self.sizes[group] - own
            cheapest = np.lexsort((own, other, ~free[group]))[0]
            # One class of many is not worth a group that is mostly of other classes.
            if not held[group].any() and (len(quotas) == 2 or other[cheapest] <= own[cheapest]):
                held[group[cheapest]] = True

    def _top_up(self, held: np.ndarray, free: np.ndarray, wanted: int) -> None:
        """Groups that mix classes seldom fit every quota. Adds some, to come near the total."""
        short = wanted - self.sizes[held].sum()
        spare = np.flatnonzero(free & ~held)
        if held.any():
            spare = spare[self.sizes[spare] < 2 * short]
        is_closer = self.sizes[spare].cumsum() - self.sizes[spare] / 2 < short
        is_closer[:1] = True
        held[spare[is_closer]] = True


def _quotas(free: np.ndarray, totals: np.ndarray, wanted: int) -> np.ndarray:
    """How many rows of each class to hold out: in proportion, but never none or all."""
    quotas, rows = np.zeros_like(free), int(free.sum())
    for label in np.argsort(free, kind="stable"):
        if count := int(free[label]):
            quotas[label] = min(max(round(wanted * count / rows), 1), count, totals[label] - 1)
            wanted, rows = wanted - int(quotas[label]), rows - count
    return quotas
