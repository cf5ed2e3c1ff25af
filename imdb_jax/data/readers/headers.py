"""Finding a table's header among its first rows."""

from statistics import median_high

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.kinds import NUMBER, Usual, has_keys, keys, kind, usual_kinds
from imdb_jax.data.readers.table import Notes, Row, extent

_UNSURE = "the header, or a row? Say --config.data.header=yes or =no, or give the header's number."
_MAY_BE_DATA = "The header reads like a row too. If it is one, say --config.data.header=no."


def find_header(sample: list[Row], config: DataConfig, notes: Notes) -> Row | None:
    """`sample` holds the first rows with content."""
    if config.header.isdecimal():
        for row in sample:
            if row[0] == int(config.header):
                return row
        raise notes.error(int(config.header), "data.header names it, but it is empty.")
    if config.header:
        return sample[0] if config.header.lower() in ("yes", "true") else None
    usual = usual_kinds([cells for _, cells in sample])
    header = _guess(sample, usual, config, notes)
    if header and _fits_in(header[1], _below(header, sample), usual):
        notes.add(_MAY_BE_DATA)
    return header


def _guess(sample: list[Row], usual: Usual, config: DataConfig, notes: Notes) -> Row | None:
    def roles(cells: list[str]) -> list[str]:
        return list(filter(None, (role(cell, config) for cell in cells)))

    full = _full_rows(sample)
    first = place, cells = full[0]
    below = _below(first, sample)
    names = roles(cells)
    marks = keys(cells, usual) or [cell for cell in _recurring(cells, below) if not role(cell)]

    # Usual names settle it. A column may be named after one of its values, as in `text,spam`.
    marks_are_names = len(roles(marks)) == len(marks) and _are_names(cells)
    if (len(names) > 1 and (not marks or marks_are_names)) or _are_numbered(cells, usual):
        return first
    names_needed = 2 if any(map(labels.is_number, marks)) else 1
    if marks and _are_names(cells) and len(names) >= names_needed:
        raise notes.error(place, _UNSURE)

    # The first full row may be a title, and a header with few names may not be full.
    later = [row for row in full[1:6] if len(set(roles(row[1])) - {"often label"}) > 1]
    above = [row for row in sample if row[0] <= place and len(row[1]) >= len(cells)]
    for row in later + [row for row in reversed(above) if "text" in roles(row[1])]:
        if not keys(row[1], usual):
            return row

    # With other names, it is the header if it reads as names and hardly any other row does.
    reads_as_names = _are_names if _are_names(cells) or not any(usual) else _are_headings
    if marks or extent(cells) < 2 or not reads_as_names(cells):
        return None
    is_bare = [not keys(row, usual) for row in below]
    is_namelike = [reads_as_names(row) for row in below]
    chance_of_such_a_row = sum(is_bare) * sum(is_namelike) / len(sample) ** 2
    is_next_alike = bool(below) and is_bare[0] and is_namelike[0]
    has_pattern = len(below) >= 10 or any(NUMBER in kinds or len(kinds) > 1 for kinds in usual)
    stands_out = has_pattern and chance_of_such_a_row < 2e-4 and not is_next_alike
    if stands_out or set(names) - {"often label"}:
        return first
    raise notes.error(place, _UNSURE)


def _full_rows(sample: list[Row]) -> list[Row]:
    """The top rows that have most cells filled, or all but an index's name. Titles have not."""
    filled = median_high(sum(map(bool, cells)) for _, cells in sample)
    full = [
        (place, cells)
        for place, cells in sample[:20]
        if sum(map(bool, cells)) > filled / 2 or (len(cells) > 1 and all(cells[1:]))
    ]
    return full or sample[:1]


def _below(top: Row, sample: list[Row]) -> list[list[str]]:
    return [cells for place, cells in sample if place > top[0] and cells != top[1]]


def _recurring(cells: list[str], rows: list[list[str]]) -> set[str]:
    """The cells that stand in the same column of another row."""
    pairs = (pair for row in rows for pair in zip(cells, row, strict=False))
    return {cell for cell, other in pairs if cell and cell == other}


def _fits_in(cells: list[str], rows: list[list[str]], usual: Usual) -> bool:
    """Whether the cells have something in common with the rows, and nothing sets them apart."""
    if any(usual):
        return has_keys(cells, usual)
    return len(cells) > 1 and bool(_recurring(cells, rows))


def _are_numbered(cells: list[str], usual: Usual) -> bool:
    """pandas calls unnamed columns 0, 1 and so on, and its index nothing."""
    has_index = cells[0] == "" and NUMBER in usual[0]
    names = cells[1:] if has_index else cells
    return len(cells) > 1 and names == [str(number) for number in range(len(names))]


def _are_names(cells: list[str]) -> bool:
    return all(len(c.split()) <= 3 and len(c) <= 40 for c in cells) and _are_headings(cells)


def _are_headings(cells: list[str]) -> bool:
    """Tells names, or a survey's questions, from a sentence beside an odd one-word label."""
    phrases = [cell.split() for cell in cells if cell.strip()]
    single_words = [words[0] for words in phrases if len(words) == 1]
    if not single_words:
        return True
    if any(kind(word) in labels.MISSING for word in single_words):
        return False
    long = [words for words in phrases if len(words) > 3]
    return all(words[-1].endswith("?") or "text" in map(role, words) for words in long)
