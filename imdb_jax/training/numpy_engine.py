"""Runs the NumPy baseline in the shared loop."""

import dataclasses
from collections.abc import Callable

import numpy as np

from imdb_jax import tensor_file
from imdb_jax.baseline import network, penalties
from imdb_jax.baseline.learner import Learner
from imdb_jax.baseline.losses import LOSSES
from imdb_jax.config.schema import Config
from imdb_jax.randomness import PADDING, EpochPlan, dropout_mask
from imdb_jax.tensor_file import Arrays
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import EpochOutput


class NumpyEngine:
    device = "cpu (NumPy)"

    def __init__(self, config: Config, problem: TrainingData) -> None:
        self._config, self._problem = config, problem
        features = problem.train.rows.width
        weights = network.initial_weights(config.seed, features, config.model.hidden)
        self._learner = Learner(config, weights)

    def start_epoch(self, plan: EpochPlan, rates: np.ndarray) -> Callable[[], EpochOutput]:
        return lambda: self._epoch(plan, rates)

    @np.errstate(all="ignore")  # the loop reports divergence
    def _epoch(self, plan: EpochPlan, rates: np.ndarray) -> EpochOutput:
        config, learner, validation = self._config, self._learner, self._problem.validation
        rows, labels = self._problem.train.rows, self._problem.train.labels
        importance = self._problem.importance(config)[labels.astype(int)]
        if rate := config.model.input_dropout:
            mask = dropout_mask(plan.input_key, 0, rows.values, rate)
            rows = dataclasses.replace(rows, values=rows.values * mask)

        logits = []
        for padded, key, rate in zip(plan.batches, plan.step_keys, rates[0].tolist(), strict=True):
            batch = padded[padded != PADDING]
            logits.append(
                learner.step(rows.take(batch), labels[batch], importance[batch], key, rate)
            )

        weights, first = learner.weights, learner.first_kernel
        if config.optimizer.sparse:
            weights[first] = penalties.shrink_for_epoch(weights[first], rates.sum(), config)
        self._flush_tiny_numbers()
        return EpochOutput(
            np.concatenate(logits)[None],
            (network.forward(weights, validation.rows)[0] if validation else np.zeros(0))[None],
            np.array([penalties.l1_l2(weights, config.penalty)]),
        )

    def _flush_tiny_numbers(self) -> None:
        """Averages of a dead unit fade into subnormal floats, which are slow on many processors."""
        for slots in self._learner.slots.values():
            for slot in slots:
                slot[np.abs(slot) < 1e-30] = 0

    def row_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return LOSSES[self._config.train.loss](logits, labels)[0]

    def vectorize(self, schedule: Callable) -> Callable:
        return schedule

    def weights(self) -> Arrays:
        return {name: weight.copy() for name, weight in self._learner.weights.items()}

    def state(self) -> Arrays:
        learner = self._learner
        slots = {name: np.array(slots, np.float32) for name, slots in learner.slots.items()}
        return {
            **tensor_file.prefixed("params", self.weights()),
            **tensor_file.prefixed("slots", slots),
            "steps": np.array(learner.steps),
        }

    def restore(self, state: Arrays) -> None:
        learner = self._learner
        learner.steps = int(state["steps"])
        for name in learner.weights:
            learner.weights[name] = state[f"params/{name}"].copy()
            learner.slots[name] = list(state[f"slots/{name}"].copy())
