"""Lets a stage survive a kill: it starts from its last checkpoint, and saves new ones."""

import contextlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.runs import interruption
from imdb_jax.runs.checkpoints import Checkpoints, checkpoints_in
from imdb_jax.storage import tensor_file
from imdb_jax.training import limits
from imdb_jax.training.stage import Stage


@contextlib.contextmanager
def checkpointing(
    stage: Stage, folder: Path, say: terminal.Say, meanwhile: Callable[[], None] | None = None
) -> Iterator[Callable[[], None]]:
    """Restores the last checkpoint, and yields a function that saves a new one when it is due.

    `meanwhile` runs beside the epochs after the first, which leave Python idle.
    """
    limits.require_memory(stage.trial.config, stage.data, stage.engine.parameters, checkpoints=True)
    checkpoints = checkpoints_in(folder, stage.trial.config)
    _resume(stage, checkpoints, folder)
    if stage.trial.history:
        say(f"Resuming after epoch {len(stage.trial.history)}.")
    saved_at, interval = time.monotonic(), stage.trial.config.train.checkpoint_seconds

    with interruption.deferred() as signals, ThreadPoolExecutor(1) as spare:

        def after_epoch() -> None:
            nonlocal saved_at
            if meanwhile and len(stage.trial.history) == 1:
                spare.submit(meanwhile)
            must_stop = bool(signals)  # read once: a signal may come while saving
            if must_stop or time.monotonic() - saved_at >= interval:
                _save(stage, checkpoints)
                saved_at = time.monotonic()
            if must_stop:
                raise interruption.Interrupted(signals[0])

        yield after_epoch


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
