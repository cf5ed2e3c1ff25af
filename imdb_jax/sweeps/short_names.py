"""Short names for fields, values and configs, which still tell them apart."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.config import fields, values
from imdb_jax.config.loading import ConfigLike
from imdb_jax.config.names import name_of, shipped
from imdb_jax.paths import typed_path

# After a folder's name, and after the hash of a function that was given in Python.
_PART_ENDS = re.compile(r"(?<=[/\\])|(?<=>:)")


def short(name: str, varied: Iterable[str]) -> str:
    """`l2` for `penalty.l2`."""
    last = name.rpartition(".")[2]
    taken = any(other != name and other.endswith("." + last) for other in varied)
    return name if taken or last in ("name", "factory") else last


def shown(name: str, value: Any, grids: Sequence[Mapping[str, Any]]) -> Any:
    """A value for labels and tables. Numbers stay numbers, and a path keeps only its end."""
    if isinstance(value, tuple):
        return values.spell([shown("", element, ()) for element in value])
    if not (isinstance(value, str) and (Path(value).is_absolute() or value.startswith("<python"))):
        return value
    others = [other for grid in grids for other in grid.get(name, ())]
    if name in fields.FACTORIES:
        others = [fields.converted(name, other, {}) for other in others]
    return _end(value, [text if text[:1] == "<" else _absolute(text) for text in map(str, others)])


def spelled(value: object) -> str:
    """A shown value as text. An option that a setting's config lacks is None."""
    return "" if value is None else values.spell(value)


def config_name(config: ConfigLike, others: Sequence[ConfigLike]) -> str:
    """`mine` for `mine.py`, and `a/mine.py` if there is another `mine`."""
    namesakes = {_absolute(str(other)) for other in others if name_of(other) == name_of(config)}
    if len(namesakes) < 2 or config in shipped("configs"):
        return name_of(config)
    return _end(_absolute(str(config)), namesakes)


def _absolute(path: str) -> str:
    return os.path.normpath(typed_path(path).absolute())


def _end(path: str, others: Iterable[str]) -> str:
    """The fewest last parts of `path` that no other path ends in."""
    parts = _PART_ENDS.split(os.path.normpath(path))
    rivals = [rival for rival in map(_PART_ENDS.split, others) if rival != parts]
    count = 1
    while count < len(parts) and any(rival[-count:] == parts[-count:] for rival in rivals):
        count += 1
    return "".join(parts[-count:])
