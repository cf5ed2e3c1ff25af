"""Finding the table in a sheet or a delimited file: titles, the header and spilled text."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import median_high, median_low, mode

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.table import Notes, Row

_NUMBER, _CODE = "\0number", "\0code"
_UNSURE = "the header, or a row? Say --config.data.header=yes or =no, or give the header's number."
_TOO_WIDE = "more cells than columns. Put text that is spilling over in quotes, or name the column."


class Layout:
    """Where a table starts and what its columns are, judged by a sample of rows with content."""

    def __init__(self, sample: list[Row], config: DataConfig, notes: Notes, joint: str) -> None:
        self._notes, self._joint, self._config, sample = notes, joint, config, sample or [(1, [""])]
        self._usual = usual_kinds([cells for _, cells in sample])
        told = {"yes": sample[0], "true": sample[0]} | {str(row[0]): row for row in sample}
        top = told.get(config.header.lower()) if config.header else self._find_header(sample)
        if config.header.isdecimal() and not top:
            raise notes.error(int(config.header), "data.header names it, but it is empty.")
        self.start = top[0] + 1 if top else 1  # the place of the first row that may be data
        for place in (place for place, _ in sample if place < self.start - 1):
            notes.add("Skipped a title above the table", place)

        body = [cells for place, cells in sample if place >= self.start] or [[""]]
        names = top[1] if top else [""] * mode(map(len, body))
        width = max(extent(names), min(len(names), median_low(map(extent, body))))
        self._usual = usual_kinds(whole := [cells for cells in body if extent(cells) <= width])
        sizes = [sum(map(len, column)) for column in itertools.zip_longest(*whole, fillvalue="")]
        self._text = sizes.index(max(sizes)) if sizes else -1
        # A column without a name counts if it holds something other than spilled text.
        wider = (c for c in body if extent(c) > width and not (top and self._joined(c, width)))
        self.header = [name.strip() for name in names[: max(1, width, *map(extent, wider))]]

    def rows(self, records: Iterable[Row]) -> Iterator[Row]:
        width = len(self.header)  # in a single column, a blank line is an empty text
        for place, cells in (r for r in records if r[0] >= self.start and (r[1] or width == 1)):
            if len(cells) > width < extent(cells):
                if not (cells := self._joined(cells, width)):
                    raise self._notes.error(place, _TOO_WIDE)
                self._notes.add("Joined text that spilled into further columns", place)
            elif 0 < len(cells) < width:
                self._notes.add("Took missing cells to be empty", place)
            cells = cells if len(cells) == width else (cells + [""] * width)[:width]
            if width == 1 or (any(bare := list(map(str.strip, cells))) and bare != self.header):
                yield place, cells
            else:
                self._notes.add("Skipped rows that are empty or repeat the header", place)

    def _joined(self, cells: list[str], width: int) -> list[str]:
        """The row with its surplus cells put back into the text, if that sets the others right."""
        text, end = self._text, self._text + extent(cells) - width + 1
        joined = [*cells[:text], self._joint.join(cells[text:end]), *cells[end : extent(cells)]]
        is_better = text >= 0 and len(self._keys(joined)) > len(self._keys(cells))
        return joined if is_better or text == width - 1 else []

    def _keys(self, cells: list[str]) -> list[str]:
        """The cells that mark a row as data: numbers, codes and labels, where those are usual."""
        return [c for c, usual in zip(cells, self._usual, strict=False) if _kind(c) in usual]

    def _roles(self, cells: list[str]) -> list[str]:
        return [found for cell in cells if (found := role(cell, self._config))]

    def _find_header(self, sample: list[Row]) -> Row | None:
        # The table starts at a row with most cells filled. Titles may stand above it.
        half = median_high(sum(map(bool, cells)) for _, cells in sample) / 2
        full = [r for r in sample[:20] if sum(map(bool, r[1])) > half or all(r[1][1:] or [""])]
        place, cells = first = (full or sample)[0]
        below = [c for n, c in sample if n > place and c != cells]
        again = {a for row in below for a, b in zip(cells, row, strict=False) if a == b != ""}
        keys, names = self._keys(cells) or [c for c in again if not role(c)], self._roles(cells)
        index = [""] * (cells[0] == "" and _NUMBER in self._usual[0])
        numbers = index + list(map(str, range(max(len(cells), 2) - len(index))))  # pandas' names
        # A column may be named after one of its values, as in `text,spam`.
        is_named = not keys or (len(self._roles(keys)) == len(keys) and _are_names(cells))
        if (is_named and len(names) > 1) or cells == numbers:
            return first
        if keys and _are_names(cells) and len(names) > any(map(labels.is_number, keys)):
            raise self._notes.error(place, _UNSURE)
        later = [row for row in full[1:6] if len({*self._roles(row[1])} - {"often label"}) > 1]
        above = [row for row in sample if row[0] <= place and "text" in self._roles(row[1])]
        for row in later + [row for row in above[::-1] if len(row[1]) >= len(cells)]:
            if not self._keys(row[1]):
                return row
        # With other names, it is the header if it reads as names and hardly any other row does.
        test = _are_names if _are_names(cells) or not any(self._usual) else _are_headings
        if keys or extent(cells) < 2 or not test(cells):
            return None
        odds = sum(not self._keys(c) for c in below) * sum(map(test, below)) / len(sample) ** 2
        is_proof = any(_NUMBER in usual or len(usual) > 1 for usual in self._usual) or below[9:]
        is_sure = is_proof and odds < 2e-4 and all(self._keys(c) or not test(c) for c in below[:1])
        if not is_sure and {*names} <= {"often label"}:
            raise self._notes.error(place, _UNSURE)
        return first


def extent(cells: list[str]) -> int:
    """How many cells there are, up to the last that is not blank."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def usual_kinds(rows: list[list[str]]) -> list[set[str]]:
    """For each column, the kinds of value that recur in it, if they make up half of it."""
    found = []  # A repeated row counts once, since it may be the header of a joined file.
    for column in itertools.zip_longest(*{*map(tuple, rows)}, fillvalue=""):
        kinds = Counter(_kind(cell) for cell in column if cell.strip())
        known = {_NUMBER, *(labels.POLARITY if len(column) < 10 else ())}  # may not recur yet
        usual = {kind for kind, count in kinds.items() if kind and (count > 1 or kind in known)}
        found.append(usual if 2 * sum(kinds[kind] for kind in usual) >= kinds.total() else set())
    return found


def _kind(cell: str) -> str:
    """A number, a code such as `r-17`, the cell as a label, or nothing if it is too long."""
    value = labels.canonical(cell) if len(cell) <= 60 else ""
    is_code = re.fullmatch(r"(?=.*\d)[!-~]+", value)
    return _NUMBER if is_code and labels.is_number(value) else _CODE if is_code else value


def _are_names(cells: list[str]) -> bool:
    return all(len(c.split()) <= 3 and len(c) <= 40 for c in cells) and _are_headings(cells)


def _are_headings(cells: list[str]) -> bool:
    """Tells names, or a survey's questions, from a sentence beside an odd one-word label."""
    phrases = [cell.split() for cell in cells if cell.strip()]
    are_short = (len(p) <= 3 or p[-1].endswith("?") or "text" in map(role, p) for p in phrases)
    is_missing = any(_kind(words[0]) in labels.MISSING for words in phrases if len(words) == 1)
    return not is_missing and (all(len(words) > 1 for words in phrases) or all(are_short))
