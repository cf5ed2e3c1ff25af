"""The kinds of value that recur in a table's columns. They tell its rows from its header."""

import itertools
import re
from collections import Counter

from imdb_jax.data import labels

NUMBER, _CODE = "\0number", "\0code"
Usual = list[set[str]]  # for each column, its usual kinds


def kind(cell: str) -> str:
    """A number, a code such as `r-17`, the cell as a label, or nothing if it is too long."""
    if len(cell) > 60:
        return ""
    value = labels.canonical(cell)
    if re.fullmatch(r"(?=.*\d)[!-~]+", value):
        return NUMBER if labels.is_number(value) else _CODE
    return value


def usual_kinds(rows: list[list[str]]) -> Usual:
    """For each column, the kinds of value that recur in it, if they make up half of it."""
    distinct = set(map(tuple, rows))  # a repeated row may be the header of a joined file
    # In a few rows, numbers and words such as `positive` have had no chance to recur.
    known = {NUMBER, *labels.POLARITY} if len(distinct) < 10 else {NUMBER}
    found = []
    for column in itertools.zip_longest(*distinct, fillvalue=""):
        counts = Counter(kind(cell) for cell in column if cell.strip())
        usual = {name for name, count in counts.items() if name and (count > 1 or name in known)}
        is_half = sum(counts[name] for name in usual) >= counts.total() / 2
        found.append(usual if is_half else set())
    return found


def keys(cells: list[str], usual: Usual) -> list[str]:
    """The cells that mark a row as data: numbers, codes and labels, where those are usual."""
    return [cell for cell, kinds in zip(cells, usual, strict=False) if kind(cell) in kinds]


def has_keys(cells: list[str], usual: Usual) -> bool:
    """Whether every column with usual kinds holds one here."""
    return len(keys(cells, usual)) == sum(map(bool, usual))
