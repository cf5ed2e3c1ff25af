"""Finds the function that `package.module:name` or `file.py:name` refers to."""

import functools
import hashlib
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from imdb_jax.errors import UserError, suggestion


def find(reference: str, built_in: Mapping[str, Callable] | None = None) -> Callable[..., Any]:
    if built_in and reference in built_in:
        return built_in[reference]
    where, _, name = reference.rpartition(":")
    module = _module(reference)
    if not callable(getattr(module, name, None)):
        raise UserError(f"{where} has no function {name}.{suggestion(name, vars(module))}")
    return getattr(module, name)


def source(reference: str) -> str:
    """Text that changes when the factory is edited: that of its file, where it has one."""
    factory, path = find(reference), getattr(_module(reference), "__file__", None)
    if path and Path(path).is_file():
        return Path(path).read_text(encoding="utf-8", errors="replace")
    try:
        return inspect.getsource(factory)  # a notebook's cell
    except (OSError, TypeError):
        return f"{os.getpid()} {id(factory)}"


def find_in_source(reference: str, text: str) -> Callable[..., Any]:
    """Like `find`, with `text` in place of the file."""
    where, _, name = reference.rpartition(":")
    return getattr(_run(Path(where), text.encode()), name)


def _module(reference: str) -> ModuleType:
    where = reference.rpartition(":")[0]
    try:
        return import_file(Path(where)) if is_file(reference) else importlib.import_module(where)
    except UserError:
        raise
    except (ImportError, SyntaxError, ValueError) as error:
        raise UserError(f"Cannot import {reference}: {error}") from error


def is_file(reference: str) -> bool:
    return reference.rpartition(":")[0].endswith(".py")


def import_file(path: Path) -> ModuleType:
    """Runs a Python file once for each version of its text, so edits show in a notebook."""
    try:
        return _run(path.absolute(), path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error


@functools.cache
def _run(path: Path, source: bytes) -> ModuleType:
    module = ModuleType("imdb_jax_user_" + hashlib.sha256(bytes(path) + source).hexdigest()[:12])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up here
    exec(compile(source, path, "exec"), vars(module))
    return module
