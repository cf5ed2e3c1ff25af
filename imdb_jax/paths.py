"""Paths as users type them, the cache's place, and the JSON that is found at a path."""

import json
import os
from pathlib import Path
from typing import Any

from imdb_jax.errors import UserError

PathLike = str | os.PathLike[str]


def typed_path(path: PathLike) -> Path:
    """With `~` expanded, which neither Python nor a shell does in --output=~/x."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for ~$book.xlsx)


def cache_folder() -> Path:
    """Where prepared data, features and compiled code are kept."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "imdb_jax")
    return typed_path(os.environ.get("IMDB_JAX_CACHE") or default).absolute()


def read_json(path: Path) -> dict[str, Any]:
    value = read_json_value(path)
    if not isinstance(value, dict):
        raise UserError(f"{path} must hold a JSON object, not a {type(value).__name__}.")
    return value


def read_json_value(path: Path) -> object:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}.") from error
