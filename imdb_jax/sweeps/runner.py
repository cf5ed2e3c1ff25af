"""Keeps the machine busy: a trial per core on a CPU, stacked trials on accelerators."""

import collections
import functools
import queue
import threading
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from imdb_jax import machine
from imdb_jax.config.schema import Config, DataConfig, FeatureConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.training import cohorts, limits
from imdb_jax.training.arrays import TrainingData, training_data
from imdb_jax.training.engine import make_engine
from imdb_jax.training.loop import train_epochs
from imdb_jax.training.trial import Trial

Item = TypeVar("Item")

_MEMORY_SHARE = 0.5  # the rest is for data and for the compiler's scratch space
_COHORTS_AT_ONCE = 3  # on one accelerator, so that some compile while another trains


def run_trials(
    configs: Sequence[Config], load: Callable[[DataConfig], Dataset]
) -> Generator[Trial, None, None]:
    """Yields each trial as it stops. Closing the iterator abandons the rest."""
    if not configs:
        return
    plan, workers = plan_cohorts(configs)
    events: queue.SimpleQueue[Trial | BaseException] = queue.SimpleQueue()
    abandoned, building = threading.Event(), threading.Lock()

    @functools.lru_cache(maxsize=2)  # the plan keeps trials with the same features together
    def problem_for(data: DataConfig, features: FeatureConfig) -> TrainingData:
        dataset = load(data)
        return training_data(features, dataset)

    def train(cohort: list[Config]) -> None:
        try:
            with building:
                problem = problem_for(cohort[0].data, cohort[0].features)
            running = trials = [Trial(config) for config in cohort]
            engine = make_engine(cohort, problem, alone=min(workers, len(plan)) == 1)
            for _ in train_epochs(engine, trials, problem):
                for trial in running:
                    if not trial.running:
                        events.put(trial)
                running = [trial for trial in running if trial.running]
                if abandoned.is_set():
                    return
        except BaseException as error:
            events.put(error)

    pool = ThreadPoolExecutor(workers)
    try:
        for cohort in plan:
            pool.submit(train, cohort)
        for _ in configs:
            if isinstance(event := events.get(), BaseException):
                raise event
            yield event
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def plan_cohorts(configs: Sequence[Config]) -> tuple[list[list[Config]], int]:
    """The cohorts in the order to start them, and how many to train at once."""
    room = machine.memory_bytes() * _MEMORY_SHARE / max(map(_trial_bytes, configs))
    workers, stack_bytes = max(1, min(machine.cores(), int(room))), 0.0
    if any(config.backend == "jax" for config in configs):
        from imdb_jax.training.devices import local_placement

        if (place := local_placement()).accelerated:
            workers = min(workers, _COHORTS_AT_ONCE) if len(place.devices) == 1 else 1
            stack_bytes = place.memory_bytes * len(place.devices) * _MEMORY_SHARE / workers

    plan = []
    for sharing in _grouped(configs, lambda config: (config.data, config.features)):
        queued: list[tuple[int, int, list[Config]]] = []
        for alike in _grouped(sharing, cohorts.cohort_key):
            cost = _trial_bytes(alike[0])
            size = max(1, int(stack_bytes / cost)) if alike[0].backend == "jax" else 1
            queued += [
                (first, -cost, alike[first : first + size]) for first in range(0, len(alike), size)
            ]
        # Shapes take turns, so that no core waits for another's compilation; large ones go first.
        plan += [cohort for *_, cohort in sorted(queued, key=lambda entry: entry[:2])]
    return plan, workers


def _trial_bytes(config: Config) -> int:
    return limits.trial_bytes(config, config.features.vocab_size, config.train.batch_size)


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = collections.defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
