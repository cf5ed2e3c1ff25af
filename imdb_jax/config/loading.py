"""From a name, a file or a ConfigDict, with overrides, to a checked config.

On the way a config is a `Draft`, in which a value may be a FieldReference. References are read
last, so that a field that is derived from another follows an override of that other.
"""

import copy
import inspect
import os
import re
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ml_collections import ConfigDict, FieldReference
from ml_collections.config_dict import RequiredValueError

from imdb_jax import files
from imdb_jax.config import factories, fields, user_code
from imdb_jax.config.schema import IN_MEMORY, Config
from imdb_jax.config.values import is_split
from imdb_jax.errors import UserError, suggestion

ConfigLike: TypeAlias = str | Path | ConfigDict | Config | Mapping[str, Any]
Draft: TypeAlias = dict[str, Any]  # values under dotted names


def load_config(
    name: ConfigLike | None = None, overrides: Mapping[str, Any] | None = None
) -> ConfigDict:
    """Returns a config to edit and pass to `fit`, `train` or `sweep`.

    Args:
        name: A shipped config's name, a `.py` or `.json` file, a run's folder, or a config to
            copy. `file.py:VARIANT` calls the file's `get_config("VARIANT")`. None gives the
            defaults.
        overrides: New values by dotted name, such as `{"model.dropout": 0.5}`. Fields that are
            derived from them with `get_ref` follow.

    Returns:
        A ConfigDict that refuses misspelt fields. New ones go under `config.options`.

    >>> config = load_config("baseline", {"model.dropout": 0.5})
    >>> config.penalty.l1 = config.penalty.get_ref("l2") / 10
    >>> load_config(config, {"penalty.l2": 0.5}).penalty.l1
    0.05
    """
    draft = _draft(Config() if name is None else name, overrides)
    live = {field: value for field, value in draft.items() if isinstance(value, FieldReference)}
    if any(map(_is_placeholder, live.values())):
        # A placeholder may be filled later, and only then can the fields be judged together.
        plain = {field: value for field, value in draft.items() if field not in live}
        config = _anchor(fields.from_dict(plain, whole=False))
    else:
        config = _finish(draft)
    editable = ConfigDict(fields.as_dict(config), type_safe=False).lock()
    editable.options.unlock()
    for field, reference in live.items():
        section, _, inner = field.rpartition(".")
        (editable[section] if section else editable)[inner] = reference
    return editable


def resolve(config: ConfigLike, overrides: Mapping[str, Any] | None = None) -> Config:
    """Returns the checked, immutable form, with every path made absolute.

    To try many changes on one config, pass what `load_config` returns: it keeps the references.
    """
    return _finish(_draft(config, overrides))


def name_of(config: ConfigLike) -> str:
    """For a default folder or a title."""
    if not isinstance(config, str | Path):
        return "run"
    name, variant = _split_variant(str(config))
    return "-".join([Path(name).stem, *re.findall(r"\w[\w.]*", "".join(variant))])[:100]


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


def _split_variant(text: str) -> tuple[str, list[str]]:
    """A colon ends the name only after `.py` or a bare word: `C:` and `12:30/` are in paths."""
    match = re.fullmatch(r"(.*?\.py|\w{2,}):(.*)", text, re.DOTALL)
    is_path = os.path.exists(files.typed_path(text))  # noqa: PTH110 (Path's raises if it is long)
    return (match[1], [match[2]]) if match and not is_path else (text, [])


def _draft(config: ConfigLike, overrides: Mapping[str, Any] | None) -> Draft:
    draft = _read(str(config)) if isinstance(config, str | Path) else _flatten(config)
    for name, value in _flatten(overrides or {}).items():
        options = {key: _example(draft[key]) for key in draft if key.startswith("options.")}
        _set(draft, name, fields.converted(name, _value(name, value), options))
    return draft


def _flatten(config: ConfigDict | Config | Mapping[str, Any]) -> Draft:
    """The references are copied together, so they stay linked and the original stays as it is."""
    if isinstance(config, ConfigDict):
        config = dict(config.items(preserve_field_references=True))
    if isinstance(config, Mapping):
        config = {
            name: dict(part.items(True)) if isinstance(part, ConfigDict) else part
            for name, part in config.items()
        }
    draft = fields.flatten(config)
    return draft | copy.deepcopy({k: v for k, v in draft.items() if isinstance(v, FieldReference)})


