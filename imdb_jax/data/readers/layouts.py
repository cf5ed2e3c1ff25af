"""Finding the table in a sheet or a delimited file: titles, the header and empty margins."""

import itertools
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.columns import is_text_name, is_usual_name
from imdb_jax.data.readers.table import SAMPLE_ROWS, Row, Table
from imdb_jax.data.wording import counted, listed, quoted
from imdb_jax.errors import UserError

_MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Layout:
    header: list[str]  # as wide as the table; all empty if the file has none
    start: int  # the place of the first row that may be data
    titles: list[int]  # the places of the rows above the table


class Profile:
    """Knows the columns of a sample that hold numbers or a few recurring values."""

    def __init__(self, sample: list[Row]) -> None:
        self._numeric: set[int] = set()
        self._recurring: dict[int, set[str]] = {}
        # A header that is repeated, as in joined files, must not pass for a recurring value.
        rows = dict.fromkeys(tuple(cells) for _, cells in sample)
        for column, cells in enumerate(itertools.zip_longest(*rows, fillvalue="")):
            values = Counter(_short(cell) for cell in cells if cell.strip())
            recurring = {v for v, n in values.items() if v and n > 1}
            if 2 * sum(n for v, n in values.items() if labels.is_number(v)) >= values.total() > 0:
                self._numeric.add(column)
            elif len(recurring) < 2:  # in a very short file, a label may occur only once
                recurring |= values.keys() & labels.POLARITY.keys()
            if 2 * sum(values[value] for value in recurring) >= values.total() > 0:
                self._recurring[column] = recurring

    def is_data(self, cells: list[str]) -> bool:
        return bool(self.recurring(cells) or self.numbers(cells))

    def are_alike(self, one: list[str], other: list[str]) -> bool:
        """Whether two rows read as data in the same column. Labels count before numbers."""
        if not self._recurring:
            return bool(self.numbers(one) & self.numbers(other))
        # In a file sorted by label, the sample has not seen the later label.
        pairs = enumerate(zip(map(_short, one), map(_short, other), strict=False))
        same = {column for column, (a, b) in pairs if a and a == b}
        return bool(self.recurring(one) & self.recurring(other) or same & self._recurring.keys())

    def recurring(self, cells: list[str]) -> set[int]:
        return {c for c, cell in enumerate(cells) if _short(cell) in self._recurring.get(c, ())}

    def numbers(self, cells: list[str]) -> set[int]:
        return {c for c, cell in enumerate(cells) if c in self._numeric and labels.is_number(cell)}


def take_sample(rows: Iterable[Row]) -> list[Row]:
    """The first rows that are not blank."""
    return list(itertools.islice((row for row in rows if extent(row[1])), SAMPLE_ROWS))


def extent(cells: list[str]) -> int:
    """How many cells there are, up to the last that is not blank."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def find_layout(sample: list[Row], config: DataConfig) -> Layout:
    if not sample:
        return Layout([], 1, [])
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    top, profile = sample[:_MOST_TITLE_ROWS], Profile(sample)
    is_wide = statistics.median_high(filled) > 1
    full = [row for row, count in zip(top, filled, strict=False) if count > is_wide] or top
    if is_wide:
        header = _named_header(full, profile, config) or _unnamed_header(full, profile)
    else:
        # Only its place tells the header of a single column from a text that reads "review".
        possible = top[:1] + [row for row in top if extent(row[1]) > 1]
        header = _named_header(possible, profile, config)
    if header is None:
        first = full[0][0]
        usual = statistics.mode(len(cells) for _, cells in sample)
        names = [""] * min(usual, max(extent(cells) for _, cells in sample))
        return Layout(names, first, [place for place, _ in top if place < first])
    first, cells = header
    names = [cell.strip() for cell in cells[: extent(cells)]]
    return Layout(names, first + 1, [place for place, _ in top if place < first])


def to_table(
    name: str,
    form: str,
    unit: str,
    layout: Layout,
    read: Callable[[], Iterator[Row]],
    notes: list[str],
) -> Table:
    header, width = layout.header, len(layout.header)
    blank = [""] * width
    if layout.titles:
        notes.append(f"Skipped as a title above the table: {unit} {listed(layout.titles, 5)}.")

    def rows() -> Iterator[Row]:
        for place, cells in read():
            if place < layout.start:
                continue
            if len(cells) != width:
                if extent(cells) > width:
                    raise UserError(
                        f"{name}, {unit} {place}: {counted(extent(cells), 'cell')} where the "
                        f"table has {counted(width, 'column')}. Text may be spilling over into "
                        f"further columns ({quoted(cells[extent(cells) - 1])}): put it in double "
                        "quotes, or give the extra column a header."
                    )
                cells = (cells + [""] * width)[:width]
            # In a single column a blank row is an empty text. Joined files repeat their header.
            if width == 1 or list(map(str.strip, cells)) not in (blank, header):
                yield place, cells

    return Table(name, form if any(header) else f"{form}, no header", header, rows, unit, notes)


def _named_header(rows: list[Row], profile: Profile, config: DataConfig) -> Row | None:
    """The row with the most of the column names that are usual or that the user gave."""
    given = {name.casefold() for name in (config.text_column, config.label_column)}
    given = {name for name in given if name and not name.isdecimal()}

    def score(row: Row) -> tuple[int, int, int]:
        cells = [cell.strip() for cell in row[1]]
        return (
            sum(cell.casefold() in given for cell in cells),
            sum(map(is_usual_name, cells)),
            sum(map(is_text_name, cells)),
        )

    def could_be(row: Row) -> bool:
        recurring = profile.recurring(row[1])
        # A label column may be named after one of its values, as in `text,spam`.
        others = (cell.strip() for c, cell in enumerate(row[1]) if c not in recurring)
        is_named = row is rows[0] and any(is_text_name(n) or n.casefold() in given for n in others)
        return not profile.numbers(row[1]) and (is_named or not recurring)

    best = max(filter(could_be, rows), key=score, default=None)
    if best is None:
        return None
    asked, usual, text = score(best)
    return best if asked or text or (usual and extent(best[1]) > 1) else None


def _unnamed_header(rows: list[Row], profile: Profile) -> Row | None:
    """The fullest row above the first that reads as data."""
    first = rows[0][1]
    numbered = [str(column) for column in range(len(first))]
    if first in (numbered, ["", *numbered[:-1]]):  # as pandas heads columns without names
        return rows[0]
    above = list(itertools.takewhile(lambda row: not profile.is_data(row[1]), rows))
    if len(above) == len(rows):
        return rows[0] if len(rows) > 1 and all(map(str.isidentifier, first)) else None
    named = [row for row in reversed(above) if _could_be_header(row[1])]
    return max(named, key=lambda row: extent(row[1]), default=None)


def _could_be_header(cells: list[str]) -> bool:
    """Tells names, or a survey's questions, from a sentence beside an odd one-word label."""
    phrases = [cell.split() for cell in cells if cell.strip()]
    if any(_short(words[0]) in labels.MISSING for words in phrases if len(words) == 1):
        return False
    return all(len(words) > 1 for words in phrases) or all(
        len(words) <= 3 or words[-1].endswith("?") or any(map(is_text_name, words))
        for words in phrases
    )


def _short(cell: str) -> str:
    """The cell as a label, or nothing if it is too long to be one."""
    return labels.canonical(cell) if len(cell) <= 40 else ""
