"""Reads and changes a config by dotted names such as `model.dropout`."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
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
FACTORIES = {name for name, f in FIELDS.items() if getattr(f.metadata["rule"], "takes_code", False)}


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
    nested = {
        name: dict(vars(part)) if dataclasses.is_dataclass(part) else part
        for name, part in vars(config).items()
    }
    return nested | {"options": dict(config.options)}


def identity(section: Any) -> dict[str, Any]:
    """A config or one of its sections, for hashing: without added fields that are not in use."""
    values = {}
    for field in dataclasses.fields(section):
        value = getattr(section, field.name)
        if dataclasses.is_dataclass(value):
            values[field.name] = identity(value)
        elif value != field.metadata.get("unhashed", dataclasses.MISSING):
            values[field.name] = dict(value) if field.name == "options" else value
    return values


def from_dict(nested: Mapping[str, Any], *, whole: bool = True) -> Config:
    """Checks every value, and if the config is `whole`, that they go together.

    Missing fields take their defaults or, in a config that was stored, their `before` values.
    """
    if not isinstance(nested, Mapping):
        raise UserError(f"A config holds fields by name, and this is a {type(nested).__name__}.")
    flat = flatten(nested)
    flat |= _implied(flat)
    options = {name: "" for name in flat if name.startswith("options.")}
    config = substitute(Config(), {name: converted(name, flat[name], options) for name in flat})
    if whole:
        refuse_conflicts(config)
    return config


def _implied(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The `before` value of each absent field whose section has all that format 1 had.

    Such a section was stored, while one that a user wrote lists only what it changes.
    """
    absent = {name: f.metadata.get("before") for name, f in FIELDS.items() if name not in flat}
    partial = {name.rpartition(".")[0] for name, before in absent.items() if before is None}
    for name in _without_effect(flat):  # these take today's defaults, so the run equals today's
        absent.pop(name, None)
    return {name: v for name, v in absent.items() if name.rpartition(".")[0] not in partial}


def _without_effect(flat: Mapping[str, Any]) -> Iterator[str]:
    if not flat.get("features.strip_html"):
        yield "features.html_tags"
    if flat.get("features.tokenizer") in ("keras", "text_vectorization"):
        yield "features.fold_dotless_i"
    if flat.get("data.source") == "imdb" and not flat.get("data.labels"):
        yield "data.numeric_labels"


def override(config: Config, changes: Mapping[str, Any]) -> Config:
    """Returns a checked copy. A value may be text, as typed on the command line."""
    checks = {name: checked(config, name, value) for name, value in flatten(changes).items()}
    changed = substitute(config, checks)
    refuse_conflicts(changed)
    return changed


def substitute(config: Config, changes: Mapping[str, object]) -> Config:
    """Returns a copy without checking, so values may be JAX tracers."""
    parts: dict[str, Any] = {}
    sections: dict[str, dict[str, Any]] = {}
    for name, value in changes.items():
        section, _, inner = name.partition(".")
        (sections.setdefault(section, {}) if inner else parts)[inner or name] = value
    for section, new in sections.items():
        old = parts.get(section, getattr(config, section))
        if section == "options":
            parts[section] = tuple(sorted((dict(old) | new).items()))
        else:
            parts[section] = dataclasses.replace(old, **new)
    return dataclasses.replace(config, **parts)


def with_references(config: Config, change: Callable[[str], str]) -> Config:
    """Applies `change` to every name in the fields that take a factory."""
    flat = flatten(config)
    return substitute(config, {name: each(flat[name], change) for name in FACTORIES})


def each(names: str | tuple[str, ...], change: Callable[[str], str]) -> str | tuple[str, ...]:
    """A field holds one factory, or several."""
    return tuple(map(change, names)) if isinstance(names, tuple) else change(names)


def checked(config: Config, name: str, value: object) -> Any:
    """Converts one value to its field's type, or refuses it."""
    return converted(name, value, {f"options.{option}": now for option, now in config.options})


def converted(name: str, value: object, options: Mapping[str, object]) -> Any:
    """Like `checked`, given only the config's options, by dotted name."""
    if name not in FIELDS and name not in options:
        raise unknown_field(name, *options)
    value = _named(name, value) if name in FACTORIES else value
    try:
        if name in options:
            return values.convert_option(value, options[name])
        result = values.convert(value, FIELDS[name].type)
        rule = FIELDS[name].metadata["rule"]
        elements = result if isinstance(result, tuple) else (result,)
        if rule and not all(map(rule.holds, elements)):
            raise ValueError(rule.wording)
    except ValueError as expected:
        raise UserError(f"{name} must be {expected}, not {values.spell(value)!r}.") from None
    return result


def _named(name: str, value: object) -> object:
    """With a reference in place of each function, so that a config stays plain JSON."""
    if callable(value):
        from imdb_jax.config import factories

        factories.require_factory(name, value)
        return factories.reference_to(value)
    return [_named(name, item) for item in value] if isinstance(value, list | tuple) else value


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
