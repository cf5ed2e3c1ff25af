"""Writing files so that a reader sees all of one or none of it."""

import contextlib
import csv
import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.errors import UserError
from imdb_jax.text import spreadsheet_safe

PathLike = str | os.PathLike[str]

PARTIAL_SUFFIX = ".partial"


def typed_path(path: PathLike) -> Path:
    """With `~` expanded, which neither Python nor a shell does in --output=~/x."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for ~$book.xlsx)


def cache_folder() -> Path:
    """Where prepared data, features and compiled code are kept."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "imdb_jax")
    return typed_path(os.environ.get("IMDB_JAX_CACHE") or default).absolute()


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that replaces `path` if the block ends well."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}.") from error


def write_csv(path: Path, columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
    with writing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(spreadsheet_safe, columns))
        writer.writerows([spreadsheet_safe(row.get(name)) for name in columns] for row in rows)