def _set(draft: Draft, name: str, value: Any) -> None:
    if isinstance(draft.get(name), FieldReference):
        draft[name].set(value, type_safe=False)
    else:
        draft[name] = value


def _is_placeholder(value: Any) -> bool:
    return isinstance(value, FieldReference) and value.empty()


def _example(option: Any) -> Any:
    """A value of the option's type, which says how to read text that overrides it."""
    if not isinstance(option, FieldReference):
        return option
    return {str: "", bool: False, int: 0, float: 0.0, tuple: ()}.get(option.get_type())


def _value(name: str, value: Any) -> Any:
    if not isinstance(value, FieldReference):
        return value
    try:
        value = value.get()
        if value is not None or name not in fields.FIELDS:
            return value
    except RequiredValueError:
        pass
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"Cannot derive {name} from the other fields: {error}.") from error
    raise UserError(f"{name} is a placeholder with no value. Set it, as in --config.{name}=VALUE.")


def _finish(draft: Draft) -> Config:
    # Placeholders come first, so that a message names one of them and not a field that follows it.
    order = sorted(draft, key=lambda name: not _is_placeholder(draft[name]))
    return _anchor(fields.from_dict({name: _value(name, draft[name]) for name in order}))


def _read(text: str) -> Draft:
    name, variant = _split_variant(text)
    path = find_file(name, "configs")
    if path.suffix not in (".py", ".json"):
        raise UserError(f"{path} is not a config: that is a .py or a .json file.")
    config = files.read_json(path) if path.suffix == ".json" else _get_config(path, variant)
    if not isinstance(config, ConfigDict | Mapping):
        raise UserError(f"{path} must give a config, not {type(config).__name__}.")
    draft = _flatten(config)
    for field in fields.FACTORIES & draft.keys():
        if not _is_placeholder(draft[field]):
            value = fields.converted(field, _value(field, draft[field]), {})
            if (anchored := _beside(path.absolute().parent, value)) != value:
                _set(draft, field, anchored)
    return draft


def _get_config(path: Path, variant: list[str]) -> Any:
    """Runs a user's file, and reports a fault in it by its line."""
    try:
        get_config = factories.find(f"{path}:get_config")
        try:
            inspect.signature(get_config).bind(*variant)
        except TypeError:
            fault = "takes no variant" if variant else f"needs a variant: write {path}:VARIANT"
            raise UserError(f"The get_config of {path} {fault}.") from None
        return get_config(*variant)
    except UserError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = {str(path.absolute().parent / n): path.parent / n for n in user_code.read(path)}
        lines = [f"{own[f.filename]}, line {f.lineno}" for f in frames if f.filename in own]
        where = lines[-1] if lines else path
        raise UserError(f"{where}: {_describe(error)}") from error


def _describe(error: Exception) -> str:
    if locked := re.search(r'Key "(\w+)" does not exist', str(error)):
        hint = re.search(r'Did you mean "(\w+)"', str(error))
        meant = f" Did you mean {hint[1]}?" if hint else ""
        return f"There is no config field {locked[1]}.{meant}"
    return f"{type(error).__name__}: {error}"


def _beside(folder: Path, references: Any) -> Any:
    if isinstance(references, tuple):
        return tuple(_beside(folder, reference) for reference in references)
    return str(folder / references) if factories.is_file(references) else references


def _anchor(config: Config) -> Config:
    """Makes paths absolute, from the working folder."""
    data, start = config.data, config.train.continue_from
    paths = {
        "data.source": data.source not in ("imdb", IN_MEMORY) and data.source,
        "data.validation": not is_split(data.validation) and data.validation,
        "data.test": not is_split(data.test) and data.test,
        "features.vocabulary_file": config.features.vocabulary_file,
        "train.continue_from": start and start not in shipped("configs") and start,
    }
    absolute = {name: str(files.typed_path(p).absolute()) for name, p in paths.items() if p}
    flat, folder = fields.flatten(config), Path.cwd()
    code = {name: _beside(folder, flat[name]) for name in fields.FACTORIES}
    return fields.substitute(config, absolute | code)
