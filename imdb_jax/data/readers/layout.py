"""Fitting the rows of a sheet or a delimited file to the table that they make."""

import itertools
from collections.abc import Iterable, Iterator
from statistics import median_low, mode

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.cell_kinds import Kinds
from imdb_jax.data.readers.header import count_subheaders, find_header
from imdb_jax.data.readers.table import Cells, Notes, Row, extent

_TOO_WIDE = "more cells than columns. Put text that is spilling over in quotes, or name the column."


class Layout:
    """Where a table starts and what its columns are, judged by a sample of rows with content."""

    def __init__(self, sample: list[Row], config: DataConfig, notes: Notes, joint: str) -> None:
        """`joint` goes between the pieces of a text that has spilled into further cells."""
        self._notes, self._joint = notes, joint
        self._kinds = Kinds(cells for _, cells in sample)
        top = find_header(sample, self._kinds, config, notes) if sample else None
        # The place of the first row that may be data.
        self.start = self._skip_header(sample, top[0]) if top else 1

        self.body = body = [cells for place, cells in sample if place >= self.start] or [[""]]
        names = top[1] if top else [""] * mode(map(len, body))
        # Unnamed columns at the right count if most rows fill them.
        usually_filled = min(len(names), median_low(map(extent, body)))
        width = max(extent(names), usually_filled, 1)
        self.text_column = _longest_column(body, width)
        # They also count if some row fills them with anything but spilled text.
        wider = [cells for cells in body if extent(cells) > width]
        if top:
            wider = [cells for cells in wider if not (cells[width] and self._joined(cells, width))]
        width = max(map(extent, wider), default=width)
        self.header = [name.strip() for name in names[:width]]
        if len(self.header) < len(names):
            notes.add(f"Left out the unnamed columns after column {len(self.header)}.")

    def _skip_header(self, sample: list[Row], header_place: int) -> int:
        """Notes the rows around the header that are no data, and gives the place after them."""
        for place, _ in sample:
            if place < header_place:
                self._notes.add("Skipped a title above the table", place)
        below = [row for row in sample if row[0] > header_place]
        count = count_subheaders([cells for _, cells in below])
        for place, _ in below[:count]:
            self._notes.add("Skipped further rows of the header", place)
        return below[count][0] if count else header_place + 1

    def rows(self, records: Iterable[Row]) -> Iterator[Row]:
        """The rows of data, each as wide as the header. In a single column, blanks are texts."""
        width = len(self.header)
        for place, cells in records:
            if place < self.start:
                continue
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
        joined = self.with_text_joined(cells[: extent(cells)], width)
        text_is_last = self.text_column == width - 1
        regains_a_key = len(self._kinds.keys(joined)) > len(self._kinds.keys(cells[:width]))
        return joined if text_is_last or regains_a_key else []

    def with_text_joined(self, cells: Cells, width: int) -> list[str]:
        start = self.text_column
        end = start + 1 + len(cells) - width
        return [*cells[:start], self._joint.join(cells[start:end]), *cells[end:]]


def _longest_column(rows: list[Cells], width: int) -> int:
    fitting = (cells[:width] for cells in rows if extent(cells) <= width)
    sizes = [sum(map(len, cells)) for cells in itertools.zip_longest(*fitting, fillvalue="")]
    return sizes.index(max(sizes)) if sizes else 0
