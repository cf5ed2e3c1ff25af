"""Telling rows of data from other rows, by the kinds of value that recur in each column."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable

from imdb_jax.data import labels
from imdb_jax.data.readers.table import Cells

NUMBER = "0"  # the kind of every number
_LONGEST_KEY = 60  # characters


def kind(cell: str) -> str:
    """The cell without its figures, so that `r-17` and `r-2` are alike. A long text has none."""
    if len(cell) > _LONGEST_KEY:
        return ""
    value = labels.canonical(cell)
    return NUMBER if labels.is_number(value) else re.sub(r"\d+", NUMBER, value)


class Kinds:
    """What is usual in each column of some rows. A *key* is a cell of a usual kind.

    Labels, numbers, dates and ids are keys. Texts are not, and nor are the names in a header.
    """

    def __init__(self, rows: Iterable[Cells]) -> None:
        distinct = set(map(tuple, rows))  # a repeated row may be the header of a joined file
        columns = itertools.zip_longest(*distinct, fillvalue="")
        counts = [Counter(map(kind, cells)) for cells in columns]
        self.usual = [{name for name, n in count.items() if name and n > 1} for count in counts]

    def keys(self, cells: Cells) -> list[str]:
        return [cell for cell, usual in zip(cells, self.usual, strict=False) if kind(cell) in usual]
