"""Scores a trial so that it can be compared: free of the luck of its epoch, and block by block.

The lowest point of a validation curve is too low, and more so the noisier the curve. So the rows
are dealt into blocks, and each block is scored at the epoch that is best on all the other blocks.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.data.examples import Examples
from imdb_jax.data.holdout import scramble
from imdb_jax.tasks import Binary, Task
from imdb_jax.training import calibration, threshold

BLOCKS = 32
_TUNINGS = 8  # one for each block would take too long
_SALT = 8  # independent of the folds

Scores = dict[str, Any]  # the `tuning`, and by name: a score, then each block's part in it


class Tuning(NamedTuple):
    """What a run takes from its validation rows besides the epoch, as plain numbers for JSON."""

    threshold: float = 0.0
    slope: float = 1.0
    shift: Sequence[float] = (0.0,)

    @classmethod
    def fit(cls, config: Config, task: Task, logits: np.ndarray, labels: np.ndarray) -> "Tuning":
        fix = calibration.Correction()
        if config.train.calibrate:
            fix = calibration.fit(task, logits, labels)
            logits = fix.of_logits(logits)
        line = getattr(threshold.tuned(config, task, logits, labels), "threshold", 0.0)
        return cls(line, fix.slope, fix.shift.tolist())

    def apply(self, task: Task, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The corrected logits, and the decisions."""
        logits = self.slope * logits + np.array(self.shift, logits.dtype)
        if isinstance(task, Binary):
            task = dataclasses.replace(task, threshold=self.threshold)
        return logits, task.decide(logits)


class Scorecard:
    """`objective` gives each row's share in what the trial minimizes, from the logits.

    `tune` takes logits and labels. `balance` is each class's weight when all count the same.
    """

    def __init__(
        self,
        task: Task,
        rows: Examples,
        objective: Callable[[np.ndarray], np.ndarray],
        tune: Callable[[np.ndarray, np.ndarray], Tuning],
        balance: np.ndarray,
    ) -> None:
        self._task, self._objective, self._balance = task, objective, balance
        self._tune, self._labels = tune, rows.labels
        # By a hash, so that a row and its relatives are in the same block in every trial.
        self._block = (scramble(rows.groups, 0, _SALT) % np.uint64(BLOCKS)).astype(np.intp)
        self._others = len(rows) - np.bincount(self._block, minlength=BLOCKS)
        self._lowest = np.full(BLOCKS, np.inf)
        self._logits: dict[str, np.ndarray] = {}

    def add_epoch(self, logits: np.ndarray, penalty: float = 0.0) -> None:
        """`penalty` is what the trial adds to its objective when it picks an epoch."""
        elsewhere = self._means(self._objective(logits))[1:] + penalty
        better = elsewhere < self._lowest
        self._lowest[better] = elsewhere[better]
        self._logits["last"] = logits
        if "best" not in self._logits:
            self._logits["best"] = logits.copy()
        elif better.any():
            rows = better[self._block]
            self._logits["best"][rows] = logits[rows]

    def scores(self) -> dict[str, Scores]:
        """At the `best` and at the `last` epoch."""
        return {at: self._scores(logits) for at, logits in self._logits.items()}

    def _scores(self, logits: np.ndarray) -> Scores:
        tuning = self._tune(logits, self._labels)
        logits, predicted = self._tuned(logits)
        losses = self._task.cross_entropies(logits, self._labels)
        jackknives = {
            "loss": self._means(losses),
            "balanced_loss": self._means(losses * self._balance[self._labels]),
            "objective": self._means(self._objective(logits)),
            "accuracy": self._means(predicted == self._labels),
            "f1": self._f1(predicted),
        }
        shares = self._others / len(self._labels)
        return {"tuning": tuning} | {
            name: [float(whole), *np.round((whole - np.array(without)) * shares, 10).tolist()]
            for name, (whole, *without) in jackknives.items()
        }

    def _tuned(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Logits and decisions. Like its epoch, a row's tuning is chosen on other rows."""
        tuned, predicted = np.empty_like(logits), np.empty_like(self._labels)
        for part in range(_TUNINGS):
            own = self._block % _TUNINGS == part
            tuning = Tuning() if own.all() else self._tune(logits[~own], self._labels[~own])
            tuned[own], predicted[own] = tuning.apply(self._task, logits[own])
        return tuned, predicted

    def _means(self, values: np.ndarray) -> np.ndarray:
        """Of all rows, then without each block in turn."""
        sums = np.bincount(self._block, values, BLOCKS)
        total = sums.sum()
        return np.append(total / len(values), (total - sums) / np.maximum(self._others, 1))

    def _f1(self, predicted: np.ndarray) -> np.ndarray:
        """Like `_means`."""
        classes = len(self._task.names)

        def count(labels: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
            cells = np.bincount(self._block * classes + labels, chosen, BLOCKS * classes)
            by_block = cells.reshape(BLOCKS, classes) * (self._others > 0)[:, None]
            whole = np.bincount(labels, chosen, classes)
            return np.vstack([whole, whole - by_block])

        hits = count(self._labels, predicted == self._labels)
        return self._task.f1_from_counts(hits, count(predicted), count(self._labels))
