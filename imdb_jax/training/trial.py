"""One trial's history, and the rules that read it: best epoch, plateau, early stop."""

import math
from collections.abc import Callable

from imdb_jax.config import factories
from imdb_jax.config.schema import Config
from imdb_jax.storage.run_folder import History

PLATEAU_MARGIN = 1e-4  # as in Keras, a smaller gain does not count


def constant(config: Config, steps: int) -> Callable:
    return lambda step: config.optimizer.learning_rate + 0 * step


def linear(config: Config, steps: int) -> Callable:
    return lambda step: config.optimizer.learning_rate * (1 - step / steps)


def schedule(config: Config, steps: int) -> Callable:
    """The learning rate as a function of the step."""
    built_in = {"constant": constant, "linear": linear}
    return factories.find(config.optimizer.schedule, built_in)(config, steps)


class Trial:
    """Every counter follows from the history, so replaying that restores them all."""

    def __init__(self, config: Config, rate_scale: float = 1.0) -> None:
        self.config, self.rate_scale = config, rate_scale
        self.most_epochs = config.train.epochs  # the schedule spans these
        self.history: History = []
        self.best_epoch = 0  # none yet: epochs count from 1
        self.rate_cuts: list[int] = []
        self.diverged = False
        self._best = self._gain_best = self._plateau_best = math.inf
        self._gain_epoch = self._plateau_epochs = 0

    def apply_row_budget(self, rows: int) -> None:
        if budget := self.config.train.row_budget:
            self.most_epochs = min(self.most_epochs, -(-budget // rows))

    @property
    def running(self) -> bool:
        epochs = len(self.history)
        out_of_patience = 0 < self.config.train.early_stop <= epochs - self._gain_epoch
        return not (self.diverged or out_of_patience or epochs >= self.most_epochs)

    @property
    def status(self) -> str:
        return "diverged" if self.diverged else "finished"

    def record(self, row: dict[str, float]) -> None:
        self.history.append(row)
        essential = ("loss", "val_loss", "objective", "val_objective", "penalty")
        if all(math.isfinite(row.get(name, 0)) for name in essential):
            self._judge(row)
        else:
            self.diverged = True

    def _judge(self, row: dict[str, float]) -> None:
        train, epoch = self.config.train, len(self.history)
        value = row.get("val_objective", row["val_loss"])
        if train.monitor == "penalized_loss":
            value += row["penalty"]
        if value < self._best:
            self._best, self.best_epoch = value, epoch
        if value < self._gain_best - train.min_gain:
            self._gain_best, self._gain_epoch = value, epoch
        if value < self._plateau_best - PLATEAU_MARGIN:
            self._plateau_best, self._plateau_epochs = value, 0
        else:
            self._plateau_epochs += 1
        if 0 < train.plateau <= self._plateau_epochs:
            self._cut_rate()

    def _cut_rate(self) -> None:
        self.rate_scale *= self.config.train.plateau_factor
        self.rate_cuts.append(len(self.history))
        self._plateau_epochs = 0


class Refit(Trial):
    """Trains for a trial's best number of epochs, with its rate cuts and no validation."""

    def __init__(self, original: Trial) -> None:
        super().__init__(original.config)
        self.most_epochs, self._planned_cuts = original.best_epoch, original.rate_cuts
        # A rate that falls to 0 by the best epoch would leave smaller logits than those that were
        # calibrated. With this scale, the rates add up to the same.
        if self.config.train.calibrate and self.config.optimizer.schedule == "linear":
            self.rate_scale = 2 - original.best_epoch / original.most_epochs

    def apply_row_budget(self, rows: int) -> None:
        """The original trial has already kept to it."""

    def _judge(self, row: dict[str, float]) -> None:
        self.best_epoch = self._gain_epoch = len(self.history)
        if self.best_epoch in self._planned_cuts:
            self._cut_rate()
