"""Choosing rows by a hash of their text, so that their order in a file never matters."""

import itertools

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.data.folds import Groups, deal
from imdb_jax.data.hashing import scramble
from imdb_jax.errors import UserError

_SUBSET, _NOISE, _NEW_LABEL = 2, 4, 6  # salts of independent choices; the folds take the odd ones
_ROUNDING = 1e-9  # so that a size of 0.2 gives five folds, and not 4.999...


class TooFewGroupsError(UserError):
    """No choice of whole groups has the classes on both sides."""


def in_hash_order(examples: Examples) -> Examples:
    """The canonical order, in which copies of a text are neighbours."""
    order = np.argsort(examples.hashes)
    # Sorting by several keys is slow, so only the copies are sorted by the others.
    repeats = np.diff(examples.hashes[order]) == 0
    is_copy = np.append(repeats, False) | np.append(False, repeats)
    rows = order[is_copy]
    keys = examples.groups[rows], examples.strata[rows], examples.hashes[rows]
    order[is_copy] = rows[np.lexsort(keys)]
    return examples.take(order)


def wanted_rows(examples: Examples, size: float) -> float:
    """How many rows `data.validation_size` asks for."""
    if size >= max(len(examples), 1):
        raise UserError(
            f"data.validation_size is {size:,.0f} rows, but there are only {len(examples):,}. "
            "Give a fraction, such as --config.data.validation_size=0.2."
        )
    return size * len(examples) if size < 1 else size


def hold_out(
    examples: Examples, size: float, seed: int, fold: int, *, every_class: bool
) -> np.ndarray:
    """Marks the validation rows of a fold: stratified, with each group on one side.

    The first `1 / size` folds are disjoint. The next ones divide the rows afresh, and so on.
    """
    rows = wanted_rows(examples, size)
    folds_in_a_division = int(len(examples) / rows + _ROUNDING)
    division, place = divmod(fold, folds_in_a_division)
    groups = Groups(examples, scramble(examples.groups, seed, salt=2 * division + 1))
    folds = list(itertools.islice(deal(groups, rows, every_class=every_class), place + 1))
    has_two_classes = len(groups.class_sizes) == 2
    if not folds or (has_two_classes and not groups.rows_by_class(folds[0]).all()):
        raise TooFewGroupsError(
            f"Too few different texts or groups ({len(groups):,} in all, "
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
    by_class = np.lexsort((scramble(examples.hashes, seed, _SUBSET), examples.strata))
    # Spread each class evenly from 0 to 1: the rows below any mark are then stratified.
    place = np.empty(len(examples))
    place[by_class] = np.concatenate([np.linspace(0, 1, n, endpoint=False) for n in counts])
    return np.sort(np.lexsort((examples.strata, place))[:size])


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
