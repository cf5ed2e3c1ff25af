"""Takes a folder for one run, without harming what is already there."""

import contextlib
import itertools
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import filelock

from imdb_jax.config.schema import Config
from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.report import tensorboard
from imdb_jax.runs import checkpoints, origin
from imdb_jax.runs.origin import is_run
from imdb_jax.runs.provenance import Inputs
from imdb_jax.storage import files, run_folder

_FOLDERS = (run_folder.CHECKPOINTS, run_folder.START, run_folder.TENSORBOARD)
# In the order of removal: without the first the run is unfinished, without the last it is gone.
_NAMES = (
    *(run_folder.METRICS, *_FOLDERS, run_folder.MODEL, run_folder.STATE, run_folder.HISTORY),
    *(run_folder.DIAGNOSTICS, run_folder.REPORT, run_folder.CONFIG, run_folder.INPUTS),
)
_STAGES = ("train", "refit")  # the folders within checkpoints/
_LOCK = ".lock"
_BEFORE_UPGRADE = "before-upgrade"
_REPLACED = ".replaced"  # an overwritten run waits here until the new one is finished


@contextlib.contextmanager
def locked(folder: Path, name: str = _LOCK, *, wait: bool = False) -> Iterator[None]:
    lock = filelock.FileLock(folder / name, timeout=-1 if wait else 0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise UserError(f"Another process is working in {folder}. Wait, or use another.") from None
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def claim(folder: Path, config: Config, inputs: Inputs, *, overwrite: bool) -> Iterator[None]:
    """Within the block, the folder is new or holds this very run, and is ours alone."""
    start = Path(config.train.continue_from)
    if start.is_absolute() and start.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"To continue {start}, use another --workdir.")
    with locked(folder):
        _make_room(folder, config, inputs, overwrite)
        for caveat in origin.caveats(folder, config):
            terminal.say(caveat)
        try:
            with origin.recorded(folder, config, inputs):
                yield
        except UserError:
            if not (run_folder.is_finished(folder) or any(map(Path.is_file, _checkpoints(folder)))):
                _clear(folder)  # so that the corrected command is not refused as another run
                _put_back(folder)
            raise
        if _is_folder(events := folder / _REPLACED / run_folder.TENSORBOARD):
            tensorboard.retire(tensorboard.own_files(events), folder / run_folder.TENSORBOARD)
        _clear_replaced(folder)


def remove_checkpoints(folder: Path) -> None:
    files.remove(_checkpoints(folder))


def _make_room(folder: Path, config: Config, inputs: Inputs, overwrite: bool) -> None:
    if not (is_run(folder) or is_run(folder / _REPLACED)):
        refuse_taken(folder, (*_NAMES, run_folder.SWEEP), "run")
    if overwrite or not files.is_ours(folder / run_folder.METRICS):
        _refuse_obstacles(folder)  # now, and not when training is over
    if not (run_folder.is_finished(folder) or _is_replacement(folder)):
        _put_back(folder)  # whatever a killed process left aside
    changes = origin.differences(folder, config, inputs)
    if origin.SPLIT_OTHERWISE in changes and not (overwrite or run_folder.is_finished(folder)):
        _start_again(folder)
        changes = []
    if changes and not overwrite:
        advice = "For a new run, use another --workdir, or --overwrite to replace this one."
        if origin.other_settings(folder, config):
            name = shlex.quote(str(folder))
            advice = f"To resume or show it, give only: --config {name} --workdir {name}\n{advice}"
        raise UserError(f"{folder} holds another run ({'; '.join(changes)}).\n{advice}")
    for place in (folder, *filter(_is_folder, _own_paths(folder))):
        files.remove_scratch(place)
    if overwrite and run_folder.is_finished(folder):
        _clear_replaced(folder)
        remove_checkpoints(folder)
        _move(_own_paths(folder), folder, folder / _REPLACED)
    elif changes or (overwrite and origin.upgrades(folder, config)):
        _clear(folder)


