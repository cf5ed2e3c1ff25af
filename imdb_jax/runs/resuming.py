"""Trains one trial to its end: shows progress, keeps the best epoch, survives a kill."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from imdb_jax import tensor_file, terminal
from imdb_jax.errors import UserError
from imdb_jax.runs import interruption
from imdb_jax.runs.checkpoints import Checkpoints, checkpoints_in
from imdb_jax.tensor_file import Arrays
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import Engine
from imdb_jax.training.loop import train_epochs
from imdb_jax.training.trial import Trial


@dataclass
class Best:
    weights: Arrays = field(default_factory=dict)
    validation_logits: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))


def fit(
    engine: Engine,
    trial: Trial,
    problem: TrainingData,
    folder: Path,
    *,
    epochs_before: int = 0,
    quiet: bool,
    meanwhile: Callable[[], None] | None = None,
) -> Best:
    """`folder` holds the checkpoints. If there is one, training goes on from it.

    `meanwhile` runs beside the epochs after the first, which leave Python idle.
    """
    checkpoints = checkpoints_in(folder, trial.config)
    best = _resume(engine, trial, checkpoints, folder)
    if trial.history and not quiet:
        terminal.say(f"Resuming after epoch {len(trial.history)}.")
    progress = terminal.Progress(trial.most_epochs, "epoch", done=len(trial.history), quiet=quiet)
    saved_at = time.monotonic()

    with interruption.deferred() as signals, progress, ThreadPoolExecutor(1) as spare:
        for output in train_epochs(engine, [trial], problem, epochs_before):
            if meanwhile and len(trial.history) == 1:
                spare.submit(meanwhile)
            if trial.best_epoch == len(trial.history):
                best = Best(engine.weights(), output.validation_logits[0])
            progress.advance(status=_describe(trial.history[-1]))
            if signals or time.monotonic() - saved_at >= trial.config.train.checkpoint_seconds:
                _save(engine, trial, best, checkpoints)
                saved_at = time.monotonic()
                if signals:
                    break
    return best


def _save(engine: Engine, trial: Trial, best: Best, checkpoints: Checkpoints) -> None:
    arrays = {
        **tensor_file.prefixed("state", engine.state()),
        **tensor_file.prefixed("best", best.weights),
        "validation_logits": best.validation_logits,
    }
    checkpoints.save(len(trial.history), arrays, {"history": trial.history})


def _resume(engine: Engine, trial: Trial, checkpoints: Checkpoints, folder: Path) -> Best:
    try:
        saved = checkpoints.latest()
    except UserError as error:
        raise UserError(
            f"{error}\nTo start again from the first epoch, delete {folder}."
        ) from error
    if saved is None:
        return Best()
    arrays, header = saved
    engine.restore(tensor_file.under("state", arrays))
    for row in header["history"]:
        trial.record(row)
    return Best(tensor_file.under("best", arrays), arrays["validation_logits"])


def _describe(row: dict[str, float]) -> str:
    shown = ("loss", "accuracy", "val_loss", "val_accuracy")
    return "  ".join(f"{name} {row[name]:.4f}" for name in shown if name in row)
