"""Functions, and the references that stand for them in a config.

A reference is `package.module:name` or `file.py:name`. A function that has neither form, such as a
lambda, gets `<python HASH>:name`, which only a process that was given the function can follow. If
it is a config file's `model.factory`, which prediction needs, it is `file.py:get_config(VARIANT)`.
"""

import contextlib
import functools
import importlib
import inspect
import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from urllib.parse import quote, unquote

from imdb_jax.config import user_code
from imdb_jax.config.fingerprint import fingerprint
from imdb_jax.errors import UserError, suggestion

_IN_PROCESS = "<python "
_SEVERAL_FILES = "Files: "  # starts a source that is JSON, with the text of each file by name
_ARGUMENTS = {
    "features.encoder": ("texts",),
    "train.extras": ("config", "train"),
    "model.factory": ("config", "features", "rngs"),
    "optimizer.schedule": ("config", "steps"),
}
_given: dict[str, Callable] = {}


def find(reference: str, built_in: Mapping[str, Callable] | None = None) -> Callable:
    if built_in and reference in built_in:
        return built_in[reference]
    if reference.startswith(_IN_PROCESS):
        return _find_given(reference)
    return _member(_module(reference), reference)


def require_factory(field: str, function: Callable) -> None:
    """It is easy to give the piece itself, such as `optax.adam`, and not what builds it."""
    arguments = _ARGUMENTS.get(field, ("config",))
    try:
        inspect.signature(_as_function(function)).bind(
            *arguments, **asked_for(function, outputs=1, rows=1)
        )
        if not str(getattr(function, "__module__", "")).startswith("optax."):
            return
    except (TypeError, ValueError):
        pass
    raise UserError(
        f"{field} takes a function of ({', '.join(arguments)}), which {_name(function)} is not. "
        f"Write `lambda {', '.join(arguments)}: ...` around it."
    )


def asked_for(factory: Callable, **facts: int) -> dict[str, int]:
    """Those of the facts for which the factory has a parameter, such as a model's `outputs`."""
    parameters = inspect.signature(_as_function(factory)).parameters
    return {name: fact for name, fact in facts.items() if name in parameters}


def _as_function(factory: Callable) -> Callable:
    """For `inspect.signature`, to which every Flax class takes `*args` and `**kwargs`."""
    if isinstance(factory, functools.partial):
        return functools.partial(_as_function(factory.func), *factory.args, **factory.keywords)
    return functools.partial(factory.__init__, None) if inspect.isclass(factory) else factory


def reference_to(function: Callable) -> str:
    """A name that other processes can follow too, wherever the function has one."""
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    name = _name(function)
    # Importing a script again would run all of it again.
    if module and module.__name__ != "__main__" and getattr(module, name, None) is function:
        if not module.__name__.startswith(user_code.PREFIX):
            return f"{module.__name__}:{name}"
        with contextlib.suppress(UserError):  # a file in a subfolder may not run on its own
            found = find(reference := f"{module.__file__}:{name}")
            if found is function or fingerprint(found) == fingerprint(function):
                return reference
    reference = _in_process(function)
    _given[reference] = function
    return reference


def findable_model(reference: str, config_file: Path, variant: str = "") -> str:
    """For a config file's model that has no name, a reference that calls `get_config` again."""
    if not (reference.startswith(_IN_PROCESS) and config_file.suffix == ".py"):
        return reference
    return f"{config_file}:get_config({quote(variant, safe='')})"


def source(reference: str) -> str:
    """Text that changes when the factory is edited: that of its files, where it has any."""
    factory = find(reference)
    path = "" if reference.startswith(_IN_PROCESS) else getattr(_module(reference), "__file__", "")
    if not (path and Path(path).is_file()):
        return fingerprint(factory)
    if is_file(reference) and len(files := user_code.read(Path(path))) > 1:
        return _SEVERAL_FILES + json.dumps(_as_texts(files))
    return Path(path).read_text(encoding="utf-8", errors="replace")


