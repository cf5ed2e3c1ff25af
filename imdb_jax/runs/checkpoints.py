"""Saves a trial in progress: through Orbax, or in one safetensors file where JAX is not in use."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.storage import files, tensor_file
from imdb_jax.storage.tensor_file import Arrays

FORMAT = tensor_file.Format("checkpoint", 2)

_FILE = "latest.safetensors"
_SPARE_BYTES = 2**15  # for what Orbax writes beside each array
_INDEX = "_METADATA"  # Orbax's list of our arrays, which marks its folder as ours
_ORBAX_PART = re.compile(
    r"_METADATA|_CHECKPOINT_METADATA|_sharding|commit_success\.txt|array_metadatas(/process_0)?"
    r"|ocdbt\.process_0|(ocdbt\.process_0/)?(manifest\.ocdbt|d|d/[0-9a-f]{32})"
)


class Checkpoints(Protocol):
    def save(self, epoch: int, arrays: Arrays, header: dict[str, Any]) -> None: ...

    def latest(self) -> tuple[Arrays, dict[str, Any]] | None: ...


def checkpoints_in(folder: Path, config: Config) -> Checkpoints:
    if config.backend == "jax":
        import jax

        # Across hosts, Orbax would wait for the processes that have no part in this run.
        if jax.process_count() == 1:
            return OrbaxCheckpoints(folder.absolute())
    return FileCheckpoints(folder / _FILE)


def own_paths(folder: Path) -> list[Path]:
    """What either kind of checkpoint has put in `folder`, in the order of removal."""
    paths = [folder / _FILE] if files.is_ours(folder / _FILE) else []
    for epoch in _epoch_folders(folder):
        if _lists_our_arrays(epoch / _INDEX):
            paths += [*_orbax_parts(epoch), epoch]
    return paths


def _lists_our_arrays(index: Path) -> bool:
    return index.is_file() and b"('array" in index.read_bytes()


def _epoch_folders(folder: Path) -> list[Path]:
    numbered = (p for p in folder.glob("*") if p.name.isdecimal() and not p.is_symlink())
    found = (path for path in numbered if any(map(Path.is_file, _orbax_parts(path))))
    return sorted(found, key=lambda path: int(path.name))


def _orbax_parts(epoch: Path) -> list[Path]:
    """Files come before their folders, and the proof comes last."""
    names = (path.relative_to(epoch).as_posix() for path in epoch.rglob("*"))
    ours = sorted(filter(_ORBAX_PART.fullmatch, names), reverse=True)
    return [epoch / name for name in sorted(ours, key=lambda name: name == _INDEX)]


class FileCheckpoints:
    def __init__(self, path: Path) -> None:
        self._path = path

    def save(self, epoch: int, arrays: Arrays, header: dict[str, Any]) -> None:
        tensor_file.save(self._path, FORMAT, arrays, header)

    def latest(self) -> tuple[Arrays, dict[str, Any]] | None:
        return tensor_file.load(self._path, FORMAT) if self._path.exists() else None


class OrbaxCheckpoints:
    """A folder per epoch, which gets its name only when it is whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, epoch: int, arrays: Arrays, header: dict[str, Any]) -> None:
        # Orbax takes neither empty arrays nor every name, so the header lists them.
        layout = {name: (array.dtype.name, array.shape) for name, array in arrays.items()}
        stamped = tensor_file.seal(FORMAT, arrays, header | {"layout": layout})
        tree = {f"array{index}": array for index, array in enumerate(arrays.values()) if array.size}
        tree["header"] = np.frombuffer(json.dumps(stamped).encode(), np.uint8)
        path, older = self._folder / str(epoch), own_paths(self._folder)
        if path.is_dir():
            files.remove([path])  # if a kill left it empty
        files.refuse_foreign(path)
        try:
            with files.scratch_for(path) as scratch:
                _require_room(scratch, tree)
                self._checkpointer().save(scratch / path.name, tree)
                (scratch / path.name).rename(path)
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot write a checkpoint in {self._folder}: {_brief(error)}"
            ) from error
        files.remove(older)

    def latest(self) -> tuple[Arrays, dict[str, Any]] | None:
        if not (epochs := _epoch_folders(self._folder)):
            return None
        path = epochs[-1]
        try:
            tree = self._checkpointer().restore(path)
            header = json.loads(tree["header"].tobytes())
        except Exception as error:  # Orbax reports damage in many ways
            raise UserError(f"{path} is damaged: {_brief(error)}") from error
        FORMAT.check(header, path)
        arrays = {
            name: np.asarray(tree.get(f"array{index}", []), dtype).reshape(shape)
            for index, (name, (dtype, shape)) in enumerate(header["layout"].items())
        }
        tensor_file.verify(arrays, header, path)
        return arrays, header

    @staticmethod
    def _checkpointer() -> Any:
        import orbax.checkpoint as ocp  # slow, and most runs end before their first checkpoint

        return ocp.PyTreeCheckpointer()


def _require_room(folder: Path, tree: Arrays) -> None:
    """A trial write. When Orbax meets a full disk, each of its threads prints a traceback."""
    folder.mkdir(parents=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        for array in tree.values():
            file.write(array.tobytes() + bytes(_SPARE_BYTES))


def _brief(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).partition("\n")[0][:200]
