"""Turns what an epoch gave into a row of the history."""

import numpy as np

from imdb_jax.config import factories
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.storage.run_folder import HISTORY_COLUMNS
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import Engine, EpochOutput


class Scorekeeper:
    """For the trial at `index` in its cohort."""

    def __init__(self, engine: Engine, index: int, config: Config, data: TrainingData) -> None:
        self._engine, self._index, self._config, self._data = engine, index, config, data
        self._metrics = {name: factories.find(name)(config) for name in config.train.metrics}

    @np.errstate(all="ignore")  # the trial reports divergence
    def row(self, output: EpochOutput, train_labels: np.ndarray) -> dict[str, float]:
        """`train_labels` are in the order of the epoch's batches."""
        data, index = self._data, self._index
        row = self._scores(output.train_logits[index], train_labels)
        scored = output.scored_logits[index]
        if data.validation:
            row |= self._validate(scored[: len(data.validation.rows)], data.validation.labels)
        if len(data.flipped):
            given = data.train.labels[data.flipped]
            row["memorized"] = data.task.accuracy(scored[-len(given) :], given)
        for name, values in output.scalars.items():
            if name in (*row, *HISTORY_COLUMNS, "objective", "val_objective"):
                raise UserError(f"The history already has a {name}. Rename the step's metric.")
            row[name] = float(values[index])
        return row | {"penalty": float(output.penalty[index])}

    def _scores(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """`loss` is always plain cross-entropy, so that any two runs can be compared."""
        task, train = self._data.task, self._config.train
        scores = {"loss": task.loss(logits, labels), "accuracy": task.accuracy(logits, labels)}
        if train.loss != "cross_entropy" or train.class_weight != "none":
            weights = self._data.class_weights(self._config)[labels]
            scores["objective"] = float(np.mean(self._engine.row_losses(logits, labels) * weights))
        return scores

    def _validate(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        task = self._data.task
        accuracy = task.accuracy(logits, labels)
        if not (known := task.knows(labels)).all():  # the others are mistakes, and have no loss
            logits, labels = logits[known], labels[known]
        scores = self._scores(logits, labels) | {"accuracy": accuracy}
        for reference, metric in self._metrics.items():
            name, targets = reference.rpartition(":")[2], task.targets(labels)
            if name in scores:
                raise UserError(f"The history already has a val_{name}. Rename {reference}.")
            scores[name] = float(metric(logits, targets)) if np.isfinite(logits).all() else np.nan
        return {f"val_{name}": score for name, score in scores.items()}
