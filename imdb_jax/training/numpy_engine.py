"""Runs the NumPy baseline in the shared loop."""

from collections.abc import Callable, Sequence

import numpy as np

from imdb_jax.baseline import network, penalties
from imdb_jax.baseline.learner import Learner
from imdb_jax.baseline.losses import LOSSES
from imdb_jax.config.schema import Config
from imdb_jax.randomness import PADDING, EpochPlan, dropout_mask
from imdb_jax.scoring.classification import require_classes
from imdb_jax.storage import tensor_file
from imdb_jax.storage.tensor_file import Arrays
from imdb_jax.training import layer_stats
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import EpochOutput


class NumpyEngine:
    device = "cpu (NumPy)"

    def __init__(self, config: Config, data: TrainingData) -> None:
        self._config, self._data = config, data
        sizes = data.train.rows.width, config.model.hidden, data.task.outputs
        weights = data.with_prior_bias(config, network.initial_weights(config.seed, *sizes))
        self.parameters = sum(weight.size for weight in weights.values())
        self._learner = Learner(config, require_classes(data.task, "backend=numpy"), weights)

    def start_epoch(self, plan: EpochPlan, rates: np.ndarray) -> Callable[[], EpochOutput]:
        return lambda: self._epoch(plan, rates)

    @np.errstate(all="ignore")  # the loop reports divergence
    def _epoch(self, plan: EpochPlan, rates: np.ndarray) -> EpochOutput:
        config, learner, data = self._config, self._learner, self._data
        rows, labels = data.train.rows, data.train.labels
        row_weights = data.row_weights(config, data.train)
        if rate := config.model.input_dropout:
            mask = dropout_mask(plan.input_key, 0, rows.values, rate)
            rows = rows.with_values(rows.values * mask)

        logits, norms = [], []
        for padded, key, rate in zip(plan.batches, plan.step_keys, rates[0].tolist(), strict=True):
            batch = padded[padded != PADDING]
            seen, grads = learner.step(
                rows.take(batch), labels[batch], row_weights[batch], key, rate
            )
            logits.append(seen)
            if config.train.layer_stats:
                norms.append(layer_stats.norms("gradient", grads))

        weights, first, held_back = learner.weights, learner.first_kernel, learner.regularized
        if config.optimizer.sparse:
            weights[first] = penalties.shrink_for_epoch(weights, first, held_back, rates, config)
        self._flush_tiny_numbers()
        outputs, inputs = network.forward(weights, data.scored_rows)
        scalars = {}
        if config.train.layer_stats:
            scalars = {name: np.mean([step[name] for step in norms]) for name in norms[0]}
            scalars |= layer_stats.norms("weight", weights) | layer_stats.dead_units(inputs[1:])
        return EpochOutput(
            np.concatenate(logits)[None],
            data.task.logits(outputs)[None],
            np.array([penalties.l1_l2(weights, held_back.penalized, config.penalty)]),
            {name: np.array([value]) for name, value in sorted(scalars.items())},
        )

    def _flush_tiny_numbers(self) -> None:
        """Averages of a dead unit fade into subnormal floats, which are slow on many processors."""
        for slots in self._learner.slots.values():
            for slot in slots:
                slot[np.abs(slot) < 1e-30] = 0

    def keep(self, trials: Sequence[int]) -> None:
        """There is only one."""

    def row_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return LOSSES[self._config.train.loss](self._learner.task, logits, labels)[0]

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
