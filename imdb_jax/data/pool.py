"""Holding rows out of the training data, and checking which of them can be scored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from imdb_jax.data import grouping, timeline
from imdb_jax.data.copies import Copies
from imdb_jax.data.examples import Examples
from imdb_jax.data.hashing import scramble
from imdb_jax.data.holdout import TooFewGroupsError

Choice = Callable[[Examples], np.ndarray]  # marks the rows to hold out

# Less than this share of the rows that were wanted is too few for a score, unless it is so many.
_LEAST_SHARE, _ENOUGH_ROWS = 0.1, 100
_FAIR_SHARE = 1 / 3  # of the held-out rows; if fewer pass the check, they are the odd ones
_SMALLEST_SAMPLE = 30  # rows
_SALT = 12  # independent of the folds
_LARGEST_WHOLE = 1 / 3  # the share of all rows that a group may have, if parts will not do


@dataclass(frozen=True)
class HeldOut:
    examples: Examples  # all rows, with the groups that were kept together
    is_train: np.ndarray
    is_held: np.ndarray
    is_scored: np.ndarray  # held out, and no copy of a training row, nor a near-copy unless exempt
    is_exempt: np.ndarray | None  # rows of templates, against which only whole copies count
    templated: int  # how many scored rows are near-copies after all

    @property
    def has_score(self) -> bool:
        """A few rows that are left after the last resort are mostly near-copies that it missed."""
        if self.is_exempt is None:
            return bool(self.is_scored.any())
        return bool(_scored_classes(self, self.is_held.sum()).any())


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
        """Chooses about `wanted` rows and checks them.

        While half the classes have no score, it tries in turn:

        1. the usual groups;
        2. larger groups, which keep a few big families whole;
        3. exempting the templates of those classes, so that only whole copies count against them;
        4. if even that leaves too few groups to choose from, exempting all templates.
        """
        if self.group_by == "exact":
            return self.check(self.examples, choose(self.examples))
        held, is_lacking = self._attempt(self.examples, choose, wanted)
        if held is None:
            held, is_lacking = self._attempt(self._regrouped(_LARGEST_WHOLE), choose, wanted)
        if held is not None:
            return held
        is_template = grouping.templated(self._ungrouped, self._copies)
        try:
            return self._exempting(is_template & is_lacking[self.examples.strata], choose)
        except TooFewGroupsError:
            return self._exempting(is_template, choose)

    def or_with_margin(self, held: HeldOut, choose: Choice) -> HeldOut:
        """Where texts are so entangled that few pass the check, those few are no fair sample.

        As many rows are then held out in another way, if more of them pass: a random sample, and
        around it a margin of all the rows that have something in common with it.
        """
        total, passed = int(held.is_held.sum()), int(held.is_scored.sum()) - held.templated
        if passed >= _FAIR_SHARE * total:
            return held
        examples = self._ungrouped
        turn = (scramble(examples.groups, 0, _SALT) >> np.uint64(40)).astype(np.int32) + 1
        turn[~choose(examples)] = 0  # the highest go first, and other folds' rows never
        around = self._copies.highest_around(turn)
        last_turn = np.sort(around)[-total - 1]
        other = self.check(examples, around > last_turn)
        other = replace(other, is_scored=other.is_scored & (turn > last_turn))
        trains_every_class = np.bincount(examples.strata, other.is_train).all()
        scores_more = other.is_scored.sum() > max(passed, _SMALLEST_SAMPLE)
        return other if trains_every_class and scores_more else held

    def hold_out_latest(self, size: float, fold: int) -> HeldOut:
        """Time alone chooses, so rows whose named group is trained on are left out as well."""
        times, named = cast(np.ndarray, self.examples.times), self._ungrouped.groups
        is_train, is_held = timeline.latest(times, size, fold)
        held = self.check(self.examples, is_held, is_train=is_train)
        if not _scored_classes(held, is_held.sum()).any():
            is_template = grouping.templated(self._ungrouped, self._copies)
            held = self.check(self.examples, is_held, is_template, is_train)
        return replace(held, is_scored=held.is_scored & ~np.isin(named, named[is_train]))

    def _attempt(
        self, examples: Examples, choose: Choice, wanted: float
    ) -> tuple[HeldOut | None, np.ndarray]:
        """The choice, if most classes have a score, and marks for the classes that have none."""
        try:
            held = self.check(examples, choose(examples))
        except TooFewGroupsError:
            return None, _in_one_group(examples)
        can_be_scored = np.bincount(examples.strata) > 1
        is_lacking = can_be_scored & ~_scored_classes(held, wanted)
        return (held if 2 * is_lacking.sum() < can_be_scored.sum() else None), is_lacking

    def _exempting(self, is_exempt: np.ndarray, choose: Choice) -> HeldOut:
        examples = self._regrouped(grouping.LARGEST, is_exempt)
        return self.check(examples, choose(examples), is_exempt)

    def _regrouped(self, largest: float, is_exempt: np.ndarray | None = None) -> Examples:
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
