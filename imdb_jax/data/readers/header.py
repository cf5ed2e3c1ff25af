"""Finding a table's header. The rules are tried in the order of `find_header`.

They rest on two signs. A *usual name*, such as `text` or `label`, speaks for a header: see
`columns.role`. A *key*, a cell like others in its column, speaks for data: see `cell_kinds.Kinds`.
"""

import itertools
from collections.abc import Iterable
from statistics import fmean, median_high

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.cell_kinds import NUMBER, Kinds, kind
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.table import Cells, Notes, Row, extent

_UNSURE = "the header, or a row? Say --config.data.header=yes or =no, or give the header's number."
_MOST_TITLES = 20  # rows above the header
_MOST_SUBHEADERS = 3  # rows of it below its names
_RUN, _KEYED_IN_A_RUN = 10, 8  # rows, which show that the data has begun
_ENOUGH_ROWS = 6  # to tell what is usual in a column
_NEGLIGIBLE = 1 / 5000  # as the chance that a row of data looks like a header


def find_header(sample: list[Row], kinds: Kinds, config: DataConfig, notes: Notes) -> Row | None:
    """The header among a table's first rows with content, if it has one."""
    # 1. The user says.
    if given := config.header.lower():
        if given in ("no", "false"):
            return None
        first = int(given) if given.isdecimal() else 1
        return next((row for row in sample if row[0] >= first), None)

    # 2. A row near the top holds two usual names.
    for place, cells in sample[:_MOST_TITLES]:
        if _has_two_usual_names(cells, kinds, config):
            return place, cells

    # 3. The first row below any titles is compared with the rest. That is a guess, so it is told.
    rows = [cells for _, cells in sample]
    titles = _count_titles(rows, kinds, config)
    place, cells = sample[titles]
    if _usually_filled(rows) == 1 and extent(cells) == 1:  # a single column
        is_header: bool | None = _roles(cells, config) == {"text"}
    else:
        below = [row for row in rows[titles:] if row != cells]
        is_header = _is_header(cells, below, kinds, config)
    if is_header is None:
        raise notes.error(_UNSURE, place)
    if is_header or all(map(str.isidentifier, cells)):
        taken, other = ("the header", "no") if is_header else ("a row", "yes")
        remedy = f"If that is wrong, say --config.data.header={other}."
        notes.add(f"Took {notes.unit} {place} for {taken}. {remedy}")
    return (place, cells) if is_header else None


def _roles(cells: Iterable[str], config: DataConfig) -> set[str]:
    """What the usual names among the cells stand for. `spam` could as well be a value."""
    return {role(cell, config) for cell in cells} - {"", "often label"}


def _has_two_usual_names(cells: Cells, kinds: Kinds, config: DataConfig) -> bool:
    keys = kinds.keys(cells)
    roles = _roles(set(cells) - set(keys), config)
    names_text_and_label = roles >= {"text", "label"}
    return names_text_and_label or (len(roles) >= 2 and not keys)


def _filled(cells: Cells) -> int:
    return sum(map(bool, cells))


def _usually_filled(rows: list[Cells]) -> int:
    return median_high(map(_filled, rows))


def _count_titles(rows: list[Cells], kinds: Kinds, config: DataConfig) -> int:
    """Titles end at a row that names the text, or else at the first that is as full as most."""
    has_keys = [bool(kinds.keys(cells)) for cells in rows[: _MOST_TITLES + _RUN]]
    first_data = has_keys.index(True) if any(has_keys) else len(rows) - 1
    # Where many rows of data lack keys, one of them may just happen to say `review`.
    if sum(has_keys[first_data + 1 :][:_RUN]) >= _KEYED_IN_A_RUN:
        for count, cells in enumerate(rows[: first_data + 1]):
            if _names_the_text(cells, kinds, config):
                return count
    above_data, half_full = rows[:first_data], _usually_filled(rows) / 2
    for count, cells in enumerate(above_data):
        if _filled(cells) > half_full:
            return count
    return max(first_data - 1, 0)


