"""Trains a cohort with JAX: one compiled call per epoch, over data that stays on the device."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from imdb_jax import machine
from imdb_jax.config import factories
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.schema import Config
from imdb_jax.models import compilation, device_rows, functional, objectives, optax_rules
from imdb_jax.models.padding import padded, round_up
from imdb_jax.randomness import EpochPlan, plan_epoch
from imdb_jax.storage.tensor_file import Arrays
from imdb_jax.training import cohorts, devices, limits, sparse_step
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import EpochOutput
from imdb_jax.training.epoch import EpochData, PerRow, Trainer
from imdb_jax.training.stack import Stack, first_trial, for_each_trial

COMPILE_SECONDS = 2.0
# What checkpoints and states call the fields of `Saved`.
_STORED_AS = {"opt_state": "optimizer", "batch_stats": "extras", "extra": "step"}
_WORTH_THREADS = 2**20  # parameters; with fewer, passing them between cores can cost more


class JaxEngine:
    @jax.enable_x64(False)
    def __init__(
        self, step: Callable, configs: Sequence[Config], data: TrainingData, *, alone: bool
    ) -> None:
        """`train.step` may replace `step`. `alone` says that no other trial needs the cores."""
        place = devices.local_placement().for_trials(len(configs))
        self._configs, self._data, self.device = configs, data, place.name
        self._config = config = configs[0]
        self._custom = custom_factories(config)
        self._stack = Stack(place, range(len(configs)), len(configs))
        self._wasted, self._asked_at = 0.0, time.monotonic()
        self._traced = self._stack.put([cohorts.traced_values(config) for config in configs])
        self._rates = self._stack.put([config.optimizer.learning_rate for config in configs])

        width = data.train.rows.width
        model, params, batch_stats = functional.build(config, width, data.task.outputs)
        self.parameters = sum(param.size for param in params.values())
        limits.require_memory(config, data, self.parameters)
        params = data.with_prior_bias(config, params)
        objectives.require_weights(configs, model.regularized)
        if "optimizer.name" in self._custom:
            optax_rules.require_usable(config, params)
        self._first_kernel, self._spare = "".join(model.sparse_kernels), self._spare_features()
        params = {name: self._widened(name, param) for name, param in params.items()}
        task = data.task.static_part()
        own_code = tuple(map(factories.find, self._custom.values()))
        shrinks = any(map(sparse_step.shrinks, configs))
        self.trainer = Trainer(
            cohorts.static_part(config),
            model,
            task,
            step,
            own_code,
            _source_rows(config, data),
            shrinks,
        )
        start = place.replicate((params, batch_stats))  # a cohort shares its seed
        self._state = compilation.run(self.trainer, _initial, self._traced, self._rates, start)

        large = sum(param.size for param in params.values()) > _WORTH_THREADS
        self._one_core = not (place.accelerated or (alone and large))
        size = min(config.train.batch_size, len(data.train.rows))
        cores = 1 if self._one_core or place.accelerated else machine.cores()
        width += self._spare
        layout = device_rows.Layout(size, width, place.method(width, size), cores)
        self._train, self._scored = (
            place.replicate(device_rows.in_batches(rows, layout)) if len(rows) else None
            for rows in (data.train.rows, data.scored_rows)
        )
        self._per_row = place.replicate(_per_row(config, data))
        if config.optimizer.sparse and self._custom.keys() & {"model.factory", "train.step"}:
            batches = self._epoch_data(plan_epoch(0, 0, len(data.train.rows), size))
            lost = compilation.run(
                self.trainer, Trainer.lost_gradient, batches, first_trial(self._state)
            )
            sparse_step.refuse_lost_gradient(float(lost), self._first_kernel)

    def start_epoch(self, plan: EpochPlan, rates: np.ndarray) -> Callable[[], EpochOutput]:
        arguments = self.arguments(plan, rates)
        self._state, outputs = compilation.run(
            self.trainer, cohort_epoch, *arguments, donate=True, one_core=self._one_core
        )
        for output in jax.tree.leaves(outputs):
            output.copy_to_host_async()
        return lambda: self._fetch(outputs)

    def arguments(self, plan: EpochPlan, rates: np.ndarray) -> tuple:
        """What `cohort_epoch` takes after the trainer."""
        return self._state, self._traced, rates[self._stack.trial_of_slot], self._epoch_data(plan)

    def _epoch_data(self, plan: EpochPlan) -> EpochData:
        train: Any = self._train
        return EpochData(
            device_rows.select(train, plan.batches),
            self._per_row,
            self._scored,
            plan.step_keys,
            plan.input_key,
            np.float32(self._config.model.input_dropout) or None,
        )

    def _fetch(self, outputs: tuple) -> EpochOutput:
        slots = self._stack.slots(np.arange(len(self._configs)))
        train, scored, *rest = jax.tree.map(lambda array: np.asarray(array)[slots], outputs)
        rows = len(self._data.train.rows), len(self._data.scored_rows)
        return EpochOutput(train[:, : rows[0]], scored[:, : rows[1]], *rest)

    def keep(self, trials: Sequence[int]) -> None:
        # Each size is compiled, so sizes are powers of two, which later cohorts meet again, and a
        # stack is narrowed once its idle slots have cost about as much time as compiling does.
        narrow = Stack(self._stack.placement, trials, 1 << (len(trials) - 1).bit_length())
        now, idle = time.monotonic(), max(1 - len(narrow) / len(self._stack), 0)
        self._wasted += idle * (now - self._asked_at)
        self._asked_at = now
        if idle and self._wasted >= COMPILE_SECONDS:
            arrays = self._state, self._traced, self._rates
            self._state, self._traced, self._rates = narrow.take(arrays, self._stack)
            self._stack, self._wasted = narrow, 0.0

    def row_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.asarray(compilation.run(self.trainer, Trainer.row_losses, logits, labels))

    def vectorize(self, schedule: Callable) -> Callable:
        return jax.vmap(schedule) if "optimizer.schedule" in self._custom else schedule

    def weights(self) -> Arrays:
        params = self._state.params
        if "train.step" in self._custom:
            params = compilation.run(self.trainer, _eval, self._state, self._traced, self._rates)
        weights = first_trial(params | self._state.batch_stats)
        return {name: self._trimmed(name, array) for name, array in weights.items()}

    def state(self) -> Arrays:
        leaves = jax.tree.leaves_with_path(first_trial(self._state))
        return {_name(path): self._trimmed(_name(path), leaf) for path, leaf in leaves}

    def restore(self, state: Arrays) -> None:
        def restored(path: tuple, like: jax.Array) -> np.ndarray:
            flat = state[_name(path)].ravel()  # as format 1 stored most of them
            return np.pad(flat, (0, like.size - flat.size)).reshape(like.shape)

        self._state = self._stack.placement.split_trials(
            jax.tree.map_with_path(restored, self._state)
        )

    def _spare_features(self) -> int:
        """Unused columns, which let folds with vocabularies of like size share compiled code.

        Their weights are zeros, which stay so unless a researcher's own code moves them.
        """
        bag, most = self._data.featurizer.bag, self._config.features.vocab_size
        if self._custom or bag is None:
            return 0
        return max(min(round_up(bag.width), most) - bag.width, 0)

    def _widened(self, name: str, array: Any) -> Any:
        is_first = self._spare and name == self._first_kernel
        return padded(array, size=len(array) + self._spare) if is_first else array

    def _trimmed(self, name: str, array: np.ndarray) -> np.ndarray:
        is_first = self._spare and name.rpartition("/")[2] == self._first_kernel
        return array[: -self._spare] if is_first else array


def _per_row(config: Config, data: TrainingData) -> PerRow:
    train, weights = data.train, data.row_weights(config, data.train)
    return PerRow(
        padded(train.labels),
        None if (weights == 1).all() else padded(weights),
        padded(train.ids, train.examples.id_count),  # JAX drops a write that is out of bounds
        {name: padded(array) for name, array in data.extras(config).items()},
    )


def _source_rows(config: Config, data: TrainingData) -> int:
    """0 unless the step's factory asks for it, so that data sets of like size share their code."""
    rows = data.train.examples.id_count
    if config.train.step and factories.asked_for(factories.find(config.train.step), rows=rows):
        return rows
    return 0


def cohort_epoch(trainer: Trainer, state: Any, traced: Any, rates: Any, data: EpochData) -> Any:
    return for_each_trial(functools.partial(trainer.epoch, data), state, traced, rates)


def _initial(trainer: Trainer, traced: Any, rates: Any, start: tuple) -> Any:
    return for_each_trial(functools.partial(trainer.initial_state, *start), traced, rates)


def _eval(trainer: Trainer, state: Any, traced: Any, rates: Any) -> Any:
    return for_each_trial(trainer.eval_params, state, traced, rates)


def _name(path: tuple) -> str:
    field, slash, rest = jax.tree_util.keystr(path, simple=True, separator="/").partition("/")
    return _STORED_AS.get(field, field) + slash + rest
