"""Config files: shipped ones by name, and any `.py` or `config.json` by path."""

import re
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ml_collections import ConfigDict

from imdb_jax import files
from imdb_jax.config import factories, fields
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.schema import IN_MEMORY, Config
from imdb_jax.config.values import is_split
from imdb_jax.errors import UserError, suggestion

ConfigLike: TypeAlias = str | Path | ConfigDict | Config | Mapping[str, Any]


def load_config(
    name: str | Path | None = None, overrides: Mapping[str, Any] | None = None
) -> ConfigDict:
    """Returns an editable config: a shipped one, a file's, or with no name the defaults.

    >>> config = load_config("baseline", {"model.dropout": 0.5})
    >>> config.train.epochs = 5
    """
    config = resolve(Config() if name is None else name, overrides)
    editable = ConfigDict(fields.as_dict(config), type_safe=False).lock()
    editable.options.unlock()
    return editable


def resolve(config: ConfigLike, overrides: Mapping[str, Any] | None = None) -> Config:
    """Returns the checked, immutable form, with every path made absolute."""
    if isinstance(config, str | Path):
        config = _read(find_file(str(config), "configs"))
    elif not isinstance(config, Config):
        config = fields.from_dict(config.to_dict() if isinstance(config, ConfigDict) else config)
    return _anchor_data(_anchor_factories(fields.override(config, overrides or {}), Path.cwd()))


def name_of(config: ConfigLike) -> str:
    """For a default folder or a title."""
    return Path(config).stem if isinstance(config, str | Path) else "run"


def shipped(folder: str) -> dict[str, Path]:
    """The files of `configs` or `experiments`: inside an installed package, beside a clone's."""
    package = Path(__file__).parent.parent
    home = package / folder if (package / folder).is_dir() else package.parent / folder
    return {path.stem: path for path in sorted(home.glob("[!_]*.py"))}


def find_file(name: str, folder: str) -> Path:
    known, path = shipped(folder), files.typed_path(name)
    if name in known:
        return known[name]
    if path.is_file():
        return path
    if (path / "config.json").is_file():
        return path / "config.json"
    hint = suggestion(path.stem, known) or f" The shipped ones are {', '.join(known)}."
    raise UserError(f"{name} is neither a file nor one of the shipped {folder}.{hint}")


def call_file(path: Path, function: str) -> Any:
    """Calls a function of a user's file, and reports a fault in it by its line."""
    try:
        return factories.find(f"{path}:{function}")()
    except UserError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path.absolute())]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise UserError(f"{where}: {_describe(error)}") from error


def _describe(error: Exception) -> str:
    if locked := re.search(r'Key "(\w+)" does not exist', str(error)):
        hint = re.search(r'Did you mean "(\w+)"', str(error))
        meant = f" Did you mean {hint[1]}?" if hint else ""
        return f"There is no config field {locked[1]}.{meant}"
    return f"{type(error).__name__}: {error}"


def _read(path: Path) -> Config:
    if path.suffix not in (".py", ".json"):
        raise UserError(f"{path} is not a config: that is a .py or a .json file.")
    nested = files.read_json(path) if path.suffix == ".json" else call_file(path, "get_config")
    if isinstance(nested, ConfigDict):
        nested = nested.to_dict()
    if not isinstance(nested, Mapping):
        raise UserError(f"{path} must give a config, not {type(nested).__name__}.")
    return _anchor_factories(fields.from_dict(nested), path.absolute().parent)


def _anchor_factories(config: Config, folder: Path) -> Config:
    def anchored(reference: str) -> str:
        return str(folder / reference) if factories.is_file(reference) else reference

    changes: dict[str, Any] = {name: anchored(r) for name, r in custom_factories(config).items()}
    changes["train.metrics"] = tuple(map(anchored, config.train.metrics))
    return fields.substitute(config, changes)


def _anchor_data(config: Config) -> Config:
    data, start = config.data, config.train.continue_from
    paths = {
        "data.source": data.source not in ("imdb", IN_MEMORY) and data.source,
        "data.validation": not is_split(data.validation) and data.validation,
        "data.test": not is_split(data.test) and data.test,
        "features.vocabulary_file": config.features.vocabulary_file,
        "train.continue_from": start and start not in shipped("configs") and start,
    }
    absolute = {name: str(files.typed_path(p).absolute()) for name, p in paths.items() if p}
    return fields.substitute(config, absolute)
