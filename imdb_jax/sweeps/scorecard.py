"""Scores a trial so that it can be compared: free of the luck of its epoch, and block by block.

The lowest point of a validation curve is too low, and more so the noisier the curve. So the rows
are dealt into blocks, and a quarter of the blocks is scored at the epoch that is best on the rest.
That is averaged over many quarters, since it jumps whenever two epochs are nearly tied.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypedDict, cast

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.data.hashing import scramble
from imdb_jax.scoring.tasks import Task
from imdb_jax.training.tuning import HeldOut, Tuning, cross_fitted

BLOCKS = 32
_MEANS = ("loss", "balanced_loss", "objective", "accuracy")
_PARTS, _DEALS = 4, 32
_SALT = 8  # independent of the folds
# [choices, blocks]: the blocks that each choice of an epoch scores, and so must not look at.
_SCORED = np.concatenate(
    [
        scramble(np.arange(BLOCKS, dtype=np.uint64), deal, _SALT).argsort() % _PARTS
        == np.arange(_PARTS)[:, None]
        for deal in range(1, _DEALS + 1)
    ]
)

Measure = Literal["loss", "balanced_loss", "objective", "accuracy", "f1"]


class BlockScores(TypedDict):
    """A trial at one epoch. Each measure's list is the score, then each block's part in it."""

    tuning: Sequence[Any]  # a `Tuning`, which JSON holds as a list
    loss: list[float]  # cross-entropy
    balanced_loss: list[float]  # the same, with every class counting alike
    objective: list[float]  # what the trial minimizes, less any penalty
    accuracy: list[float]
    f1: list[float]


class Scorecard:
    """`objective` gives each row's share in what the trial minimizes, from the logits.

    `balance` is each class's weight when all count the same. `blank` and `weights` are as in
    `HeldOut`. `class_sizes` are those of the whole data set.
    """

    def __init__(
        self,
        task: Task,
        rows: Examples,
        objective: Callable[[np.ndarray], np.ndarray],
        tune: Callable[[HeldOut], Tuning],
        balance: np.ndarray,
        blank: np.ndarray,
        weights: np.ndarray,
        class_sizes: Sequence[int],
    ) -> None:
        self._task, self._objective, self._balance = task, objective, balance
        self._tune, self._labels = tune, rows.labels
        self._blank, self._weights, self._class_sizes = blank, weights, class_sizes
        # By a hash, so that a row and its relatives are in the same block in every trial.
        self._block = (scramble(rows.groups, 0, _SALT) % np.uint64(BLOCKS)).astype(np.intp)
        self._sizes = self._sums(None)
        self._classes = len(task.names) + len(rows.unknown_classes)
        self._choosing = ~_SCORED / np.maximum(~_SCORED @ self._sizes, 1)[:, None]
        self._lowest, self._chosen = np.full(len(_SCORED), np.inf), np.zeros(len(_SCORED), int)
        self._epoch = self._best = 0
        self._logits: dict[int, np.ndarray] = {}  # of the last epoch, the best, and the chosen ones

    def add_epoch(self, logits: np.ndarray, penalty: float = 0.0, *, best: bool = True) -> None:
        """`best` says that the trial prefers this epoch. `penalty` counts in that choice."""
        self._epoch += 1
        self._best = self._epoch if best else self._best
        values = self._choosing @ self._sums(self._objective(logits)) + penalty
        better = values < self._lowest
        self._lowest[better], self._chosen[better] = values[better], self._epoch
        wanted = {self._best, *self._chosen.tolist()}
        self._logits = {epoch: kept for epoch, kept in self._logits.items() if epoch in wanted}
        self._logits[self._epoch] = logits.copy()  # a view would keep the whole cohort's alive

    def scores(self) -> dict[str, BlockScores]:
        """At the `best` and at the `last` epoch."""
        sums = {epoch: self._block_sums(logits) for epoch, logits in self._logits.items()}
        weights = {epoch: _SCORED[self._chosen == epoch].sum(axis=0) / _DEALS for epoch in sums}
        best = np.sum([weights[epoch][:, None] * sums[epoch] for epoch in sums], axis=0)
        return {
            "best": self._scores(self._best, best),
            "last": self._scores(self._epoch, sums[self._epoch]),
        }

    def _scores(self, epoch: int, sums: np.ndarray) -> BlockScores:
        tuning = self._tune(self._held_out(self._logits[epoch]))
        return cast(BlockScores, {"tuning": tuning, **self._jackknife(sums)})

    def _block_sums(self, logits: np.ndarray) -> np.ndarray:
        """[blocks, sums]: one sum for each of `_MEANS`, then the counts by class that F1 needs."""
        # Like its epoch, a row's tuning is chosen on other rows.
        parts = _SCORED[:_PARTS, self._block].argmax(axis=0)
        tuned = cross_fitted(self._tune, self._task, self._held_out(logits), parts)
        predicted = tuned.predicted
        labels, classes = self._labels, self._classes
        losses, right = tuned.losses, predicted == labels
        balanced = losses * self._balance[labels * tuned.known]
        means = losses, balanced, self._objective(logits), right
        counts = [
            np.bincount(self._block * classes + named, which, BLOCKS * classes).reshape(BLOCKS, -1)
            for named, which in ((labels, right), (predicted, None), (labels, None))
        ]
        return np.column_stack([*map(self._sums, means), *counts])

    def _held_out(self, logits: np.ndarray) -> HeldOut:
        return HeldOut(logits, self._labels, self._blank, self._weights)

    def _jackknife(self, sums: np.ndarray) -> dict[str, list[float]]:
        """A block's part is how much the score changes without it."""
        rows = self._sizes.sum()
        left_out = np.append(0, self._sizes)  # none at first, then each block in turn
        totals = sums.sum(axis=0) - np.vstack([0 * sums[0], sums]) * (left_out < rows)[:, None]
        means, counts = np.hsplit(totals, [len(_MEANS)])
        hits, said, true = np.hsplit(counts, 3)
        with_a_loss = true[:, : len(self._task.names)].sum(axis=1)
        sizes = with_a_loss, with_a_loss, with_a_loss, rows - left_out
        scores = dict(zip(_MEANS, means.T / np.maximum(sizes, 1), strict=True))
        scores["f1"] = self._task.f1_from_counts(hits, said, true, self._class_sizes)
        shares = 1 - self._sizes / rows
        return {
            name: np.append(own[0], np.round((own[0] - own[1:]) * shares, 10)).tolist()
            for name, own in scores.items()
        }

    def _sums(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._block, values, BLOCKS)
