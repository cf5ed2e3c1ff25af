"""The training loop, for every backend and any size of cohort."""

import itertools
import time
from collections.abc import Iterator, Sequence

import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.randomness import plan_epoch
from imdb_jax.training import limits
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import Engine, advising_on_imports
from imdb_jax.training.history import Scorekeeper
from imdb_jax.training.trial import Trial, schedule


def make_engine(configs: Sequence[Config], data: TrainingData, *, alone: bool = True) -> Engine:
    """An engine runs a step over an epoch's batches, for each of these configs' trials."""
    limits.require_memory(configs[0], data)
    for config in configs:
        limits.require_meaning(config, data.task)
    if configs[0].backend == "numpy":
        from imdb_jax.training.numpy_engine import NumpyEngine

        (config,) = configs
        return NumpyEngine(config, data)
    with advising_on_imports():
        from imdb_jax.training.jax_engine import JaxEngine
        from imdb_jax.training.sparse_step import sparse_step
        from imdb_jax.training.step import train_step
    step = sparse_step if configs[0].optimizer.sparse else train_step
    return JaxEngine(step, configs, data, alone=alone)


def train_epochs(
    engine: Engine, trials: Sequence[Trial], data: TrainingData, epochs_before: int = 0
) -> Iterator[np.ndarray]:
    """Trains until every trial has stopped, yielding [trials, validation logits] after each epoch.

    `epochs_before` counts those of a run that this one continues, so that no order repeats.
    """
    shared, rows = trials[0].config, len(data.train.rows)
    steps = -(-rows // shared.train.batch_size)
    for trial in trials:
        trial.apply_row_budget(rows)
    schedules = [engine.vectorize(schedule(t.config, t.most_epochs * steps)) for t in trials]
    keepers = [Scorekeeper(engine, index, t.config, data) for index, t in enumerate(trials)]
    done = max(len(trial.history) for trial in trials)
    plans = (
        plan_epoch(shared.seed, epoch, rows, shared.train.batch_size)
        for epoch in itertools.count(epochs_before + done)
    )
    plan, held_out = next(plans), len(data.validation.rows) if data.validation else 0

    while running := [index for index, trial in enumerate(trials) if trial.running]:
        started = time.perf_counter()
        engine.keep(running)
        rates = np.zeros((len(trials), steps), np.float32)
        for i in running:
            rates[i] = trials[i].rate_scale * schedules[i](done * steps + np.arange(steps))

        finish = engine.start_epoch(plan, rates)  # a step for each batch
        order = plan.batches.ravel()[:rows]
        plan, done = next(plans), done + 1  # while the device works
        output = finish()

        for i in running:
            row = {"epoch": done, **keepers[i].row(output, order)}
            row["learning_rate"] = float(str(rates[i, 0]))  # 0.001, not 0.0010000000474
            trials[i].record(row | {"seconds": round(time.perf_counter() - started, 5)})
        yield output.scored_logits[:, :held_out]
