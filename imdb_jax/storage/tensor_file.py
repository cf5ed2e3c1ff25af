"""Named arrays and a JSON header in one versioned, checksummed safetensors file."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from imdb_jax.errors import UserError
from imdb_jax.storage import files

Arrays = dict[str, np.ndarray]

# One metadata key, because safetensors writes several in a random order.
_HEADER_KEY = "imdb_jax"


@dataclass(frozen=True)
class Format:
    """A kind of stored thing, and the newest version of it that this release knows."""

    kind: str
    version: int

    def stamp(self) -> dict[str, Any]:
        return {"kind": self.kind, "format_version": self.version}

    def check(self, header: object, path: Path) -> None:
        stamp = header if isinstance(header, dict) else {}
        version = stamp.get("format_version")
        if not isinstance(version, int) or stamp.get("kind") != self.kind:
            raise UserError(f"{path} is not an imdb_jax {self.kind} file.")
        if version > self.version:
            raise UserError(
                f"{path} has {self.kind} format {version}, newer than the "
                f"{self.version} that this release reads. Upgrade imdb_jax."
            )


def save(
    path: Path,
    kind: Format,
    arrays: Mapping[str, np.ndarray],
    header: Mapping[str, object],
    *,
    overwrite: bool = False,
) -> None:
    """`overwrite` is as in `files.writing`."""
    # safetensors silently saves wrong values for an array that is not contiguous.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    stamped = seal(kind, contiguous, header)
    with files.writing(path, overwrite=overwrite) as scratch:
        mode = scratch.stat().st_mode
        try:
            safetensors.numpy.save_file(contiguous, scratch, {_HEADER_KEY: json.dumps(stamped)})
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error
        scratch.chmod(mode)  # safetensors ignores the umask and makes its files private


def load(path: Path, kind: Format) -> tuple[Arrays, dict[str, Any]]:
    if not path.is_file():
        raise UserError(f"There is no {kind.kind} file at {path}.")
    try:
        with safetensors.safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {}).get(_HEADER_KEY, "null"))
            kind.check(header, path)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, json.JSONDecodeError, OSError) as error:
        raise UserError(f"{path} is cut short or is not a {kind.kind} file ({error}).") from error
    verify(arrays, header, path)
    return arrays, header


def seal(kind: Format, arrays: Arrays, header: Mapping[str, object]) -> dict[str, Any]:
    """The header, with its format and a checksum of both itself and the arrays."""
    stamped = {**kind.stamp(), **header}
    return stamped | {"checksum": _with_header(_checksum(arrays), stamped)}


def verify(arrays: Arrays, header: Mapping[str, object], path: Path) -> None:
    of_arrays = _checksum(arrays)
    # Format 1 left the header out. A newer file that is damaged into saying 1 matches neither.
    is_old = header["format_version"] == 1 and header.get("checksum") == of_arrays
    if not is_old and header.get("checksum") != _with_header(of_arrays, header):
        raise UserError(f"{path} is damaged: its contents do not match their checksum.")


def _with_header(total: int, header: Mapping[str, object]) -> int:
    rest = {name: value for name, value in header.items() if name != "checksum"}
    return zlib.crc32(json.dumps(rest).encode(), total)


def _checksum(arrays: Arrays) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total)
        total = zlib.crc32(array.reshape(-1).view(np.uint8).data, total)
    return total


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The inverse of `prefixed`."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}
