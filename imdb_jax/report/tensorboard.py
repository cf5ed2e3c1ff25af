"""A run's history as a TensorBoard event file, written without TensorFlow."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from imdb_jax.config.values import spell
from imdb_jax.display import terminal
from imdb_jax.display.text import printable
from imdb_jax.storage import files
from imdb_jax.storage.run_folder import History

_EVENTS = "events.out.tfevents.imdb_jax"


def write_events(folder: Path, history: History, hyperparameters: Mapping[str, Any]) -> None:
    """Writes one file into `folder`: a scalar for each column and epoch, and the hparams."""
    try:
        from tensorboard.summary.writer.record_writer import RecordWriter
    except ImportError:
        terminal.say("No TensorBoard events were written: they need `pip install tensorboard`.")
        return
    older = own_files(folder)
    # A running TensorBoard reads each name once, and goes on only to names that sort later.
    with (
        files.writing(folder / f"{_EVENTS}.{time.time_ns()}") as scratch,
        scratch.open("wb") as file,
    ):
        writer = RecordWriter(file)
        for event in _events(history, hyperparameters):
            writer.write(event.SerializeToString(deterministic=True))
    retire(older, folder)


def retire(older: Iterable[Path], folder: Path) -> None:
    """Removes event files, and leaves an empty one in `folder` for each that had events.

    TensorBoard's Python loader never gets past a file that has gone while it was reading it.
    """
    for path in older:
        had_events = path.stat().st_size > 0
        path.unlink()
        if had_events and folder.is_dir():
            (folder / path.name).touch()


def own_files(folder: Path) -> list[Path]:
    return list(filter(files.is_ours, folder.glob(f"{_EVENTS}*")))


def _events(history: History, hyperparameters: Mapping[str, Any]) -> Iterator[Any]:
    from tensorboard.compat.proto.event_pb2 import Event

    elapsed = list(itertools.accumulate((row.get("seconds", 0.0) for row in history), initial=0.0))
    started = time.time() - elapsed[-1]
    yield Event(wall_time=started, file_version="brain.Event:2")
    # From the second start that it sees, TensorBoard drops the points that it has read before.
    yield from [Event(wall_time=started, session_log={"status": "START"})] * 2
    yield Event(wall_time=started, summary={"value": [_hparams(hyperparameters, started)]})
    for row, seconds in zip(history, elapsed[1:], strict=True):
        scalars = [{"tag": name, "simple_value": row[name]} for name in row if name != "epoch"]
        yield Event(wall_time=started + seconds, step=int(row["epoch"]), summary={"value": scalars})


def _hparams(hyperparameters: Mapping[str, Any], started: float) -> dict[str, Any]:
    from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

    data = HParamsPluginData(session_start_info={"start_time_secs": started})
    for name, value in hyperparameters.items():
        cell = data.session_start_info.hparams[name]
        if isinstance(value, bool):
            cell.bool_value = value
        elif isinstance(value, int | float):
            cell.number_value = value
        else:
            cell.string_value = printable(spell(value))
    plugin = {"plugin_name": "hparams", "content": data.SerializeToString(deterministic=True)}
    return {
        "tag": "_hparams_/session_start_info",
        "metadata": {"plugin_data": plugin},
        "tensor": {"dtype": "DT_FLOAT", "float_val": [0.0]},  # readers skip a value without one
    }