def imported_by_module(reference: str) -> dict[str, str]:
    """For a `package.module:name` of the user's, the texts of the user's files that it imports."""
    if is_file(reference) or reference.startswith(_IN_PROCESS):
        return {}
    module = _module(reference)
    path = Path(getattr(module, "__file__", None) or "")
    if user_code.is_library(str(path)) or not path.is_file():
        return {}
    packages = len(module.__package__.split(".")) if module.__package__ else 0
    _, *imported = _as_texts(user_code.read(path, path.parents[packages])).items()
    return dict(imported)


def _as_texts(files: user_code.Files) -> dict[str, str]:
    # Latin-1 keeps every byte, whatever encoding a file declares.
    return {name: content.decode("latin-1") for name, content in files.items()}


def source_to_store(reference: str) -> str:
    """What a model file holds of its module: all that is not a package, and so could go missing."""
    where, _, name = reference.rpartition(":")
    if where and not (is_file(reference) or reference.startswith(_IN_PROCESS)):
        module = _module(reference)
        if not (module.__package__ or user_code.is_library(getattr(module, "__file__", None))):
            reference = f"{module.__file__}:{name}"
    return source(reference) if is_file(reference) else ""


def find_in_source(reference: str, text: str) -> Callable:
    """Like `find`, with the text from `source_to_store` in place of the files."""
    where = reference.rpartition(":")[0]
    path = Path(where if is_file(reference) else f"{where}.py")
    files = {path.name: text.encode()}
    if text.startswith(_SEVERAL_FILES):
        texts = json.loads(text.removeprefix(_SEVERAL_FILES))
        files = {name: content.encode("latin-1") for name, content in texts.items()}
    return _member(_module(reference, lambda: user_code.run(path.parent, files)), reference)


def is_file(reference: str) -> bool:
    return reference.rpartition(":")[0].endswith(".py")


def _module(reference: str, load: Callable[[], ModuleType] | None = None) -> ModuleType:
    where = reference.rpartition(":")[0]
    try:
        if load:
            return load()
        if is_file(reference):
            return user_code.run(Path(where).absolute().parent, user_code.read(Path(where)))
        return importlib.import_module(where)
    except UserError:
        raise
    except (ImportError, SyntaxError, ValueError) as error:
        raise UserError(f"Cannot import {reference}: {error}") from error


def _member(module: ModuleType, reference: str) -> Callable:
    where, _, name = reference.rpartition(":")
    if name.startswith("get_config("):
        return _model_of(module, name)
    if not callable(getattr(module, name, None)):
        raise UserError(f"{where} has no function {name}.{suggestion(name, vars(module))}")
    return getattr(module, name)


@functools.cache
def _model_of(module: ModuleType, call: str) -> Callable:
    variant = unquote(call.removeprefix("get_config(").removesuffix(")"))
    config = module.get_config(variant) if variant else module.get_config()
    factory = config["model.factory"] if "model.factory" in config else config["model"]["factory"]
    return factory if callable(factory) else find(factory)


def _find_given(reference: str) -> Callable:
    if reference in _given:
        return _given[reference]
    name = reference.rpartition(":")[2]
    # The same script or notebook, run again, has defined the same function.
    again = getattr(sys.modules["__main__"], name, None)
    if callable(again) and _in_process(again) == reference:
        return again
    raise UserError(
        f"Cannot find the code of {name}: it was given in Python, with no name in a file that "
        "could be imported. Run the code that defined it first, unchanged. For use anywhere, "
        "define it at the top level of a .py file, import it from there and train again."
    )


def _in_process(function: Callable) -> str:
    return f"{_IN_PROCESS}{fingerprint(function)[:12]}>:{_name(function)}"


def _name(function: object) -> str:
    if not inspect.isroutine(function) and not inspect.isclass(function):
        function = getattr(function, "func", function)  # a partial
    return getattr(function, "__name__", type(function).__name__).strip("<>")
