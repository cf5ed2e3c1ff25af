"""Takes a folder for one run, without harming what is already there."""

import contextlib
import itertools
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from imdb_jax import files, run_folder
from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.runs import provenance

# In the order of removal: without the first the run is unfinished, without the last it is gone.
_OWN = (
    *(run_folder.METRICS, run_folder.CHECKPOINTS, run_folder.START, run_folder.MODEL),
    *(run_folder.STATE, run_folder.HISTORY, run_folder.DIAGNOSTICS, run_folder.REPORT),
    *(run_folder.TENSORBOARD, run_folder.CONFIG, run_folder.INPUTS),
)
_REPLACED = ".replaced"  # an overwritten run waits here until the new one is finished


def default_folder(name: str, config: Config, inputs: dict) -> Path:
    """The same command finds the same folder, and any other command a new one."""
    settings = fields.identity(provenance.result_settings(config))
    return Path("runs", f"{name}-{provenance.digest([settings, inputs])[:8]}")


@contextlib.contextmanager
def locked(folder: Path, name: str = ".lock", *, wait: bool = False) -> Iterator[None]:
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
def claim(folder: Path, config: Config, inputs: dict, *, overwrite: bool) -> Iterator[None]:
    """Within the block, the folder is new or holds this very run, and is ours alone."""
    start = Path(config.train.continue_from)
    if start.is_absolute() and start.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"To continue {start}, use another --workdir.")
    with locked(folder):
        _make_room(folder, config, inputs, overwrite)
        try:
            if not run_folder.is_finished(folder):
                files.write_json(folder / run_folder.INPUTS, run_folder.FORMAT.stamp() | inputs)
                files.write_json(folder / run_folder.CONFIG, fields.as_dict(config))
            yield
        except UserError:
            if not (run_folder.is_finished(folder) or (folder / run_folder.CHECKPOINTS).exists()):
                _clear(folder)  # so that the corrected command is not refused as another run
                _put_back(folder)
            raise
        remove(folder / _REPLACED)


def _make_room(folder: Path, config: Config, inputs: dict, overwrite: bool) -> None:
    if not (folder / run_folder.INPUTS).exists():
        refuse_taken(folder, (*_OWN, run_folder.SWEEP), "run")
    if not (run_folder.is_finished(folder) or _is_replacement(folder)):
        _put_back(folder)  # whatever a killed process left aside
    changes = _changes(folder, config, inputs)
    if changes and not overwrite:
        raise UserError(
            f"{folder} holds another run ({'; '.join(changes)}).\n"
            "Use another --workdir, or --overwrite to replace it."
        )
    if overwrite and run_folder.is_finished(folder):
        remove(folder / _REPLACED)
        _move(_OWN, folder, folder / _REPLACED)
    elif changes:
        _clear(folder)
    for leftover in folder.glob(f".*{files.PARTIAL_SUFFIX}"):
        leftover.unlink()


def _is_replacement(folder: Path) -> bool:
    """Whether a whole run waits aside, and another has begun in its place.

    The inputs leave last and return first, so they are aside only while all the rest is.
    """
    aside = folder / _REPLACED / run_folder.INPUTS
    return aside.exists() and (folder / run_folder.CONFIG).exists()


def _put_back(folder: Path) -> None:
    _move(reversed(_OWN), folder / _REPLACED, folder)
    remove(folder / _REPLACED)


def _clear(folder: Path) -> None:
    for name in _OWN:
        remove(folder / name)


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).exists():
            target.mkdir(exist_ok=True)
            (source / name).replace(target / name)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def refuse_taken(folder: Path, names: Iterable[str], kind: str) -> None:
    """For a folder that is not ours: nothing in it may be replaced."""
    if taken := [name for name in names if (folder / name).exists()]:
        raise UserError(
            f"{folder} is not a {kind} folder but holds {taken[0]}. Use another workdir."
        )


def set_aside_other_run(folder: Path, config: Config, inputs: dict) -> None:
    """Renames `best` to `best-1`, say, if it holds a different run."""
    if _changes(folder, config, inputs):
        names = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(1))
        folder.rename(next(name for name in names if not name.exists()))


def _changes(folder: Path, config: Config, inputs: dict) -> list[str]:
    if not (folder / run_folder.CONFIG).exists():
        return []  # new, or stopped before any work
    stored = files.read_json(folder / run_folder.INPUTS)
    run_folder.FORMAT.check(stored, folder / run_folder.INPUTS)
    before = fields.from_dict(files.read_json(folder / run_folder.CONFIG))
    changes = fields.differences(*map(provenance.result_settings, (before, config)))
    return changes or [f"{name}: changed" for name in inputs if stored.get(name) != inputs[name]]