def _names_the_text(cells: Cells, kinds: Kinds, config: DataConfig) -> bool:
    """As `Mood,Review` does, and `spam,text`, where the label is named after one of its values."""
    keys_are_names = all(role(key) == "often label" for key in kinds.keys(cells))
    return "text" in _roles(cells, config) and extent(cells) > 1 and keys_are_names


def _is_header(cells: Cells, below: list[Cells], kinds: Kinds, config: DataConfig) -> bool | None:
    """None if the row could be either."""
    if _is_numbered_by_pandas(cells, kinds):
        return True
    has_usual_name = bool(_roles(cells, config))
    reads_as_names = _reads_as_names(cells)
    if keys := kinds.keys(cells):
        if has_usual_name and reads_as_names:
            # A column may be named after one of its values, as in `text,spam`.
            return True if all(map(role, keys)) else None
        return False
    if has_usual_name or (reads_as_names and _stands_out(cells, below, kinds)):
        return True
    return None if reads_as_names else False


def _is_numbered_by_pandas(cells: Cells, kinds: Kinds) -> bool:
    """Columns without names are headed 0, 1 and so on, and the index is headed by nothing."""
    numbers = [str(column) for column in range(len(cells))]
    has_index = NUMBER in kinds.usual[0]
    return cells == numbers or (has_index and cells == ["", *numbers[:-1]])


def _reads_as_names(cells: Cells) -> bool:
    """Names are short, or questions, or all phrases. A sentence beside one word is a row."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    has_values = any(labels.is_number(c) or c.casefold() in labels.MISSING for c in filled)
    are_short = all(len(cell.split()) <= 3 or cell.endswith("?") for cell in filled)
    are_phrases = all(" " in cell for cell in filled)
    return not has_values and (are_short or are_phrases)


def _stands_out(cells: Cells, below: list[Cells], kinds: Kinds) -> bool:
    """Whether a row that reads as names and has no key is too unlike the others to be data."""
    has_numbers = {NUMBER} in kinds.usual
    has_enough_rows = any(len(below) >= max(_ENOUGH_ROWS, 3 * len(k)) for k in kinds.usual)
    # In a file sorted by label, `pos` above nothing but `neg` may be the other class.
    may_be_a_class = any(
        kind(cell) in labels.POLARITY and len(usual - {NUMBER}) == 1
        for cell, usual in zip(cells, kinds.usual, strict=False)
    )
    if not below or may_be_a_class or not (has_numbers or has_enough_rows):
        return False
    # How often a row of data would, like this one, lack keys and read as names.
    share_without_keys = fmean(not kinds.keys(row) for row in below)
    share_like_names = fmean(map(_reads_as_names, below))
    return share_without_keys * share_like_names < _NEGLIGIBLE


def count_subheaders(body: list[Cells]) -> int:
    """How many rows below a header still belong to it, as a survey's questions and ids do.

    Such a row has no key and no number. It fills two columns that hold only keys further down,
    and in one of those the keys are numbers or dates.
    """
    later = body[_MOST_SUBHEADERS:][:100]
    if len(later) < _ENOUGH_ROWS:
        return 0
    kinds = Kinds(later)

    def holds_only_keys(column: int) -> bool:
        cells = [row[column] for row in later if column < len(row) and row[column]]
        return bool(cells) and all(kind(cell) in kinds.usual[column] for cell in cells)

    def is_subheader(cells: Cells) -> bool:
        if kinds.keys(cells) or any(map(labels.is_number, cells)):
            return False
        filled = [c for c, cell in enumerate(cells) if cell.casefold() not in labels.MISSING]
        odd = [c for c in filled if holds_only_keys(c)]
        return len(odd) >= 2 and any(_is_number_or_date(k) for c in odd for k in kinds.usual[c])

    return len(list(itertools.takewhile(is_subheader, body[:_MOST_SUBHEADERS])))


def _is_number_or_date(usual: str) -> bool:
    return usual.count(NUMBER) > sum(map(str.isalpha, usual))
