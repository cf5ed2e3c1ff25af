"""Finding a file's delimiter and style of quoting.

Each candidate is tried on a sample, and the one that makes the most even table wins. If two are
as good and give different rows, the user is asked.
"""

import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.cell_kinds import Kinds
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.dialects import DELIMITERS, QUOTINGS, STRAY, Dialect
from imdb_jax.data.readers.table import Cells, Notes, Row, take_sample
from imdb_jax.errors import UserError

_EXPORTS = {"csv", "tsv"}
_LEAST_FIT = 0.25  # of a table
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Attempt:
    """What a dialect makes of the first of some lines."""

    dialect: Dialect
    sample: list[Row]  # the rows with content
    width: int  # the commonest, among the rows that split
    strays: int  # rows that break the rules of its quoting
    fit: float  # 0 if no row splits, and 1 if all are valid and split alike
    is_prose: bool  # a space follows the delimiter, as it does a comma in a sentence

    @property
    def rows(self) -> list[Cells]:
        return [cells for _, cells in self.sample]


def attempt(dialect: Dialect, lines: Iterator[str]) -> Attempt:
    notes = Notes("")
    sample = take_sample(row for row in dialect.split(lines, notes) if "".join(row[1]).strip())
    split = [cells for _, cells in sample if len(cells) > 1]
    width, alike = Counter(map(len, split)).most_common(1)[0] if split else (1, 0)
    strays = len(notes.places.get(STRAY, ()))
    # A row earns a point for splitting and one for the usual width. A stray quote costs it one.
    fit = (len(split) + alike - strays) / (2 * len(sample)) if sample else 0
    is_prose = sum(cells[-1].startswith(" ") for cells in split) > len(split) / 2
    return Attempt(dialect, sample, width, strays, fit, is_prose)


def find_dialect(file: TextFile, config: DataConfig, labelled: bool) -> Dialect:
    name = config.delimiter or _find_delimiter(file, config, labelled)
    return Dialect(name, config.quoting or _find_quoting(file, name))


def _ask(file: TextFile, field: str, choices: list[str]) -> UserError:
    flags = f"--config.data.{field}={' or ='.join(choices)}"
    return file.notes.error(f"fits several readings, which give different rows. Say {flags}.")


def _find_delimiter(file: TextFile, config: DataConfig, labelled: bool) -> str:
    tried: list[Attempt] = []
    for quoting in [config.quoting] if config.quoting else QUOTINGS:
        tried += [attempt(Dialect(name, quoting), file.lines()) for name in DELIMITERS]
        if perfect := [one for one in tried if one.fit == 1]:
            break
    as_named = [one for one in perfect if one.dialect.name == "tab" and "tsv" in file.suffixes]
    not_prose = [one for one in perfect if not one.is_prose]
    likeliest = as_named or not_prose or perfect
    if len(likeliest) > 1:
        raise _ask(file, "delimiter", [one.dialect.name for one in likeliest])
    best = max(likeliest or tried, key=lambda one: one.fit)
    file.notes.check_width(best.width)
    # Without labels, a file may also be plain sentences that happen to have commas.
    is_table = best.fit > _LEAST_FIT and (labelled or _has_columns(file, best, config))
    return best.dialect.name if is_table else "none"


def _has_columns(file: TextFile, best: Attempt, config: DataConfig) -> bool:
    """A header that names the text decides. Otherwise it takes even rows and two of three signs."""
    rows = best.rows
    is_even = sum(len(cells) >= best.width for cells in rows) >= _NEARLY_ALL * len(rows)
    headers = [cells for cells in rows[:20] if any(role(c, config) == "text" for c in cells)]
    if header := max(headers, key=len, default=None):
        is_sentence = header[-1].startswith(" ") and not is_even
        return len(header) > 1 and not is_sentence
    has_one_word_keys = any(" " not in kind for usual in Kinds(rows).usual for kind in usual)
    is_export = best.dialect.name == "tab" or bool(file.suffixes & _EXPORTS)
    signs = [has_one_word_keys, is_export, not best.is_prose]
    return is_even and signs.count(True) >= 2


def _find_quoting(file: TextFile, name: str) -> str:
    """Styles differ only at quotes and backslashes, so the rows around the first of each decide."""
    if name == "none" and not file.suffixes & _EXPORTS:  # plain lines
        return "none"
    for sign in ['"'] if name == "none" else ['"', "\\"]:
        is_present = any(sign.encode() in block for block in file.blocks())
        if is_present and (quoting := _quoting_around(file, name, sign)) != "standard":
            return quoting
    return "standard"


def _quoting_around(file: TextFile, name: str, sign: str) -> str:
    lines = itertools.islice(file.lines(), _lines_to_skip(file, sign), None)
    copies = itertools.tee(lines, len(QUOTINGS))
    tried = {q: attempt(Dialect(name, q), copy) for q, copy in zip(QUOTINGS, copies, strict=True)}
    rivals = ["standard", "backslash"]
    if tried["spaced"].strays < tried["standard"].strays:
        rivals.append("spaced")
    if sign == '"' and _quotes_may_be_text(tried["none"], tried["standard"]):
        rivals.append("none")
    best_fit = max(tried[quoting].fit for quoting in rivals)
    best, *tied = [quoting for quoting in rivals if tried[quoting].fit == best_fit]
    if differing := [quoting for quoting in tied if tried[quoting].rows != tried[best].rows]:
        raise _ask(file, "quoting", [best, *differing])
    return best


def _lines_to_skip(file: TextFile, sign: str) -> int:
    """How many lines lie above a row that starts some ten rows before the first `sign`."""
    starts, quotes = deque([0], maxlen=10), 0
    for count, line in enumerate(file.lines(), 1):
        if sign in line:
            break
        quotes += line.count('"')
        if quotes % 2 == 0:
            starts.append(count)
    return starts[0]


def _quotes_may_be_text(unquoted: Attempt, standard: Attempt) -> bool:
    """TSV is valid without quoting. CSV is read so only if its quotes break the rules."""
    is_tsv = unquoted.dialect.delimiter == "\t"
    is_broken_csv = standard.strays > 0 and unquoted.fit == 1
    return (is_tsv or is_broken_csv) and not _quotes_are_a_writers(unquoted.rows)


def _quotes_are_a_writers(rows: list[Cells]) -> bool:
    """Whether cells that still have their quotes show that a program put them there."""
    cells = [cell for row in rows for cell in row]
    enclosed = [cell for cell in cells if re.fullmatch(' *".*"', cell)]
    quotes_every_text = len(enclosed) >= _NEARLY_ALL * len(rows)
    has_no_loose_quote = enclosed == [cell for cell in cells if '"' in cell]
    escapes_inner_quotes = any(re.match(r'".*["\\]".', cell) for cell in enclosed)
    quotes_every_comma = enclosed == [cell for cell in cells if "," in cell]  # as Excel does
    had_cause = escapes_inner_quotes or quotes_every_comma
    return quotes_every_text or (has_no_loose_quote and had_cause)
