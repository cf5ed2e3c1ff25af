"""Reads and changes a config by dotted names such as `model.dropout`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from imdb_jax.config import values
from imdb_jax.config.conflicts import refuse_conflicts
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError, suggestion


def _declared() -> dict[str, dataclasses.Field]:
    declared: dict[str, dataclasses.Field] = {}
    for field in dataclasses.fields(Config):
        if dataclasses.is_dataclass(field.default):
            declared |= {f"{field.name}.{f.name}": f for f in dataclasses.fields(field.default)}
        elif field.name != "options":
            declared[field.name] = field
    return declared


FIELDS = _declared()


def flatten(nested: Config | Mapping[str, Any]) -> dict[str, Any]:
    """Every value under its dotted name."""
    sections = as_dict(nested) if isinstance(nested, Config) else nested
    flat: dict[str, Any] = {}
    for name, value in sections.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{inner}": item for inner, item in value.items()}
        else:
            flat[name] = value
    return flat


def as_dict(config: Config) -> dict[str, Any]:
    """The form that config.json holds."""
    return {**dataclasses.asdict(config), "options": dict(config.options)}


def identity(section: Any) -> dict[str, Any]:
    """A config or one of its sections, for hashing: without added fields that are not in use."""
    values = {}
    for field in dataclasses.fields(section):
        value = getattr(section, field.name)
        if dataclasses.is_dataclass(value):
            values[field.name] = identity(value)
        elif "before" not in field.metadata or value != field.default:
            values[field.name] = dict(value) if field.name == "options" else value
    return values


def from_dict(nested: Mapping[str, Any]) -> Config:
    """Checks every value. Missing fields take their defaults."""
    flat = flatten(nested)
    options = {name: "" for name in flat if name.startswith("options.")}
    return override(substitute(Config(), options), flat)


def override(config: Config, changes: Mapping[str, Any]) -> Config:
    """Returns a checked copy. A value may be text, as typed on the command line."""
    converted = {name: checked(config, name, value) for name, value in flatten(changes).items()}
    changed = substitute(config, converted)
    refuse_conflicts(changed)
    return changed


def substitute(config: Config, changes: Mapping[str, Any]) -> Config:
    """Returns a copy without checking, so values may be JAX tracers."""
    for name, value in changes.items():
        section, _, inner = name.partition(".")
        if section == "options":
            value = tuple(sorted({**dict(config.options), inner: value}.items()))
        elif inner:
            value = dataclasses.replace(getattr(config, section), **{inner: value})
        config = dataclasses.replace(config, **{section: value})
    return config


def checked(config: Config, name: str, value: Any) -> Any:
    """Converts one value to its field's type, or refuses it."""
    options = {f"options.{option}": default for option, default in config.options}
    if name not in FIELDS and name not in options:
        raise unknown_field(name, *options)
    try:
        if name in options:
            return values.convert_option(value, options[name])
        converted = values.convert(value, FIELDS[name].type)
        rule = FIELDS[name].metadata["rule"]
        elements = converted if isinstance(converted, tuple) else (converted,)
        if rule and not all(map(rule.holds, elements)):
            raise ValueError(rule.wording)
    except ValueError as expected:
        raise UserError(f"{name} must be {expected}, not {values.spell(value)!r}.") from None
    return converted


def unknown_field(name: str, *options: str) -> UserError:
    known = [*FIELDS, *options]
    same_ending = [field for field in known if field.endswith("." + name.rpartition(".")[2])]
    hint = f" Did you mean {' or '.join(same_ending)}?" if same_ending else suggestion(name, known)
    return UserError(f"There is no config field {name}.{hint}")


def differences(old: Config, new: Config) -> list[str]:
    before, after = flatten(old), flatten(new)
    return [
        f"{name}: {values.spell(before.get(name))} -> {values.spell(after.get(name))}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]
