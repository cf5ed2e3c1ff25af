"""Runs a user's Python file, which may import the files beside it.

Each version of a file and its siblings becomes a package with a name of its own. So an edit shows
in a running notebook, two folders can each have their own `helpers.py`, and a model's stored
source runs without its files. A plain import could do none of these: it has one module to a name.
"""

import ast
import builtins
import contextlib
import functools
import hashlib
import importlib
import importlib.abc
import importlib.util
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePosixPath
from types import ModuleType

from imdb_jax.errors import UserError

Files = dict[str, bytes]  # by path within their folder; the first is the one to run

PREFIX = "imdb_jax_user_"

# A sweep's threads all look up their factories, and in some releases of Python 3.11 and 3.12 two
# calls of `ast.parse` at once raise a SystemError (python/cpython#106905).
_PARSING = threading.Lock()


def read(path: Path, folder: Path | None = None) -> Files:
    """The file, and all that it imports from `folder` (by default its own), directly or not."""
    folder = folder or path.parent
    found: Files = {}
    waiting = [path.relative_to(folder).as_posix()]
    while waiting:
        name = waiting.pop()
        if name in found:
            continue
        try:
            found[name] = (folder / name).read_bytes()
        except OSError as error:
            raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
        with contextlib.suppress(SyntaxError, ValueError):  # reported when the file is run
            waiting += _siblings(_parsed(found[name]), folder, PurePosixPath(name))
    return found


def run(folder: Path, files: Files) -> ModuleType:
    """Runs the first of `files`, once for each version of them. Nothing need be in `folder`."""
    name = PREFIX + hashlib.sha256(repr((folder, files)).encode()).hexdigest()[:12]
    if name not in _FINDER.packages:
        _FINDER.packages[name] = _Package(name, folder, files)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    return importlib.import_module(f"{name}.{_module_name(next(iter(files)))}")


@functools.cache
def is_library(file: str | None) -> bool:
    """Whether a module's file is part of Python, of an installed package or of imdb_jax."""
    if not file or file in ("built-in", "frozen") or file.startswith("<frozen"):
        return True
    path, homes = Path(file), (Path(sysconfig.get_path("stdlib")), Path(__file__).parent.parent)
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return bool(installed) or any(map(path.is_relative_to, homes))


def _parsed(source: bytes) -> ast.Module:
    with _PARSING:
        return ast.parse(source)


def _siblings(tree: ast.Module, folder: Path, file: PurePosixPath) -> Iterator[str]:
    for parts, relative in _imports(tree, file):
        stems = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
        names = [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
        present = [name for name in names if (folder / name).is_file()]
        if present and (relative or not _is_installed(parts[0])):
            yield from present


def _imports(tree: ast.Module, file: PurePosixPath) -> Iterator[tuple[list[str], bool]]:
    """Each imported name in parts, and whether its import is relative."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name.split("."), False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = [*file.parts[: -node.level], *(node.module.split(".") if node.module else ())]
            yield from (([*start, alias.name], node.level > 0) for alias in node.names)


def _is_installed(name: str) -> bool:
    """A config called `optax.py` must not hide the library from itself or its siblings."""
    spec = None if name == "__main__" else importlib.util.find_spec(name)
    return bool(spec and spec.origin and is_library(spec.origin))


def _module_name(file: str) -> str:
    """`a/b.py` is `a.b`. A dot in the file's own name would read as a package."""
    return file.removesuffix(".py").removesuffix("/__init__").replace(".", "-").replace("/", ".")


class _Package(importlib.abc.Loader):
    """Loads modules from the texts that were read, whatever has become of their files."""

    def __init__(self, name: str, folder: Path, files: Files) -> None:
        self.name, self.folder, self.files = name, folder, files
        self.modules = {f"{name}.{_module_name(file)}": file for file in files}
        tops = {_module_name(file).partition(".")[0] for file in files}
        self.tops = {top for top in tops if not _is_installed(top)}

    def spec(self, name: str) -> ModuleSpec | None:
        file = self.modules.get(name, "")
        has_parts = any(module.startswith(f"{name}.") for module in self.modules)
        if not (file or has_parts):
            return None
        spec = ModuleSpec(name, self)
        if has_parts or file.endswith("/__init__.py"):
            spec.submodule_search_locations = [str(self.folder.joinpath(*name.split(".")[1:]))]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        if file := self.modules.get(module.__name__):
            module.__file__ = str(self.folder / file)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(self.files[file], module.__file__, "exec"), vars(module))

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """Reads `import helpers` as `from . import helpers`, if that is a sibling."""
        if not level and name.partition(".")[0] in self.tops:
            globals, level = {"__package__": self.name}, 1
        return builtins.__import__(name, globals, locals, fromlist, level)


class _Finder:
    def __init__(self) -> None:
        self.packages: dict[str, _Package] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package = self.packages.get(name.partition(".")[0])
        return package.spec(name) if package else None


_FINDER = _Finder()
