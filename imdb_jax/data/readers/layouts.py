"""Fitting the rows of a sheet or a delimited file to its columns: titles, gaps and spilled text."""

import itertools
from collections.abc import Iterable, Iterator
from statistics import median_low, mode

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.headers import find_header
from imdb_jax.data.readers.kinds import has_keys, keys, usual_kinds
from imdb_jax.data.readers.table import Notes, Row, extent

_TOO_WIDE = "more cells than columns. Put text that is spilling over in quotes, or name the column."


class Layout:
    """Where a table starts and what its columns are, judged by a sample of rows with content."""

    def __init__(self, sample: list[Row], config: DataConfig, notes: Notes, joint: str) -> None:
        self._notes = notes
        self._joint = joint  # what stood between the pieces of a spilled text
        top = find_header(sample, config, notes) if sample else None
        self.start = top[0] + 1 if top else 1  # the place of the first row that may be data
        for place, _ in sample:
            if place < self.start - 1:
                notes.add("Skipped a title above the table", place)

        body = [cells for place, cells in sample if place >= self.start] or [[""]]
        names = top[1] if top else [""] * mode(map(len, body))
        # Unnamed columns at the right count if most rows fill them.
        width = max(extent(names), min(len(names), median_low(map(extent, body))))
        fitting = [cells for cells in body if extent(cells) <= width]
        self._usual = usual_kinds(fitting)
        sizes = [sum(map(len, column)) for column in itertools.zip_longest(*fitting, fillvalue="")]
        self._text_column = sizes.index(max(sizes)) if sizes else None
        # They also count if they hold something other than spilled text.
        wider = [cells for cells in body if extent(cells) > width]
        if top:
            wider = [cells for cells in wider if not self._joined(cells, width)]
        self.header = [name.strip() for name in names[: max(1, width, *map(extent, wider))]]

    def rows(self, records: Iterable[Row]) -> Iterator[Row]:
        """The rows of data, each as wide as the header."""
        is_single = len(self.header) == 1  # then a blank line is an empty text
        for place, cells in records:
            if place < self.start or not (cells or is_single):
                continue
            if len(cells) != len(self.header):
                cells = self._fitted(place, cells)
            bare = [cell.strip() for cell in cells]
            if is_single or (any(bare) and bare != self.header):
                yield place, cells
            else:
                self._notes.add("Skipped rows that are empty or repeat the header", place)

    def note_if_several(self, place: int, row: str) -> None:
        """Two stray quotes that pair up make a valid row whose every line is a row as well."""
        if any(self._usual) and all(map(self._is_row, row.splitlines())):
            self._notes.add("Took lines that could be rows for one quoted text", place)
            self._notes.add("If they are rows, say --config.data.quoting=none.")

    def _is_row(self, line: str) -> bool:
        cells = line.split(self._joint)
        is_prose = cells[-1].startswith(" ")
        return len(cells) == len(self.header) and not is_prose and has_keys(cells, self._usual)

    def _fitted(self, place: int, cells: list[str]) -> list[str]:
        width = len(self.header)
        if extent(cells) > width:
            joined = self._joined(cells, width)
            if not joined:
                raise self._notes.error(place, _TOO_WIDE)
            self._notes.add("Joined text that spilled into further columns", place)
            return joined
        if 0 < len(cells) < width:
            self._notes.add("Took missing cells to be empty", place)
        return (cells + [""] * width)[:width]

    def _joined(self, cells: list[str], width: int) -> list[str] | None:
        """The row with its surplus cells put back into the text, if that sets the others right."""
        start = self._text_column
        if start is None or start >= width:
            return None
        cells = cells[: extent(cells)]
        end = start + 1 + len(cells) - width
        joined = [*cells[:start], self._joint.join(cells[start:end]), *cells[end:]]
        is_better = len(keys(joined, self._usual)) > len(keys(cells, self._usual))
        return joined if is_better or start == width - 1 else None
