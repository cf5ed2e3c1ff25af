"""Keeps the machine busy: a trial per core on a CPU, stacked trials on accelerators."""

import functools
import threading
from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np

from imdb_jax.config.schema import Config, DataConfig, FeatureConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.runs import background
from imdb_jax.storage.run_folder import History
from imdb_jax.sweeps import planning
from imdb_jax.sweeps.scorecard import BlockScores, Scorecard
from imdb_jax.training.arrays import TrainingData, task_of, training_data
from imdb_jax.training.engine import Engine
from imdb_jax.training.loop import make_engine, train_epochs
from imdb_jax.training.trial import Trial
from imdb_jax.training.tuning import HeldOut, Tuning

Load = Callable[[DataConfig], Dataset]
Outcome = tuple[Trial, dict[str, BlockScores]]


class Replay(Trial):
    """Trains a finished trial again, up to an epoch.

    It goes by the stored history and tuning, so the rows that it is now scored on decide nothing.
    """

    def __init__(self, config: Config, history: History, tuning: Tuning) -> None:
        super().__init__(config)
        self._stored, self.tuning = history, tuning

    @property
    def running(self) -> bool:
        return len(self.history) < len(self._stored)

    def record(self, _: dict[str, float]) -> None:
        super().record(self._stored[len(self.history)])


def run_trials(trials: Sequence[Trial], load: Load) -> Generator[Outcome, None, None]:
    """Yields each trial as it stops, with its scores. Closing the iterator abandons the rest."""
    if not trials:
        return
    waiting = {trial.config: trial for trial in trials}
    first = load(trials[0].config.data)
    plan, workers = planning.plan_cohorts(list(waiting), task_of(first, first.train).outputs)
    building = threading.Lock()

    @functools.lru_cache(maxsize=2)  # the plan keeps trials with the same features together
    def prepare(data: DataConfig, features: FeatureConfig) -> TrainingData:
        # The other folds come from shared tokens, and are not worth writing to disk.
        return training_data(features, load(data), cache=data.fold == 0)

    def train(cohort: planning.Cohort) -> Iterator[Outcome | None]:
        with building:
            data = prepare(cohort[0].data, cohort[0].features)
        engine = make_engine(cohort, data, alone=workers == 1)
        yield from train_cohort(engine, [waiting[config] for config in cohort], data)

    yield from background.in_threads([functools.partial(train, part) for part in plan], workers)


def train_cohort(
    engine: Engine, trials: Sequence[Trial], data: TrainingData
) -> Iterator[Outcome | None]:
    """Yields None after each epoch, and each trial when it stops."""
    cards = {index: _scorecard(trial, engine, data) for index, trial in enumerate(trials)}
    for validation_logits in train_epochs(engine, trials, data):
        for index, card in list(cards.items()):
            trial = trials[index]
            if not trial.diverged:
                penalized = trial.config.train.monitor == "penalized_loss"
                logits = validation_logits[index]
                is_best = trial.best_epoch == len(trial.history)
                penalty = trial.history[-1]["penalty"] if penalized else 0.0
                card.add_epoch(logits, penalty, best=is_best)
            if not trial.running:
                yield trial, {} if trial.diverged else card.scores()
                del cards[index]
        yield None


def _scorecard(trial: Trial, engine: Engine, data: TrainingData) -> Scorecard:
    assert data.validation
    config, task = trial.config, data.task
    labels = task.with_known(data.validation.labels)
    weights = data.row_weights(config, data.validation)
    losses = task.row_losses if config.train.loss == "cross_entropy" else engine.row_losses

    def objective(logits: np.ndarray) -> np.ndarray:
        return losses(logits, labels) * weights

    def tune(held_out: HeldOut) -> Tuning:
        if isinstance(trial, Replay):
            return trial.tuning
        return Tuning.fit(config, task, held_out)

    blank = data.featurizer.is_blank(data.validation.rows)
    rows = data.validation.examples
    return Scorecard(task, rows, objective, tune, blank, weights, data.class_sizes)
