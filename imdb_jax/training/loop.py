"""The training loop, for every backend and any size of cohort."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from imdb_jax import metrics
from imdb_jax.config import factories
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.randomness import plan_epoch
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import Engine, EpochOutput
from imdb_jax.training.trial import Trial, schedule


def make_engine(configs: Sequence[Config], problem: TrainingData, *, alone: bool = True) -> Engine:
    if configs[0].backend == "numpy":
        from imdb_jax.training.numpy_engine import NumpyEngine

        (config,) = configs
        return NumpyEngine(config, problem)
    try:
        from imdb_jax.training.jax_engine import JaxEngine
    except ImportError as error:
        raise UserError(f"JAX does not import ({error}). Use --config.backend=numpy.") from error
    return JaxEngine(configs, problem, alone=alone)


def train_epochs(
    engine: Engine, trials: Sequence[Trial], problem: TrainingData, epochs_before: int = 0
) -> Iterator[EpochOutput]:
    """Trains until every trial has stopped, yielding after each epoch.

    `epochs_before` counts those of a run that this one continues, so that no order repeats.
    """
    shared, rows = trials[0].config, len(problem.train.rows)
    steps = -(-rows // shared.train.batch_size)
    schedules = [engine.vectorize(schedule(t.config, t.most_epochs * steps)) for t in trials]
    own_metrics = [_own_metrics(trial.config) for trial in trials]
    done = max(len(trial.history) for trial in trials)
    plans = (
        plan_epoch(shared.seed, epoch, rows, shared.train.batch_size)
        for epoch in itertools.count(epochs_before + done)
    )
    plan = next(plans)

    while any(trial.running for trial in trials):
        started = time.perf_counter()
        rates = np.zeros((len(trials), steps), np.float32)  # a stopped trial stands still
        for index, trial in enumerate(trials):
            if trial.running:
                rates[index] = trial.rate_scale * schedules[index](done * steps + np.arange(steps))

        finish = engine.start_epoch(plan, rates)
        labels = problem.train.labels[plan.batches.ravel()[:rows]]
        plan, done = next(plans), done + 1  # while the device works
        output = finish()

        for index, trial in enumerate(trials):
            if trial.running:
                held_out = output.validation_logits[index]
                row = {
                    "epoch": done,
                    **_scores(engine, trial.config, problem, output.train_logits[index], labels),
                    **_validate(engine, trial.config, problem, held_out, own_metrics[index]),
                    "penalty": float(output.penalty[index]),
                    "learning_rate": float(str(rates[index, 0])),  # 0.001, not 0.0010000000474
                    "seconds": round(time.perf_counter() - started, 5),
                }
                trial.record(row)
        yield output


@np.errstate(all="ignore")  # the trial reports divergence
def _scores(
    engine: Engine, config: Config, problem: TrainingData, logits: np.ndarray, labels: np.ndarray
) -> dict[str, float]:
    """`loss` is always plain cross-entropy, so that any two runs can be compared."""
    scores = {
        "loss": metrics.cross_entropy(logits, labels),
        "accuracy": metrics.accuracy(logits, labels),
    }
    if config.train.loss != "cross_entropy" or config.train.class_weight != "none":
        importance = problem.importance(config)[labels.astype(int)]
        scores["objective"] = float(np.mean(engine.row_losses(logits, labels) * importance))
    return scores


def _own_metrics(config: Config) -> dict[str, Callable]:
    return {reference: factories.find(reference)(config) for reference in config.train.metrics}


def _validate(
    engine: Engine,
    config: Config,
    problem: TrainingData,
    logits: np.ndarray,
    own: dict[str, Callable],
) -> dict[str, float]:
    if problem.validation is None:
        return {}
    labels = problem.validation.labels
    scores = _scores(engine, config, problem, logits, labels)
    for reference, metric in own.items():
        name = reference.rpartition(":")[2]
        if name in scores:
            raise UserError(f"The history already has a val_{name}. Rename {reference}.")
        scores[name] = float(metric(logits, labels)) if np.isfinite(logits).all() else np.nan
    return {f"val_{name}": score for name, score in scores.items()}