def _start_again(folder: Path) -> None:
    """For a stopped run of an earlier release, whose weights have seen today's validation rows."""
    aside = folder / _BEFORE_UPGRADE
    refuse_taken(aside, _NAMES, "new")
    _move(_own_paths(folder), folder, aside)
    terminal.say(
        "An earlier release began this run on other training rows: it found near-copies otherwise, "
        f"or the data has changed. Training starts again, and the stopped run is kept in {aside}."
    )


def _is_folder(path: Path) -> bool:
    """A link leads to what may be another run's or the user's, so it is never followed."""
    return path.is_dir() and not path.is_symlink()


def _refuse_obstacles(folder: Path) -> None:
    stages = [f"{run_folder.CHECKPOINTS}/{stage}" for stage in _STAGES]
    for name in (*_NAMES, *stages, _REPLACED):
        is_right = _is_folder if name in (*_FOLDERS, *stages, _REPLACED) else files.is_ours
        if os.path.lexists(folder / name) and not is_right(folder / name):
            raise files.in_the_way(folder / name)


def _own_paths(folder: Path) -> list[Path]:
    """The run's files, each folder after what is ours in it, and nothing that the user added."""
    paths: list[Path] = []
    for path in (folder / name for name in _NAMES):
        if path.name not in _FOLDERS:
            paths += filter(files.is_ours, [path])
        elif path.name == run_folder.CHECKPOINTS:
            paths += _checkpoints(folder)
        elif _is_folder(path) and path.name == run_folder.TENSORBOARD:
            paths += [*tensorboard.own_files(path), path]
        elif _is_folder(path):
            paths += _own_paths(path) if is_run(path) else []
            paths += [*filter(files.is_ours, [path / _LOCK]), path]
    return paths


def _checkpoints(folder: Path) -> list[Path]:
    top = folder / run_folder.CHECKPOINTS
    if not _is_folder(top):
        return []
    stages = filter(_is_folder, (top / stage for stage in _STAGES))
    return [path for stage in stages for path in (*checkpoints.own_paths(stage), stage)] + [top]


def _is_replacement(folder: Path) -> bool:
    """Whether a whole run waits aside, and another has begun in its place.

    The inputs leave last and return first, so they are aside only while all the rest is.
    """
    return is_run(folder / _REPLACED) and (folder / run_folder.CONFIG).exists()


def _put_back(folder: Path) -> None:
    if _is_folder(aside := folder / _REPLACED):
        _move(_own_paths(aside)[::-1], aside, folder)
    _clear_replaced(folder)


def _clear(folder: Path) -> None:
    files.remove(_own_paths(folder))


def _clear_replaced(folder: Path) -> None:
    if _is_folder(folder / _REPLACED):
        files.remove([*_own_paths(folder / _REPLACED), folder / _REPLACED])


def _move(paths: Sequence[Path], source: Path, target: Path) -> None:
    moves = {path: target / path.relative_to(source) for path in paths if path.is_file()}
    for moved in moves.values():
        files.refuse_foreign(moved)
    for path, moved in moves.items():
        moved.parent.mkdir(parents=True, exist_ok=True)
        files.rename(path, moved)
    files.remove(paths)  # the folders that are now empty


def refuse_taken(folder: Path, names: Iterable[str], kind: str) -> None:
    """For a folder that is not ours: nothing in it may be replaced."""
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise UserError(
            f"{folder} is not a {kind} folder but holds {taken[0]}. Use another workdir."
        )


def set_aside_other_run(folder: Path, config: Config, inputs: Inputs) -> None:
    """Renames `best` to `best-1`, say, if it holds a different run, or one of other code."""
    if _holds_other(folder, config, inputs):
        names = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(1))
        folder.rename(next(name for name in names if not os.path.lexists(name)))


def holds_finished(folder: Path, config: Config, inputs: Inputs) -> bool:
    is_finished = is_run(folder) and run_folder.is_finished(folder)
    return is_finished and not _holds_other(folder, config, inputs)


def _holds_other(folder: Path, config: Config, inputs: Inputs) -> bool:
    return bool(origin.differences(folder, config, inputs) or origin.upgrades(folder, config))
