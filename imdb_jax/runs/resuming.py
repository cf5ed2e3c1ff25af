"""Runs a stage so that it survives a kill: from its last checkpoint, saving new ones."""

import contextlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.runs import interruption
from imdb_jax.runs.checkpoints import Checkpoints, checkpoints_in
from imdb_jax.storage import tensor_file
from imdb_jax.training.loop import Stage


def run_stage(stage: Stage, folder: Path, meanwhile: Callable[[], None] | None = None) -> None:
    """`meanwhile` runs beside the epochs after the first, which leave Python idle."""
    checkpoints = checkpoints_in(folder, stage.trial.config)
    _resume(stage, checkpoints, folder)
    saved_at, interval = time.monotonic(), stage.trial.config.train.checkpoint_seconds
    with (
        interruption.deferred() as signals,
        ThreadPoolExecutor(1) as spare,
        contextlib.closing(stage.epochs()) as epochs,
    ):
        for _ in epochs:
            if meanwhile and len(stage.trial.history) == 1:
                spare.submit(meanwhile)
            if signals or time.monotonic() - saved_at >= interval:
                _save(stage, checkpoints)
                saved_at = time.monotonic()
                if signals:
                    break


def _save(stage: Stage, checkpoints: Checkpoints) -> None:
    arrays = {
        **tensor_file.prefixed("state", stage.engine.state()),
        **tensor_file.prefixed("best", stage.best_weights),
        "validation_logits": stage.validation_logits,
    }
    checkpoints.save(len(stage.trial.history), arrays, {"history": stage.trial.history})


def _resume(stage: Stage, checkpoints: Checkpoints, folder: Path) -> None:
    try:
        saved = checkpoints.latest()
    except UserError as error:
        raise UserError(
            f"{error}\nTo start again from the first epoch, delete {folder}."
        ) from error
    if saved is None:
        return
    arrays, header = saved
    stage.engine.restore(tensor_file.under("state", arrays))
    stage.best_weights = tensor_file.under("best", arrays)
    stage.validation_logits = arrays["validation_logits"]
    for row in header["history"]:
        stage.trial.record(row)
    if not stage.quiet:
        terminal.say(f"Resuming after epoch {len(stage.trial.history)}.")
