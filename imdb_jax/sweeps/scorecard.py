"""Scores a trial so that it can be compared: free of the luck of its epoch, and block by block.

The lowest point of a validation curve is too low, and more so the noisier the curve. So the rows
are dealt into blocks, and a quarter of the blocks is scored at the epoch that is best on the rest.
That is averaged over many quarters, since it jumps whenever two epochs are nearly tied.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.data.hashing import scramble
from imdb_jax.scoring.task import Task
from imdb_jax.training.tuning import HeldOut, Tuning, cross_fitted

BLOCKS = 32
# The task's own; with every class counting alike; and what the trial minimizes, less any penalty.
_LOSSES = ("loss", "balanced_loss", "objective")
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

# A trial at one epoch. Each of `_LOSSES` and of the task's measures has a list: the score, then
# each block's part in it. `tuning` has a `Tuning`, which JSON holds as a list.
BlockScores = dict[str, Sequence[Any]]


class Scorecard:
    """`objective` gives each row's share in what the trial minimizes, from the logits.

    `blank` and `weights` are as in `HeldOut`. `class_sizes` are those of the whole data set.
    """

    def __init__(
        self,
        task: Task,
        rows: Examples,
        objective: Callable[[np.ndarray], np.ndarray],
        tune: Callable[[HeldOut], Tuning],
        blank: np.ndarray,
        weights: np.ndarray,
        class_sizes: Sequence[int],
    ) -> None:
        self._task, self._objective = task, objective
        self._balance = task.row_weights(rows.labels, balanced=True)
        self._tune, self._labels = tune, rows.labels
        self._blank, self._weights, self._class_sizes = blank, weights, class_sizes
        # By a hash, so that a row and its relatives are in the same block in every trial.
        self._block = (scramble(rows.groups, 0, _SALT) % np.uint64(BLOCKS)).astype(np.intp)
        self._sizes = self._sums(None)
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
        return {"tuning": tuning, **self._jackknife(sums)}

    def _block_sums(self, logits: np.ndarray) -> np.ndarray:
        """[blocks, sums]: the rows that have a loss, each of `_LOSSES`, and the task's sums."""
        # Like its epoch, a row's tuning is chosen on other rows.
        parts = _SCORED[:_PARTS, self._block].argmax(axis=0)
        tuned = cross_fitted(self._tune, self._task, self._held_out(logits), parts)
        columns = tuned.known, tuned.losses, tuned.losses * self._balance, self._objective(logits)
        own = self._task.block_sums(tuned, self._block, BLOCKS)
        return np.column_stack([*map(self._sums, columns), own])

    def _held_out(self, logits: np.ndarray) -> HeldOut:
        return HeldOut(logits, self._labels, self._blank, self._weights)

    def _jackknife(self, sums: np.ndarray) -> dict[str, list[float]]:
        """A block's part is how much the score changes without it."""
        rows = self._sizes.sum()
        left_out = np.append(0, self._sizes)  # none at first, then each block in turn
        totals = sums.sum(axis=0) - np.vstack([0 * sums[0], sums]) * (left_out < rows)[:, None]
        with_a_loss, losses, own_sums = np.hsplit(totals, [1, 1 + len(_LOSSES)])
        scores = dict(zip(_LOSSES, (losses / np.maximum(with_a_loss, 1)).T, strict=True))
        scores |= self._task.scores_from_sums(own_sums, self._class_sizes)
        shares = 1 - self._sizes / rows
        return {
            name: np.append(own[0], np.round((own[0] - own[1:]) * shares, 10)).tolist()
            for name, own in scores.items()
        }

    def _sums(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._block, values, BLOCKS)
