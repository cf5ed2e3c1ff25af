"""Guessing a file's delimiter and quoting from its first rows."""

import itertools
import re
from collections import Counter

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.dialects import DELIMITERS, STRAY, Dialect
from imdb_jax.data.readers.kinds import usual_kinds
from imdb_jax.data.readers.table import Notes, take_some
from imdb_jax.errors import UserError

_ESCAPES = "Backslashes were kept. If they are escapes, say --config.data.quoting=backslash."
_ENCLOSING = "Quotes around a cell were removed. To keep them, say --config.data.quoting=none."


class Reading:
    """A file's first rows with content in one dialect, and how well they make a table."""

    def __init__(self, file: TextFile, dialect: Dialect) -> None:
        notes = Notes(file.path)
        self.dialect = dialect
        self.sample = take_some(row for row in dialect.rows(file, notes) if "".join(row[1]).strip())
        self.rows = [cells for _, cells in self.sample]
        split = [cells for cells in self.rows if len(cells) > 1]
        alike = max(Counter(map(len, split)).values(), default=0)
        self.strays = len(notes.places.get(STRAY, ()))
        # From 0, if no row splits, to 1, if all are valid and split alike.
        self.fit = (len(split) + alike - self.strays) / (2 * max(len(self.rows), 1))
        # In a sentence, a space follows the comma.
        self.is_prose = sum(cells[-1].startswith(" ") for cells in split) > len(split) / 2


def sniff(file: TextFile, config: DataConfig, *, labelled: bool) -> Reading:
    """The reading that fits best. Texts without labels may also be plain lines."""
    best = _best(file, _candidates(file, config))
    file.notes.check_width(min(map(len, best.rows[-9:]), default=0))  # titles may be narrower
    is_export = bool(file.suffixes & {"csv", "tsv"})
    if config.delimiter:
        is_table = config.delimiter != "none"
    else:
        is_table = best.fit > 0.25 and (labelled or _has_columns(best, config, is_export))
    if not is_table:
        quoting = config.quoting or ("standard" if is_export else "none")
        best = Reading(file, Dialect("none", quoting))
    if config.quoting or not best.sample:
        return best
    if not best.dialect.is_standard:
        file.notes.add(best.dialect.doubt)
    if best.dialect.quoting == "standard":  # it wins, but another style may have left its signs
        place, cells = best.sample[-1]
        last_line = place + "".join(cells).count("\n")
        raw = "".join(itertools.islice(file.lines(), last_line))
        if _may_be_escaped(file, raw, best):
            file.notes.add(_ESCAPES)
        if _has_odd_quotes(raw, best):
            file.notes.add(_ENCLOSING)
    return best


def _candidates(file: TextFile, config: DataConfig) -> list[Reading]:
    """No other quoting is tried if the standard one fits perfectly."""
    names = [config.delimiter] if config.delimiter else DELIMITERS
    standard = [Reading(file, Dialect(name, config.quoting or "standard")) for name in names]
    if config.quoting or any(reading.fit == 1 for reading in standard):
        return standard
    splitting = [reading.dialect.name for reading in standard if reading.fit]
    others = [
        Reading(file, Dialect(name, quoting))
        for quoting in ("backslash", "spaced", "none")
        for name in splitting
    ]
    return standard + [r for r in others if r.dialect.quoting != "none" or _quotes_are_text(r)]


def _quotes_are_text(unquoted: Reading) -> bool:
    """They are not if they mostly enclose cells, or if rows break up without them."""
    with_quotes = [cell.strip() for cells in unquoted.rows for cell in cells if '"' in cell]
    enclosed = sum(cell[0] == cell[-1] == '"' for cell in with_quotes)
    if unquoted.dialect.is_tab:
        return enclosed <= len(unquoted.rows) / 2
    return unquoted.fit == 1 and enclosed <= len(with_quotes) / 2


def _best(file: TextFile, readings: list[Reading]) -> Reading:
    tied: list[Reading] = []
    for reading in readings:
        if reading.fit == 1 and all(reading.rows != other.rows for other in tied):
            tied.append(reading)
    if "tsv" in file.suffixes:
        tied = [reading for reading in tied if reading.dialect.is_tab] or tied
    tied = [reading for reading in tied if not reading.is_prose] or tied
    if len(tied) > 1:
        flags = " or ".join(
            f"--config.data.delimiter={r.dialect.name} --config.data.quoting={r.dialect.quoting}"
            for r in tied
        )
        raise UserError(f"{file.notes.name} fits several readings. Say {flags}.")
    return max(tied or readings, key=lambda reading: reading.fit)


def _has_columns(reading: Reading, config: DataConfig, is_export: bool) -> bool:
    """Tells columns from plain sentences that happen to have commas."""
    rows = reading.rows
    headers = [cells for cells in rows[:20] if any(role(c, config) == "text" for c in cells)]
    typical = max(headers, key=len) if headers else rows[len(rows) // 2]
    if len(typical) < 2:
        return False
    is_even = sum(len(cells) >= len(typical) for cells in rows) >= 0.9 * len(rows)
    if headers:
        return is_even or not typical[-1].startswith(" ")
    has_marks = any(" " not in kind for usual in usual_kinds(rows) for kind in usual)
    signs = [has_marks, not reading.is_prose, is_export or reading.dialect.is_tab]
    return is_even and sum(signs) >= 2


def _may_be_escaped(file: TextFile, raw: str, standard: Reading) -> bool:
    """Whether each backslash stands where an escape would, and the file is valid that way too."""
    escaped = set(re.findall(r"\\(.)", raw, re.DOTALL))
    special = {"\\", '"', "\r", "\n", standard.dialect.delimiter, *DELIMITERS.values()}
    if not escaped or not escaped <= special:
        return False
    other = Reading(file, Dialect(standard.dialect.name, "backslash"))
    return not other.strays and other.fit >= standard.fit


def _has_odd_quotes(raw: str, standard: Reading) -> bool:
    """A writer quotes all texts, or those that need it. It does not quote a few that do not."""
    quoted = set(re.findall(r'"((?:[^"]++|"")*+)"', raw))
    special = {'"', "\r", "\n", ",", ";", standard.dialect.delimiter}
    if not quoted or any(special & set(text) or text != text.strip() for text in quoted):
        return False
    cells = {cell for cells in standard.rows for cell in cells}
    phrases = {cell for cell in cells if " " in cell and any(map(str.isalpha, cell))}
    return bool(phrases & quoted) and bool(phrases - quoted)
