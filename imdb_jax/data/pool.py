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

# Less than this share of the rows that were wanted is too few for a score, unless it is so many.
_LEAST_SHARE, _ENOUGH_ROWS = 0.1, 100
_LARGEST_WHOLE = 1 / 3  # the share of all rows that a group may have, if parts will not do


@dataclass(frozen=True)
class HeldOut:
    examples: Examples  # all rows, with the groups that were kept together
    is_train: np.ndarray
    is_held: np.ndarray
    is_scored: np.ndarray  # held out, and no copy of a training row, nor a near-copy unless exempt
    is_exempt: np.ndarray | None  # the rows of templated classes
    templated: int  # how many scored rows are near-copies after all


class Pool:
    """The rows that training and validation share out. They are compared once for all folds."""

    def __init__(self, examples: Examples, group_by: str) -> None:
        self._ungrouped, self.group_by = examples, group_by
        self._copies = Copies(examples, group_by)
        self.examples = grouping.group(examples, group_by, self._copies)

    def check(
        self,
        examples: Examples,
        is_held: np.ndarray,
        is_exempt: np.ndarray | None = None,
        is_train: np.ndarray | None = None,
    ) -> HeldOut:
        """Which held-out rows can be scored, however they were chosen."""
        is_train = ~is_held if is_train is None else is_train
        is_near = self._copies.near(is_train)
        is_scored = is_held & ~is_near
        if is_exempt is not None:
            is_scored |= is_held & is_exempt & ~self._copies.of(is_train)
        templated = int((is_scored & is_near).sum())
        return HeldOut(examples, is_train, is_held, is_scored, is_exempt, templated)

    def hold_out(self, choose: Choice, wanted: float) -> HeldOut:
        """Chooses about `wanted` rows and checks them. Groups them anew if that leaves no score.

        The last resort is for templates: a class whose texts all come from one has no row that
        passes the check. It is then exempt, so that only whole copies count against its rows.
        """

        def attempt(examples: Examples, is_exempt: np.ndarray | None = None) -> HeldOut:
            return self.check(examples, choose(examples), is_exempt)

        if self.group_by == "exact":
            return attempt(self.examples)
        strata = self.examples.strata
        classes = np.bincount(strata) > 1  # those that could be on both sides
        for is_first in (True, False):
            examples = self.examples if is_first else self._regrouped(largest=_LARGEST_WHOLE)
            try:
                held = attempt(examples)
            except TooFewGroupsError:
                is_lacking = _in_one_group(examples)
                continue
            is_lacking = classes & ~_scored_classes(held, wanted)
            if 2 * is_lacking.sum() < classes.sum():
                return held
        with contextlib.suppress(TooFewGroupsError):
            return attempt(self._regrouped(is_lacking[strata]), is_lacking[strata])
        everything = np.ones(len(strata), bool)
        return attempt(self._regrouped(everything), everything)

    def hold_out_latest(self, size: float, fold: int) -> HeldOut:
        """Time alone chooses, so rows whose named group is trained on are left out as well."""
        times, named = cast(np.ndarray, self.examples.times), self._ungrouped.groups
        is_train, is_held = timeline.latest(times, size, fold)
        held = self.check(self.examples, is_held, is_train=is_train)
        if not _scored_classes(held, is_held.sum()).any():
            held = self.check(self.examples, is_held, is_exempt=is_held, is_train=is_train)
        return replace(held, is_scored=held.is_scored & ~np.isin(named, named[is_train]))

    def _regrouped(
        self, is_exempt: np.ndarray | None = None, largest: float = grouping.LARGEST
    ) -> Examples:
        return grouping.group(self._ungrouped, self.group_by, self._copies, is_exempt, largest)


def _scored_classes(held: HeldOut, wanted: float) -> np.ndarray:
    """Marks the classes that have scored rows. None has, if these are too few in all."""
    counts = np.bincount(held.examples.strata, held.is_scored)
    is_enough = counts.sum() >= min(_LEAST_SHARE * wanted, _ENOUGH_ROWS)
    return (counts > 0) & is_enough


def _in_one_group(examples: Examples) -> np.ndarray:
    """Marks the classes whose rows are all in one group."""
    some_group = np.zeros(len(examples.counts), np.uint64)
    some_group[examples.strata] = examples.groups
    return np.bincount(examples.strata, examples.groups != some_group[examples.strata]) == 0
