"""Recognizes cells that hold several labels, such as `a|b` or `["a", "b"]`."""

import re
from collections.abc import Collection

_ITEM = r""""[^"]*"|'[^']*'|-?\d+"""  # of a list, as JSON, Python or NumPy writes one
# An atomic group, since a possessive one can match wrongly before Python 3.11.5.
_LIST = re.compile(rf"\[(?>(?:(?:{_ITEM})[, ]*)*)\]")
_UNDER_ONE_KEY = re.compile(r"""\{ *["']\w+["'] *: *(\[.*\]) *\}""")  # Label Studio's `choices`
_SEPARATORS = ",;|#/+&\n，、； "
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,(\d+)")


def list_items(cell: str) -> list[str] | None:
    """The different items of a cell that is written as a list. None for any other cell."""
    if inner := _UNDER_ONE_KEY.fullmatch(cell):
        cell = inner[1]
    if not _LIST.fullmatch(cell):
        return None
    return list(dict.fromkeys(item.strip("'\"") for item in re.findall(_ITEM, cell)))


def several(cells: Collection[str]) -> dict[str, list[str]]:
    """Those of a column's different cells that hold several labels, and the labels of each.

    A separator alone proves nothing, as `Home,Garden` and `TCP/IP` show. Each part must also be
    used as a label in its own right.

    >>> several(["billing", "login", "login / billing", "TCP/IP"])
    {'login / billing': ['login', 'billing']}
    """
    found = {cell: items for cell in cells if len(items := list_items(cell) or []) > 1}
    alone = {cell.strip().casefold() for cell in cells}
    for separator in _SEPARATORS:
        cut = {cell: _parts(cell, separator) for cell in cells if separator in cell}
        if separator == "," and _are_half_steps(cut):
            continue
        labels = alone if separator == " " else alone | _in_any_place(cut.values())
        joined = {
            cell: parts
            for cell, parts in cut.items()
            if len(parts) > 1 and all(part.casefold() in labels for part in parts)
        }
        # Among other names of several words, `science fiction` is a name too.
        if separator != " " or len(joined) > max(len(cut) / 2, 1):
            found = joined | found
    return found


def _parts(cell: str, separator: str) -> list[str]:
    parts = (part.strip(" '\"") for part in cell.strip("[](){} ").split(separator))
    return list(dict.fromkeys(filter(None, parts)))


def _are_half_steps(cells: Collection[str]) -> bool:
    """On a scale of 1 to 5, `3,5` is three and a half, though 3 and 5 are labels too."""
    decimals = [_DECIMAL_COMMA.fullmatch(cell.strip()) for cell in cells]
    return all(match and match[1] in ("0", "5") for match in decimals)


def _in_any_place(cut: Collection[list[str]]) -> set[str]:
    """Words that come first in one cell and later in another, as the levels of a path do not."""
    first = {parts[0].casefold() for parts in cut if parts}
    later = {part.casefold() for parts in cut for part in parts[1:]}
    return {part for part in first & later if not part.isdecimal()}
