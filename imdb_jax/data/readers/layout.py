"""Finding the table in a sheet or a delimited file: its header, its width and its rows."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import median_high, median_low, mode

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.table import Cells, Notes, Row

_UNSURE = "the header, or a row? Say --config.data.header=yes or =no, or give the header's number."
_TOO_WIDE = "more cells than columns. Put text that is spilling over in quotes, or name the column."


class Layout:
    """Where a table starts and what its columns are, judged by a sample of rows with content."""

    def __init__(self, sample: list[Row], config: DataConfig, notes: Notes, joint: str) -> None:
        self._config, self._notes, self._joint = config, notes, joint  # between spilled pieces
        self._kinds = recurring_kinds(cells for _, cells in sample)
        top = self._find_header(sample) if sample else None
        self.start = top[0] + 1 if top else 1  # the place of the first row that may be data
        for place in (place for place, _ in sample if place < self.start - 1):
            notes.add("Skipped a title above the table", place)

        body = [cells for place, cells in sample if place >= self.start] or [[""]]
        names = top[1] if top else [""] * mode(map(len, body))
        # Unnamed columns at the right count if most rows fill them, or if that is no spilled text.
        width = max(_extent(names), min(len(names), median_low(map(_extent, body))), 1)
        columns = itertools.zip_longest(*(c for c in body if _extent(c) <= width), fillvalue="")
        sizes = [sum(map(len, column)) for column in columns] or [0]
        self._text_column = sizes.index(max(sizes[:width]))
        wide = [cells for cells in body if _extent(cells) > width]
        wider = (c for c in wide if not (top and c[width] and self._joined(c, width)))
        self.header = [name.strip() for name in names[: max([width, *map(_extent, wider)])]]
        if len(self.header) < len(names):
            notes.add(f"Left out the unnamed columns after column {len(self.header)}.")

    def _find_header(self, sample: list[Row]) -> Row | None:
        """A guess is noted, unless two usual names back it."""
        if given := self._config.header.lower():
            first = int(given) if given.isdecimal() else 1
            return next((r for r in sample if r[0] >= first and given not in ("no", "false")), None)
        for place, cells in sample[:20]:
            roles = self._roles({*cells}.difference(marks := self._marks(cells)))
            if roles >= {"text", "label"} or (len(roles) > 1 and not marks):
                return place, cells
        filled = median_high(sum(map(bool, cells)) for _, cells in sample)
        (place, cells), *below = sample[self._count_titles([c for _, c in sample], filled) :]
        if filled == 1 == _extent(cells):  # a single column
            is_header: bool | None = self._roles(cells) == {"text"}
        elif (is_header := self._is_header(cells, [c for _, c in below if c != cells])) is None:
            raise self._notes.error(_UNSURE, place)
        if is_header or all(map(str.isidentifier, cells)):
            taken, other = ("the header", "no") if is_header else ("a row", "yes")
            remedy = f"If that is wrong, say --config.data.header={other}."
            self._notes.add(f"Took {self._notes.unit} {place} for {taken}. {remedy}")
        return (place, cells) if is_header else None

    def _count_titles(self, rows: list[Cells], filled: int) -> int:
        """Those above a row that names the text and heads clear data, or else the sparse ones."""
        is_data = [bool(self._marks(cells)) for cells in rows[:30]]
        data = is_data.index(True) if any(is_data) else len(rows) - 1
        for at, cells in enumerate(rows[: data + 1] if sum(is_data[data + 1 :][:10]) > 7 else []):
            is_named = "text" in self._roles(cells) and _extent(cells) > 1
            if is_named and {*map(role, self._marks(cells))} <= {"often label"}:
                return at
        return next(n for n, c in enumerate(rows) if sum(map(bool, c)) > filled / 2 or n > data - 2)

    def _is_header(self, cells: Cells, below: list[Cells]) -> bool | None:
        """None if it could be either."""
        numbers = [str(column) for column in range(len(cells))]
        if cells == numbers or (cells == ["", *numbers[:-1]] and "0" in self._kinds[0]):
            return True  # as pandas heads columns without names, and its index
        roles, marks = self._roles(cells), self._marks(cells)
        if not _read_as_names(cells):
            return bool(roles) and not marks
        if marks:  # a column may be named after one of its values, as in `text,spam`
            return (all(map(role, marks)) or None) if roles else False
        # With other names, it is the header if hardly any row below is like it.
        alike = sum(not self._marks(row) for row in below) * sum(map(_read_as_names, below))
        has_pattern = any(k == {"0"} or len(below) >= max(6, 3 * len(k)) for k in self._kinds)
        # In a file sorted by label, `pos` above nothing but `neg` may be the other class.
        lone = (c for c, k in zip(cells, self._kinds, strict=False) if len(k - {"0"}) == 1)
        has_pattern &= labels.POLARITY.keys().isdisjoint(map(_kind, lone))
        return True if roles or (has_pattern and alike < 2e-4 * len(below) ** 2) else None

    def _roles(self, cells: Iterable[str]) -> set[str]:
        return {role(cell, self._config) for cell in cells} - {"", "often label"}

    def _marks(self, cells: Cells) -> list[str]:
        """The cells of a kind that recurs in their column. They mark a row as data."""
        return [c for c, kinds in zip(cells, self._kinds, strict=False) if _kind(c) in kinds]

    def rows(self, records: Iterable[Row]) -> Iterator[Row]:
        """The rows of data, each as wide as the header. In a single column, blanks are texts."""
        width = len(self.header)
        for place, cells in (record for record in records if record[0] >= self.start):
            bare = [cell.strip() for cell in cells]
            if width > 1 and (not any(bare) or bare[:width] == self.header):
                self._notes.add("Skipped rows that are empty or repeat the header", place)
                continue
            if any(bare[width:]):
                if not (cells := self._joined(cells, width)):
                    raise self._notes.error(_TOO_WIDE, place)
                self._notes.add("Joined text that spilled into further columns", place)
            elif 0 < len(cells) < width:
                self._notes.add("Took missing cells to be empty", place)
            yield place, cells if len(cells) == width else [*cells, *[""] * width][:width]

    def _joined(self, cells: Cells, width: int) -> list[str]:
        """The row with its surplus cells put back into the text, if that sets the others right."""
        cells, start = cells[: _extent(cells)], self._text_column
        end = start + 1 + len(cells) - width
        joined = [*cells[:start], self._joint.join(cells[start:end]), *cells[end:]]
        is_better = len(self._marks(joined)) > len(self._marks(cells[:width]))
        return joined if is_better or start == width - 1 else []


def recurring_kinds(rows: Iterable[Cells]) -> list[set[str]]:
    """For each column, the kinds of value that recur: labels, numbers, or codes such as `r-17`."""
    distinct = set(map(tuple, rows))  # a repeated row may be the header of a joined file
    counts = (Counter(map(_kind, c)) for c in itertools.zip_longest(*distinct, fillvalue=""))
    return [{kind for kind, n in count.items() if kind and n > 1} for count in counts]


def _kind(cell: str) -> str:
    value = labels.canonical(cell) if len(cell) <= 60 else ""
    return "0" if labels.is_number(value) else re.sub(r"\d+", "0", value)


def _read_as_names(cells: Cells) -> bool:
    """Names are short, or questions, or all phrases. A sentence beside one word is a row."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    has_values = any(labels.is_number(c) or c.casefold() in labels.MISSING for c in filled)
    are_short = all(len(cell.split()) <= 3 or cell.endswith("?") for cell in filled)
    return not has_values and (are_short or all(" " in cell for cell in filled))


def _extent(cells: Cells) -> int:
    """How many cells there are, up to the last that is not blank."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)
