"""Trains a cohort with JAX: one compiled call per epoch, over data that stays on the device."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from imdb_jax import machine
from imdb_jax.config import factories
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.schema import Config
from imdb_jax.features.sparse import SparseRows
from imdb_jax.models import compilation, network, optimizers
from imdb_jax.randomness import EpochPlan, batches_of
from imdb_jax.tensor_file import Arrays
from imdb_jax.training import cohorts, devices
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import EpochOutput
from imdb_jax.training.step import Epoch, Program

_WORTH_THREADS = 2**18  # parameters; fewer stay in one core's cache


class JaxEngine:
    def __init__(
        self, configs: Sequence[Config], problem: TrainingData, *, alone: bool = True
    ) -> None:
        """`alone` says that no other trial needs the other cores."""
        self._placement = place = devices.local_placement().for_trials(len(configs))
        self._config = config = configs[0]
        self._problem, self._trials, self.device = problem, len(configs), place.name
        # Every device takes the same number of trials, so the last may be repeated.
        padded = -(-len(configs) // len(place.devices)) * len(place.devices)
        self._slots = np.minimum(np.arange(padded), len(configs) - 1)

        train, validation = problem.train, problem.validation
        structure, params, extras = network.build(config, train.rows.width)
        self._custom = custom_factories(config)
        if "optimizer.name" in self._custom:
            optimizers.require_live_rate(config, params)
        own_code = tuple(map(factories.find, self._custom.values()))
        self.program = Program(cohorts.static_part(config), structure, own_code)
        large = sum(param.size for param in params.values()) > _WORTH_THREADS
        self._one_core = not (place.accelerated or (alone and large))
        self._traced = self._stack([cohorts.traced_values(config) for config in configs])
        rates = self._stack([config.optimizer.learning_rate for config in configs])
        start = place.replicate((params, extras))  # a cohort shares its seed
        self._state = compilation.run(self.program, _initial_state, self._traced, rates, start)

        size = min(config.train.batch_size, len(train.rows))
        cores = 1 if self._one_core or place.accelerated else machine.cores()
        self._train = _on_device(place, train.rows, size, cores)
        self._validation = _on_device(place, validation.rows, size, cores) if validation else None
        self._labels, self._importance = place.replicate((train.labels, problem.importance(config)))

    def arguments(self, plan: EpochPlan, rates: np.ndarray) -> tuple:
        """What `cohort_epoch` takes after the program."""
        train = dataclasses.replace(self._train, rows=plan.batches)
        if train.method == "gather":
            room = devices.capacity(self._problem.train.rows, plan.batches)
            train = dataclasses.replace(train, capacity=room)
        epoch = Epoch(
            train,
            self._labels,
            self._importance,
            self._validation,
            plan.step_keys,
            plan.input_key,
            np.float32(self._config.model.input_dropout) or None,
        )
        return self._state, self._traced, rates[self._slots], epoch

    def start_epoch(self, plan: EpochPlan, rates: np.ndarray) -> Callable[[], EpochOutput]:
        arguments = self.arguments(plan, rates)
        self._state, outputs = compilation.run(
            self.program, cohort_epoch, *arguments, donate=True, one_core=self._one_core
        )
        for output in outputs:
            output.copy_to_host_async()
        return lambda: self._fetch(outputs)

    def _fetch(self, outputs: tuple) -> EpochOutput:
        train, validation, penalty = (np.asarray(output)[: self._trials] for output in outputs)
        held_out = self._problem.validation
        return EpochOutput(
            train[:, : len(self._problem.train.rows)],
            validation[:, : len(held_out.rows) if held_out else 0],
            penalty,
        )

    def row_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.asarray(compilation.run(self.program, Program.row_losses, logits, labels))

    def vectorize(self, schedule: Callable) -> Callable:
        return jax.vmap(schedule) if "optimizer.schedule" in self._custom else schedule

    def weights(self) -> Arrays:
        params, extras = jax.tree.map(_first_trial, (self._state.params, self._state.extras))
        return self.program.network.shaped(params) | extras

    def state(self) -> Arrays:
        leaves = jax.tree.leaves_with_path(self._state)
        return {_name(path): _first_trial(leaf) for path, leaf in leaves}

    def restore(self, state: Arrays) -> None:
        stacked = jax.tree.map_with_path(lambda path, _: state[_name(path)][None], self._state)
        self._state = self._placement.split_trials(jax.tree.map(np.array, stacked))

    def _stack(self, trees: Sequence[Any]) -> Any:
        stacked = jax.tree.map(lambda *values: np.array(values, np.float32)[self._slots], *trees)
        return self._placement.split_trials(stacked)


def cohort_epoch(program: Program, state: Any, traced: Any, rates: Any, epoch: Epoch) -> Any:
    return _for_each_trial(functools.partial(program.epoch, epoch), state, traced, rates)


def _initial_state(program: Program, traced: Any, rates: Any, start: tuple) -> Any:
    return _for_each_trial(functools.partial(program.initial_state, *start), traced, rates)


def _for_each_trial(function: Callable, *stacked: Any) -> Any:
    if len(stacked[-1]) > 1:
        return jax.vmap(function)(*stacked)
    # Batched products of one are slower than plain ones on a CPU.
    result = function(*jax.tree.map(lambda array: array[0], stacked))
    return jax.tree.map(lambda array: jax.numpy.asarray(array)[None], result)


def _first_trial(stacked: jax.Array) -> np.ndarray:
    """A copy, since the next epoch reuses the memory."""
    return np.array(np.asarray(stacked)[0])


def _name(path: tuple) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")


def _on_device(place: devices.Placement, rows: SparseRows, batch_size: int, cores: int) -> Any:
    in_order = place.put_rows(rows, batches_of(np.arange(len(rows)), batch_size))
    return dataclasses.replace(in_order, cores=cores)
