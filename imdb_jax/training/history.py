"""Turns what an epoch gave into a row of the history."""

import numpy as np

from imdb_jax.config import factories
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.storage.run_folder import history_columns
from imdb_jax.training.arrays import Split, TrainingData
from imdb_jax.training.engine import Engine, EpochOutput


class Scorekeeper:
    """For the trial at `index` in its cohort."""

    def __init__(self, engine: Engine, index: int, config: Config, data: TrainingData) -> None:
        self._engine, self._index, self._config, self._data = engine, index, config, data
        self._metrics = {name: factories.find(name)(config) for name in config.train.metrics}
        # Only where training minimizes something else than the plain loss is that recorded too.
        is_weighted = config.train.class_weight != "none" or data.train.weights is not None
        self._has_objective = is_weighted or config.train.loss != "cross_entropy"

    @np.errstate(all="ignore")  # the trial reports divergence
    def row(self, output: EpochOutput, order: np.ndarray) -> dict[str, float]:
        """`order` has the numbers of the training rows, as the epoch's batches took them."""
        data, index = self._data, self._index
        row = self._scores(output.train_logits[index], data.train, order)
        scored = output.scored_logits[index]
        if data.validation:
            row |= self._validate(scored[: len(data.validation.rows)], data.validation)
        if len(data.flipped):
            given = data.train.labels[data.flipped]
            row["memorized"] = data.task.score(scored[-len(given) :], given)
        for name, values in output.scalars.items():
            if name in (*row, *history_columns(data.task), "objective", "val_objective"):
                raise UserError(f"The history already has a {name}. Rename the step's metric.")
            row[name] = float(values[index])
        return row | {"penalty": float(output.penalty[index])}

    def _scores(self, logits: np.ndarray, split: Split, rows: np.ndarray) -> dict[str, float]:
        """`loss` is always the task's own, so that any two runs can be compared."""
        task, labels = self._data.task, split.labels[rows]
        scores = task.epoch_scores(logits, labels)
        if self._has_objective:
            weights = self._data.row_weights(self._config, split)[rows]
            scores["objective"] = float(np.mean(self._engine.row_losses(logits, labels) * weights))
        return scores

    def _validate(self, logits: np.ndarray, split: Split) -> dict[str, float]:
        task = self._data.task
        of_all = {task.measures[0].name: task.score(logits, split.labels)}
        known = task.knows(split.labels)  # the others are mistakes, and have no loss
        logits, labels = logits[known], split.labels[known]
        scores = self._scores(logits, split, known) | of_all
        for reference, metric in self._metrics.items():
            name, targets = reference.rpartition(":")[2], task.targets(labels)
            if name in scores:
                raise UserError(f"The history already has a val_{name}. Rename {reference}.")
            scores[name] = float(metric(logits, targets)) if np.isfinite(logits).all() else np.nan
        return {f"val_{name}": score for name, score in scores.items()}
