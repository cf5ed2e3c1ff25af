"""Holding rows out of the training data, and checking which of them can be scored."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from imdb_jax.data import grouping, timeline
from imdb_jax.data.copies import Copies
from imdb_jax.data.examples import Examples
from imdb_jax.data.holdout import TooFewGroupsError

Choice = Callable[[Examples], np.ndarray]  # marks the rows to hold out

# If the check leaves less than this share of the held-out rows, and fewer than so many, it leaves
# too few to choose an epoch by.
_LEAST_SHARE, _ENOUGH_ROWS = 0.1, 100


@dataclass(frozen=True)
class HeldOut:
    examples: Examples  # all rows, with the groups that were kept together
    is_train: np.ndarray
    is_held: np.ndarray
    is_scored: np.ndarray  # held out, and no copy or near-copy of a training row
    templated: int = 0  # scored rows that are near-copies after all, for want of any others


class Pool:
    """The rows that training and validation share out. They are compared once for all folds."""

    def __init__(self, examples: Examples, group_by: str) -> None:
        self._ungrouped, self.group_by = examples, group_by
        self._copies = Copies(examples, group_by)
        self.examples = grouping.group(examples, group_by, self._copies)

    def hold_out(self, choose: Choice) -> HeldOut:
        """Chooses rows, and checks them against the others.

        A class whose texts all come from one template has no row that passes. If half the classes
        are like that there would be no score, so only whole copies count against their rows.
        """
        if self.group_by == "exact":
            return self._checked(self.examples, choose(self.examples))
        labels = self.examples.labels
        classes = np.bincount(labels) > 1  # those that could be on both sides
        try:
            held = self._checked(self.examples, choose(self.examples))
            is_lacking = classes & ~_scored_classes(held)
            if 2 * is_lacking.sum() < classes.sum():
                return held
        except TooFewGroupsError:
            is_lacking = _in_one_group(self.examples)
        with contextlib.suppress(TooFewGroupsError):
            return self._exempting(is_lacking[labels], choose)
        return self._exempting(np.ones(len(labels), bool), choose)

    def hold_out_latest(self, size: float, fold: int) -> HeldOut:
        """Time alone chooses, so rows whose named group is trained on are left out as well."""
        times, named = cast(np.ndarray, self.examples.times), self._ungrouped.groups
        is_train, is_held = timeline.latest(times, size, fold)
        held = self._checked(self.examples, is_held, is_train=is_train)
        if not _scored_classes(held).any():
            held = self._checked(self.examples, is_held, is_exempt=True, is_train=is_train)
        return replace(held, is_scored=held.is_scored & ~np.isin(named, named[is_train]))

    def _exempting(self, is_exempt: np.ndarray, choose: Choice) -> HeldOut:
        regrouped = grouping.group(self._ungrouped, self.group_by, self._copies, is_exempt)
        return self._checked(regrouped, choose(regrouped), is_exempt)

    def _checked(
        self,
        examples: Examples,
        is_held: np.ndarray,
        is_exempt: np.ndarray | bool = False,
        is_train: np.ndarray | None = None,
    ) -> HeldOut:
        is_train = ~is_held if is_train is None else is_train
        is_copy, is_near = self._copies.of(is_train), self._copies.near(is_train)
        is_scored = is_held & ~is_copy & (~is_near | is_exempt)
        return HeldOut(examples, is_train, is_held, is_scored, int((is_scored & is_near).sum()))


def _scored_classes(held: HeldOut) -> np.ndarray:
    """Marks the classes that have scored rows. None has, if these are too few in all."""
    counts = np.bincount(held.examples.labels, held.is_scored)
    is_enough = counts.sum() >= min(_LEAST_SHARE * held.is_held.sum(), _ENOUGH_ROWS)
    return (counts > 0) & is_enough


def _in_one_group(examples: Examples) -> np.ndarray:
    """Marks the classes whose rows are all in one group."""
    some_group = np.zeros(len(examples.counts), np.uint64)
    some_group[examples.labels] = examples.groups
    return np.bincount(examples.labels, examples.groups != some_group[examples.labels]) == 0
