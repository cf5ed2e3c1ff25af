"""From a name, a file or a ConfigDict, with overrides, to a checked config.

On the way a config is a `Draft`, in which a value may be a FieldReference. References are read
last, so that a field that is derived from another follows an override of that other.
"""

import copy
import functools
import inspect
import re
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ml_collections import ConfigDict, FieldReference
from ml_collections.config_dict import RequiredValueError

from imdb_jax.config import factories, fields, user_code
from imdb_jax.config.names import find_file, name_of, shipped, split_variant
from imdb_jax.config.schema import IN_MEMORY, Config
from imdb_jax.config.values import is_split
from imdb_jax.errors import UserError
from imdb_jax.paths import read_json, typed_path

__all__ = ["ConfigLike", "find_file", "load_config", "name_of", "resolve", "shipped", "values_of"]

ConfigLike: TypeAlias = str | Path | ConfigDict | Config | Mapping[str, Any]
Draft: TypeAlias = dict[str, Any]  # values under dotted names

_REQUIRED = object()


def load_config(
    name: ConfigLike | None = None, overrides: Mapping[str, Any] | None = None
) -> ConfigDict:
    """Returns a config to edit and pass to `fit`, `train` or `sweep`.

    Args:
        name: A shipped config's name, a `.py` or `.json` file, a run's or sweep's folder, or a
            config to copy. `file.py:VARIANT` calls the file's `get_config("VARIANT")`. None gives
            the defaults.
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
    waiting = _waiting(draft)  # may be filled later, and only then can fields be judged together
    known = {field: _value(field, value) for field, value in draft.items() if field not in waiting}
    nested = fields.as_dict(_anchor(fields.from_dict(known, whole=not waiting)))
    # With convert_dict, assigning a reference reads it, which fails for a required placeholder.
    sections = {
        section: ConfigDict(part, type_safe=False, convert_dict=False)
        for section, part in nested.items()
        if isinstance(part, dict)
    }
    editable = ConfigDict(nested | sections, type_safe=False).lock()
    editable.options.unlock()
    for field, value in draft.items():
        if isinstance(value, FieldReference):
            section, _, inner = field.rpartition(".")
            (editable[section] if section else editable)[inner] = value
    return editable


def resolve(config: ConfigLike, overrides: Mapping[str, Any] | None = None) -> Config:
    """Returns the checked, immutable form, with every path made absolute.

    To try many changes on one config, pass what `load_config` returns: it keeps the references.
    """
    draft = _draft(config, overrides)
    if waiting := _waiting(draft):
        raise UserError(
            f"A placeholder leaves {' and '.join(waiting)} without a value. Give it one with "
            "--config.FIELD=VALUE (in Python, with overrides)."
        )
    return _anchor(fields.from_dict({name: _value(name, value) for name, value in draft.items()}))


def values_of(config: ConfigLike, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Every field's value, in the schema's order. One that waits for a placeholder is None."""
    draft = _flatten(load_config(config, overrides))
    return {name: _value(name, draft[name]) for name in fields.FIELDS | draft}


def _draft(config: ConfigLike, overrides: Mapping[str, Any] | None) -> Draft:
    draft = _read(str(config)) if isinstance(config, str | Path) else _flatten(config)
    for name, value in _flatten(overrides or {}).items():
        options = {key: _example(draft[key]) for key in draft if key.startswith("options.")}
        new = fields.converted(name, _value(name, value), options)
        # A step's float options are traced, so a strength typed as 0 must stay a float.
        is_strength = draft.get("train.step") and type(options.get(name)) is float
        _set(draft, name, float(new) if is_strength and type(new) is int else new)
    return draft


def _flatten(config: ConfigDict | Config | Mapping[str, Any]) -> Draft:
    """The references are copied together, so they stay linked and the original stays as it is."""
    if isinstance(config, ConfigDict):
        config = dict(config.items(preserve_field_references=True))
    if not isinstance(config, Config | Mapping):
        raise UserError(f"Expected a config or fields by name, not {type(config).__name__}.")
    if isinstance(config, Mapping):
        config = {
            name: dict(part.items(True)) if isinstance(part, ConfigDict) else part
            for name, part in config.items()
        }
    draft = fields.flatten(config)
    return draft | copy.deepcopy({k: v for k, v in draft.items() if isinstance(v, FieldReference)})


def _set(draft: Draft, name: str, value: object) -> None:
    if isinstance(draft.get(name), FieldReference):
        draft[name].set(value, type_safe=False)
    else:
        draft[name] = value


def _example(option: object) -> object:
    """A value of the option's type, which says how to read text that overrides it."""
    if not isinstance(option, FieldReference):
        return option
    return {str: "", bool: False, int: 0, float: 0.0, tuple: ()}.get(option.get_type())


def _value(name: str, value: object, required: object = None) -> object:
    """Reads a reference. An empty placeholder gives None, or `required` if it must be filled."""
    try:
        return value.get() if isinstance(value, FieldReference) else value
    except RequiredValueError:
        return required
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"Cannot derive {name} from the other fields: {error}.") from error


def _waiting(draft: Draft) -> list[str]:
    """The fields that a placeholder leaves without a value. An option may stay None."""
    live = {n: _value(n, v, _REQUIRED) for n, v in draft.items() if isinstance(v, FieldReference)}
    return [n for n, v in live.items() if v is _REQUIRED or (v is None and n in fields.FIELDS)]


def _read(text: str) -> Draft:
    name, variant = split_variant(text)
    path = find_file(name, "configs")
    if path.suffix not in (".py", ".json"):
        raise UserError(f"{path} is not a config: that is a .py or a .json file.")
    config = read_json(path) if path.suffix == ".json" else _get_config(path, variant)
    if not isinstance(config, ConfigDict | Mapping):
        raise UserError(f"{path} must give a config, not {type(config).__name__}.")
    draft = _flatten(config["config"] if config.get("kind") == "sweep" else config)
    for field in fields.FACTORIES.intersection(draft).difference(_waiting(draft)):
        value = fields.converted(field, _value(field, draft[field]), {})
        anchored = fields.each(value, functools.partial(_beside, path.absolute().parent))
        if field == "model.factory":
            anchored = factories.findable_model(str(anchored), path.absolute(), *variant)
        if anchored != value:
            _set(draft, field, anchored)
    return draft


def _get_config(path: Path, variant: list[str]) -> object:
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


def _beside(folder: Path, reference: str) -> str:
    return str(folder / reference) if factories.is_file(reference) else reference


def _anchor(config: Config) -> Config:
    """Makes paths absolute, from the working folder."""
    data, start = config.data, config.train.continue_from
    encoder = config.features.pretrained_encoder
    paths = {
        "data.source": data.source not in ("imdb", IN_MEMORY) and data.source,
        "data.validation": not is_split(data.validation) and data.validation,
        "data.test": not is_split(data.test) and data.test,
        "features.vocabulary_file": config.features.vocabulary_file,
        "features.encoder": encoder and typed_path(encoder).is_dir() and encoder,
        "train.continue_from": start and start not in shipped("configs") and start,
    }
    absolute = {name: str(typed_path(p).absolute()) for name, p in paths.items() if p}
    anchored = fields.substitute(config, absolute)
    return fields.with_references(anchored, functools.partial(_beside, Path.cwd()))
