"""A hash of what a function does: its code and the values that it uses.

A lambda, a closure or a notebook's function has no file to compare. With this, the same script
resumes its own run, and one whose function was changed is told that it is another run.
"""

import contextlib
import functools
import hashlib
import logging
import sys
from collections.abc import Mapping
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

from imdb_jax.config.user_code import is_library

_DEEPEST = 60  # beyond this, an object counts as different from every other


def fingerprint(function: object) -> str:
    known: dict[int, tuple[object, str]] = {}  # holds each object, so that its id is not reused

    def digest(value: object, depth: int) -> str:
        if isinstance(value, str | int | float | None):
            return repr(value)
        if id(value) not in known:
            known[id(value)] = value, "itself"
            parts = _parts(value) if depth < _DEEPEST else [id(value)]
            digests = [digest(part, depth + 1) for part in parts]
            text = repr(sorted(digests) if isinstance(value, set | frozenset) else digests)
            known[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()
        return known[id(value)][1]

    return digest(function, 0)


def _parts(value: object) -> list[object]:
    """What decides how `value` behaves. Comments, line numbers and file names are left out."""
    match value:
        case FunctionType():
            return _function_parts(value)
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        case MethodType():
            return [value.__func__, value.__self__]
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case property():
            return [value.fget]
        case ModuleType() if _is_users(value):
            return _members(value)
        case ModuleType() | logging.Logger():
            return [getattr(value, "__name__", "")]
        case type() if _is_users(sys.modules.get(value.__module__)):
            return [value.__name__, value.__bases__, *_members(value)]
        case type():
            return [value.__module__, value.__qualname__]
        case Mapping():
            return list(value.items())
        case list() | tuple() | set() | frozenset():
            return [type(value), *value]
    if hasattr(value, "__wrapped__"):  # as after jax.jit
        return [value.__wrapped__]
    if hasattr(value, "__array__"):
        with contextlib.suppress(TypeError):  # a random key cannot be converted
            array = np.asarray(value)
            if array.dtype.hasobject:
                return [array.tolist()]
            return [str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
    return [type(value), getattr(value, "__dict__", None) or repr(value)]


def _function_parts(function: FunctionType) -> list[object]:
    parts: list[object] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # not assigned yet
            parts.append(cell.cell_contents)
    if not is_library(function.__code__.co_filename):
        names = sorted(_names(function.__code__) & function.__globals__.keys() - {"__name__"})
        parts += [function.__globals__[name] for name in names]
    return parts


def _names(code: CodeType) -> set[str]:
    inner = [_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


def _members(owner: type | ModuleType) -> list[object]:
    return [
        (name, member)
        for name, member in vars(owner).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
    ]


def _is_users(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return True
    return not is_library(getattr(module, "__file__", None))
