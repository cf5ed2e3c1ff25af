"""CSV and its relatives, and plain lines."""

import csv
import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers import layouts
from imdb_jax.data.readers.columns import is_text_name
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.table import SAMPLE_ROWS, Row, Table

# Among equals the first wins: a comma is the likeliest to be part of a text.
_DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
_NO_DELIMITER = "\0"
_LONGEST_CELL = 1 << 28
_MOST_LINES = 100_000  # in a row, so that an unclosed quote does not pull a whole file into memory


def read_delimited(file: TextFile, config: DataConfig, *, labelled: bool) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    samples = {mark: layouts.take_sample(_records(file.lines(), mark)) for mark in _DELIMITERS}
    delimiter = max(samples, key=lambda mark: _regularity(samples[mark]))
    sample = samples[delimiter]
    if _regularity(sample) > 0.5:
        layout, profile = layouts.find_layout(sample, config), layouts.Profile(sample)
        width = len(layout.header)
        is_table = labelled or _is_table(file, delimiter, sample, layout, profile)
        is_padded = all(layouts.extent(cells) == 1 for _, cells in sample)
        if is_table and (width > 1 or is_padded):
            return layouts.to_table(
                file.name,
                f"{_DELIMITERS[delimiter]}-separated, {file.encoding}",
                "line",
                layout,
                lambda: _records(file.lines(), delimiter, width, profile),
                [],
            )
    return _one_column(file, config)


def _regularity(sample: list[Row]) -> float:
    """The share of rows that a delimiter splits, plus the share that it splits alike."""
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    return (widths.total() + max(widths.values())) / len(sample) if widths else 0


def _is_spreadsheet_export(file: TextFile) -> bool:
    return bool({".csv", ".tsv"} & {suffix.lower() for suffix in file.path.suffixes})


def _is_table(
    file: TextFile,
    delimiter: str,
    sample: list[Row],
    layout: layouts.Layout,
    profile: layouts.Profile,
) -> bool:
    """Tells columns from plain sentences that happen to have commas."""
    is_export = _is_spreadsheet_export(file)
    body = [cells for place, cells in sample if place >= layout.start]
    most = 0.95 * len(body)
    is_full = sum(len(cells) >= len(layout.header) for cells in body) >= most
    # Rows have an id or a label of one word.
    keyed = sum(profile.is_data(["" if " " in c.strip() else c for c in cells]) for cells in body)
    # In a sentence, a space follows the comma.
    opening = itertools.islice(file.lines(), sample[-1][0] if len(sample) == SAMPLE_ROWS else None)
    unspaced = sum(line.count(delimiter) - line.count(f"{delimiter} ") for line in opening)
    signs = (keyed >= most) + (unspaced >= most)
    if any(map(is_text_name, layout.header)):
        return is_full or (is_export and signs > 0)
    if not is_full or len(layout.titles) >= len(body) or is_text_name(",".join(sample[0][1])):
        return False
    return signs + (is_export or delimiter == "\t") >= 2


def _one_column(file: TextFile, config: DataConfig) -> Table:
    def rows() -> Iterator[Row]:
        if _is_spreadsheet_export(file):
            return _records(file.lines(), _NO_DELIMITER)
        return ((place, [line.rstrip("\n")]) for place, line in enumerate(file.lines(), 1))

    layout = layouts.find_layout(layouts.take_sample(rows()), config)
    if not any(layout.header):
        layout = layouts.Layout([""], 1, [])  # blank lines at the top are texts too
    return layouts.to_table(
        file.name, f"one text per line, {file.encoding}", "line", layout, rows, []
    )


def _records(
    lines: Iterable[str], delimiter: str, width: int = 0, profile: layouts.Profile | None = None
) -> Iterator[Row]:
    """Reads with `csv`, but never lets a stray quote swallow the lines after it."""
    lines = iter(lines)
    taken: list[str] = []  # the lines of the current record
    returned: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := returned.popleft() if returned else next(lines, ""):
            taken.append(line)
            yield line
            if len(taken) > _MOST_LINES:
                return

    def are_whole_rows(first: str, last: str) -> bool:
        one, other = _alone(first, delimiter, width), _alone(last, delimiter, width)
        is_full = layouts.extent(one) == layouts.extent(other) == width
        return is_full and profile is not None and profile.are_alike(one, other)

    place = 1
    while True:
        reader = csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            for cells in reader:
                # Two stray quotes can pair up and make several rows look like one text.
                if len(taken) > 1 and are_whole_rows(taken[0], taken[-1]):
                    break
                yield place, cells
                place += len(taken)
                taken.clear()
            else:
                return
        except csv.Error:
            pass
        yield place, _alone(taken[0], delimiter, width)
        place += 1
        returned.extendleft(reversed(taken[1:]))
        taken.clear()


def _alone(line: str, delimiter: str, width: int) -> list[str]:
    """Reads one line whose quotes break the rules, in the first way that fits the table."""
    line = line.rstrip("\n")
    readings = [line.split(delimiter)]
    if len(line) < _LONGEST_CELL:
        escape = "\\" if '\\"' in line else None  # as Spark and R write quotes
        lenient = next(csv.reader([line], delimiter=delimiter, escapechar=escape), [])
        readings.insert(0 if escape else 1, lenient)
    return next((cells for cells in readings if len(cells) == width), readings[0])
