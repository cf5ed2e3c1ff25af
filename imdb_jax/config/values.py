"""Turns what a user typed or assigned into a value of a field's type."""

import ast
import contextlib
import json
import math
import numbers
import re
import typing
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np

Value: TypeAlias = "bool | int | float | str | tuple[Value, ...] | None"  # of a field or option

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WORDING = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()\[\]]*[)\]])")


def convert(value: object, annotation: Any) -> Value:
    """Raises ValueError with the wording of what was expected."""
    if annotation in _WORDING:
        return _scalar(value, annotation)
    if isinstance(value, str):
        value = _elements(value)
    if not isinstance(value, list | tuple | np.ndarray):
        value = [value]
    kind = typing.get_args(annotation)[0]
    elements = tuple(_scalar(element, kind) for element in value)
    one_for_all = typing.get_origin(annotation) is not tuple and len(elements) == 1
    return elements[0] if one_for_all else elements


def convert_option(value: object, like: object) -> Value:
    """Options have no declared type, so text is read as a literal unless the default is text."""
    if isinstance(value, str) and not isinstance(like, str):
        value = _literal(value, like)
    if isinstance(value, list | tuple):
        return tuple(convert_option(element, "") for element in value)
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, bool | int | float | str | None):
        raise ValueError("a number, a boolean, text or a tuple of those")
    return value


def is_split(text: str) -> bool:
    """Whether `text` is meant as a split or slice, well formed or not, and not as a path."""
    return re.match(r"\s*(train|test)\s*($|[\[+])", text) is not None


def split_list(text: str) -> list[str]:
    """Splits `a,(b,c)` into `a` and `(b,c)`."""
    return list(filter(None, map(str.strip, _COMMA_OUTSIDE_BRACKETS.split(text))))


def spell(value: object) -> str:
    """The value as it would be typed on the command line."""
    if isinstance(value, tuple | list):
        return "(" + ",".join(map(spell, value)) + ")"
    return str(value)


def _literal(text: str, like: object) -> object:
    """As Python or JSON writes it."""
    if isinstance(like, bool):
        return _scalar(text, bool)
    as_json = text if '"' in text else text.lower().replace("(", "[").replace(")", "]")
    for read, written in ((ast.literal_eval, text.strip()), (json.loads, as_json)):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return read(written)
    if like is None:
        return text
    raise ValueError(f"a value like {spell(like)}")


def _elements(text: str) -> list[str]:
    text = text.strip()
    if text[:1] + text[-1:] in ("()", "[]"):
        text = text[1:-1]
    return [part.strip("'\"") for part in split_list(text)]


def _scalar(value: object, kind: type) -> Value:
    is_boolean = isinstance(value, bool | np.bool_)
    if kind is bool and str(value).lower() in _BOOLEANS:
        return _BOOLEANS[str(value).lower()]
    if kind is str and isinstance(value, str | PurePath | numbers.Real):
        return str(value)
    if kind in (int, float) and isinstance(value, str | numbers.Real) and not is_boolean:
        with contextlib.suppress(ValueError, OverflowError):
            number = float(value)
            if math.isfinite(number) and (kind is float or number.is_integer()):
                return kind(number)
    raise ValueError(_WORDING[kind])
