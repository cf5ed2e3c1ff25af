"""What a model takes from its validation rows besides the epoch: calibration, then a threshold."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.data.hashing import scramble
from imdb_jax.display.phrases import counted
from imdb_jax.scoring.classification import Binary, require_classes
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.task import Task
from imdb_jax.storage.tensor_file import Arrays
from imdb_jax.training import calibration, threshold
from imdb_jax.training.threshold import Spread

_ENOUGH_RARE_ROWS = 10
_PARTS, _SALT = 5, 10  # the salt makes them independent of the folds


class HeldOut(NamedTuple):
    """Rows that a model was not trained on, with the logits that it gave them."""

    logits: np.ndarray
    labels: np.ndarray
    blank: np.ndarray  # whether the row has no known term, so that the prior answers for it
    weights: np.ndarray  # as in the loss, so that tuning keeps them; 0 if the class is unknown

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(*(column[rows] for column in self))


class Tuning(NamedTuple):
    """Plain numbers, which a sweep stores as JSON in this order. The defaults change nothing."""

    threshold: float = 0.0
    slope: float = 1.0
    shift: Sequence[float] = (0.0,)  # [outputs]

    @classmethod
    def fit(cls, config: Config, task: Task, held_out: HeldOut) -> "Tuning":
        calibrates, sets_threshold = config.train.calibrate, _sets_threshold(config)
        usable = ~held_out.blank & (held_out.weights > 0)
        if not (usable.any() and (calibrates or sets_threshold)):
            return cls()
        task = require_classes(task, "Tuning")
        logits, labels, _, weights = held_out.take(usable)
        fix, line = calibration.fit(task, logits, labels, weights), None
        if sets_threshold:
            line = threshold.fit(task, fix.of_logits(logits), labels, weights)
        if calibrates:
            return cls(line or 0.0, fix.slope, fix.shift.tolist())
        return cls() if line is None else cls((line - fix.shift.item()) / fix.slope)

    def for_refit(self, config: Config, before: Spread, after: Spread) -> "Tuning":
        """The same tuning for a model that puts the common rows elsewhere.

        A few more rare rows move and widen all the logits by as much as sets a rare row apart.
        """
        scale = before.deviation / after.deviation
        offset = before.median - scale * after.median  # before = scale * after + offset
        if config.train.calibrate:
            return Tuning(self.threshold, self.slope * scale, [self.shift[0] + self.slope * offset])
        return Tuning((self.threshold - offset) / scale) if self.threshold else self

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


def fair_outcomes(
    config: Config, task: Task, tuning: Tuning, held_out: HeldOut, groups: np.ndarray
) -> Outcomes:
    """The outcomes to report for the rows that gave `tuning`.

    A threshold rests on a few rare rows, so no row is judged by one that it helped to set.
    """
    own = tuning.outcomes(task, held_out)
    if not tuning.threshold:
        return own
    parts = scramble(groups, 0, _SALT) % np.uint64(_PARTS)
    crossed = cross_fitted(functools.partial(Tuning.fit, config, task), task, held_out, parts)
    return own._replace(predicted=crossed.predicted, losses=crossed.losses)


def notes(config: Config, task: Task, labels: np.ndarray) -> list[str]:
    """What the user should know of a tuning from validation rows with these labels."""
    rare = threshold.rare_class(task)
    if rare is None or not _sets_threshold(config):
        return []
    rows = int(np.count_nonzero(labels == rare))
    if rows >= _ENOUGH_RARE_ROWS:
        return []
    return [
        f"The validation rows have {counted(rows, 'row')} of {task.names[rare]}, too few to set a "
        "threshold for its F1. The model flags only texts that stand out from the common class, "
        "and may miss many. Label more rows of that class."
    ]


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


def _sets_threshold(config: Config) -> bool:
    """Balanced class weights have already said where the classes part."""
    return config.train.threshold == "auto" and config.train.class_weight == "none"
