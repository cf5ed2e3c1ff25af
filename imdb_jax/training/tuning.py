"""What a model takes from its validation rows besides the epoch: calibration, then a threshold."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.tasks import Binary, Task
from imdb_jax.storage.tensor_file import Arrays
from imdb_jax.training import calibration, threshold


class HeldOut(NamedTuple):
    """Rows that a model was not trained on, with the logits that it gave them."""

    logits: np.ndarray
    labels: np.ndarray
    blank: np.ndarray  # whether the row has no known term, so that the prior answers for it

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(*(column[rows] for column in self))


class Tuning(NamedTuple):
    """Plain numbers, which a sweep stores as JSON in this order. The defaults change nothing."""

    threshold: float = 0.0
    slope: float = 1.0
    shift: Sequence[float] = (0.0,)  # [outputs]

    @classmethod
    def fit(cls, config: Config, task: Task, held_out: HeldOut) -> "Tuning":
        logits, labels, _ = held_out.take(~held_out.blank & task.knows(held_out.labels))
        if not len(labels):
            return cls()
        fix = calibration.Correction()
        if config.train.calibrate:
            fix = calibration.fit(task, logits, labels)
            logits = fix.of_logits(logits)
        line = getattr(threshold.tuned(config, task, logits, labels), "threshold", 0.0)
        return cls(line, fix.slope, fix.shift.tolist())

    def of_logits(self, logits: np.ndarray) -> np.ndarray:
        return self.slope * logits + np.array(self.shift, logits.dtype)

    def of_weights(self, weights: Arrays) -> Arrays:
        """Weights that give the tuned logits."""
        if self.slope == 1 and not any(self.shift):  # the model then needs no layer of this name
            return weights
        return weights | {
            "output.kernel": self.slope * weights["output.kernel"],
            "output.bias": self.of_logits(weights["output.bias"]),
        }

    def of_task(self, task: Task) -> Task:
        """The task that decides from the tuned logits."""
        if isinstance(task, Binary):
            return dataclasses.replace(task, threshold=self.threshold)
        return task

    def outcomes(self, task: Task, held_out: HeldOut) -> Outcomes:
        """How the tuned model fares on these rows."""
        logits = self.of_logits(held_out.logits)
        return self.of_task(task).outcomes(logits, held_out.labels, held_out.blank)


def cross_fitted(
    tune: Callable[[HeldOut], Tuning], task: Task, held_out: HeldOut, parts: np.ndarray
) -> Outcomes:
    """Scores each part of the rows with the tuning of the other parts, so that none flatters it.

    `parts` has a number for each row.
    """
    members = [parts == part for part in np.unique(parts)]
    outcomes = Outcomes.join(
        tune(held_out.take(~own)).outcomes(task, held_out.take(own)) for own in members
    )
    places = np.argsort(np.argsort(parts, kind="stable"))
    return Outcomes(*(column[places] for column in outcomes))
