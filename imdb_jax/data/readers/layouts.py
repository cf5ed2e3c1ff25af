"""Finding the table in a sheet or a delimited file: titles, the header and spilled text."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.columns import is_text_name, is_usual_name
from imdb_jax.data.readers.table import Notes, Row

_NUMBER, _CODE = "\0number", "\0code"
_UNSURE = "the header, or a row? Say --config.data.header=yes or =no, or give the header's number."
_TOO_WIDE = "more cells than columns. Put text that is spilling over in quotes, or name the column."


class Layout:
    """Where a table starts and what its columns are, judged by a sample of rows with content."""

    def __init__(self, sample: list[Row], config: DataConfig, notes: Notes, joint: str) -> None:
        self._notes, self._joint, sample = notes, joint, sample or [(1, [""])]
        given = [config.text_column, config.label_column, *config.text_column.split(",")]
        self._given = {name.strip().casefold() for name in given if name and not name.isdecimal()}
        # A header that is repeated, as in joined files, must not pass for recurring values.
        self._usual = list(map(usual_kinds, by_column({tuple(cells) for _, cells in sample})))
        told = {"yes": sample[0], "true": sample[0]} | {str(row[0]): row for row in sample}
        top = told.get(config.header.lower()) if config.header else self._find_header(sample)
        if config.header.isdecimal() and not top:
            raise notes.error(int(config.header), "data.header names it, but it is empty.")
        self.start = top[0] + 1 if top else 1  # the place of the first row that may be data
        for place in (place for place, _ in sample if place < self.start - 1):
            notes.add("Skipped a title above the table", place)

        body = [cells for place, cells in sample if place >= self.start] or [[""]]
        names = top[1] if top else [""] * statistics.mode(map(len, body))
        width = max(extent(names), min(len(names), statistics.median_low(map(extent, body))))
        sizes = [sum(map(len, c)) for c in by_column(row for row in body if extent(row) <= width)]
        self._text = sizes.index(max(sizes)) if sizes else -1
        # A column without a name counts if it holds something other than spilled text.
        used = [
            extent(c) for c in body if extent(c) > width and not (top and self._joined(c, width))
        ]
        self.header = [name.strip() for name in names[: max([1, width, *used])]]

    def rows(self, records: Iterable[Row]) -> Iterator[Row]:
        width = len(self.header)
        for place, cells in records:
            # In a single column, a blank line is an empty text.
            if place < self.start or (width > 1 and not cells):
                continue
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
        return [
            c for c, usual in zip(cells, self._usual, strict=False) if usual and _kind(c) in usual
        ]

    def _names(self, cells: list[str]) -> int:
        return sum(is_usual_name(cell) or cell.strip().casefold() in self._given for cell in cells)

    def _find_header(self, sample: list[Row]) -> Row | None:
        # The table starts at a row with most cells filled. Titles may stand above it.
        filled = statistics.median_high(_filled(cells) for _, cells in sample)
        full = [
            r for r in sample[:20] if 2 * _filled(r[1]) > filled or (r[1][1:] and all(r[1][1:]))
        ]
        place, cells = first = (full or sample)[0]
        keys, names = self._keys(cells), self._names(cells)
        numbers = [str(column) for column in range(len(cells))]  # pandas' names
        # A column may be named after one of its values, as in `text,spam`.
        if (names > 1 and (not keys or (self._names(keys) == len(keys) and _are_names(cells)))) or (
            cells[1:] and cells in (numbers, ["", *numbers[:-1]])
        ):
            return first
        if later := [r for r in full[1:6] if self._names(r[1]) > 1 and not self._keys(r[1])]:
            return later[0]
        if keys and _are_names(cells) and names > any(map(labels.is_number, keys)):
            raise self._notes.error(place, _UNSURE)
        for row in reversed(sample[: sample.index(first) + 1]):
            has_name = any(is_text_name(c) or c.strip().casefold() in self._given for c in row[1])
            if has_name and len(row[1]) >= len(cells) and not self._keys(row[1]):
                return row
        # Otherwise it is the header if it reads as names and hardly any other row does.
        test = _are_names if _are_names(cells) or not any(self._usual) else _are_headings
        if keys or extent(cells) < 2 or not test(cells):
            return None
        alike = [n for n, c in sample if n > place and c != cells and not self._keys(c) and test(c)]
        if not names and (
            len(alike) > len(sample) / 100
            or len(sample) == 1
            or sample[sample.index(first) + 1][0] in alike
        ):
            raise self._notes.error(place, _UNSURE)
        return first


def extent(cells: list[str]) -> int:
    """How many cells there are, up to the last that is not blank."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def by_column(rows: Iterable[Iterable[str]]) -> Iterator[tuple[str, ...]]:
    return itertools.zip_longest(*rows, fillvalue="")


def _kind(cell: str) -> str:
    """A number, a code such as `r-17`, the cell as a label, or nothing if it is too long."""
    value = labels.canonical(cell) if len(cell) <= 60 else ""
    is_code = re.fullmatch(r"(?=.*\d)[!-~]+", value)
    return _NUMBER if labels.is_number(value) else _CODE if is_code else value


def usual_kinds(cells: Iterable[str]) -> set[str]:
    """The kinds of value that recur in a column, if they make up half of it."""
    kinds = Counter(_kind(cell) for cell in cells if cell.strip())
    usual = {kind for kind, count in kinds.items() if kind and (count > 1 or kind == _NUMBER)}
    usual |= kinds.keys() & labels.POLARITY if kinds.total() < 10 else set()  # may not recur yet
    return usual if 2 * sum(kinds[kind] for kind in usual) >= kinds.total() else set()


def _are_names(cells: list[str]) -> bool:
    return all(len(c.split()) <= 3 and len(c) <= 40 for c in cells) and _are_headings(cells)


def _are_headings(cells: list[str]) -> bool:
    """Tells names, or a survey's questions, from a sentence beside an odd one-word label."""
    phrases = [cell.split() for cell in cells if cell.strip()]
    are_short = (len(p) <= 3 or p[-1].endswith("?") or any(map(is_text_name, p)) for p in phrases)
    is_missing = any(_kind(words[0]) in labels.MISSING for words in phrases if len(words) == 1)
    return not is_missing and (all(len(words) > 1 for words in phrases) or all(are_short))
