"""Saves a trial in progress: through Orbax, or in one safetensors file where JAX is not in use."""

import json
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from imdb_jax import tensor_file
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.runs import workdir
from imdb_jax.tensor_file import Arrays

FORMAT = tensor_file.Format("checkpoint", 2)


class Checkpoints(Protocol):
    def save(self, epoch: int, arrays: Arrays, header: dict[str, Any]) -> None: ...

    def latest(self) -> tuple[Arrays, dict[str, Any]] | None: ...


def checkpoints_in(folder: Path, config: Config) -> Checkpoints:
    if config.backend == "jax":
        import jax

        # Across hosts, Orbax would wait for the processes that have no part in this run.
        if jax.process_count() == 1:
            return OrbaxCheckpoints(folder.absolute())
    return FileCheckpoints(folder / "latest.safetensors")


class FileCheckpoints:
    def __init__(self, path: Path) -> None:
        self._path = path

    def save(self, epoch: int, arrays: Arrays, header: dict[str, Any]) -> None:
        tensor_file.save(self._path, FORMAT, arrays, header)

    def latest(self) -> tuple[Arrays, dict[str, Any]] | None:
        return tensor_file.load(self._path, FORMAT) if self._path.exists() else None


class OrbaxCheckpoints:
    """A folder per epoch, which Orbax gives its name only when it is whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, epoch: int, arrays: Arrays, header: dict[str, Any]) -> None:
        # Orbax takes neither empty arrays nor every name, so the header lists them.
        layout = {name: (array.dtype.name, array.shape) for name, array in arrays.items()}
        stamped = tensor_file.seal(FORMAT, arrays, header | {"layout": layout})
        tree = {f"array{index}": array for index, array in enumerate(arrays.values()) if array.size}
        tree["header"] = np.frombuffer(json.dumps(stamped).encode(), np.uint8)
        try:
            self._checkpointer().save(self._folder / str(epoch), tree, force=True)
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot write a checkpoint in {self._folder}: {_brief(error)}"
            ) from error
        for older in self._folder.iterdir():
            if older.name != str(epoch):
                workdir.remove(older)

    def latest(self) -> tuple[Arrays, dict[str, Any]] | None:
        epochs = [int(path.name) for path in self._folder.glob("*") if path.name.isdigit()]
        if not epochs:
            return None
        path = self._folder / str(max(epochs))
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


def _brief(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
