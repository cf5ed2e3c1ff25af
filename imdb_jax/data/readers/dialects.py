"""Delimiters and styles of quoting: splitting lines by them, and finding the ones that fit."""

import contextlib
import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import LONGEST_LINE, TextFile
from imdb_jax.data.readers.layout import recurring_kinds
from imdb_jax.data.readers.table import Notes, Row, take_sample

DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
# The options for `csv`, which is lenient, and a cell as writers make it. D is the delimiter.
QUOTINGS: dict[str, tuple[dict, str]] = {
    "standard": ({}, r'"(?:[^"]++|"")*+"|[^"D]*+'),
    "backslash": ({"escapechar": "\\"}, r'"(?:[^"\\]++|\\["\\])*+"|(?:[^"\\D]++|\\["\\\r\nD])*+'),
    "spaced": ({"skipinitialspace": True}, r' *"(?:[^"]++|"")*+"|[^"D]*+'),
    "none": ({"quoting": csv.QUOTE_NONE}, r"[^D]*+"),
}
_EXPORTS = {"csv", "tsv"}
_SEVERAL = "fits several readings, which give different rows. Say --config.data."
_STRAY = "Repaired quotes that break the rules of CSV"
_MOST_LINES = 100_000  # in a row, so that an unclosed quote does not pull a whole file into memory


class Dialect:
    """One way to read a file, and how well it makes a table of the first of some lines."""

    def __init__(self, lines: Iterator[str], name: str, quoting: str) -> None:
        self.name, self.quoting, self.width, self.strays, notes = name, quoting, 0, 0, Notes("")
        self.delimiter = "\ud800" if name == "none" else DELIMITERS.get(name, name)  # in no text
        self.sample = take_sample(r for r in self.split(lines, notes) if "".join(r[1]).strip())
        self.rows = [cells for _, cells in self.sample]
        wide = [cells for cells in self.rows if len(cells) > 1]
        self.width, alike = max(Counter(map(len, wide)).most_common(1), default=(1, 0))
        self.strays = len(notes.places.get(_STRAY, ()))
        # 0 if no row splits, and 1 if all are valid and split alike.
        self.fit = (len(wide) + alike - self.strays) / (2 * max(len(self.rows), 1))
        # In a sentence, a space follows the comma.
        self.is_prose = sum(cells[-1].startswith(" ") for cells in wide) > len(wide) / 2

    def split(self, lines: Iterator[str], notes: Notes, place: int = 1) -> Iterator[Row]:
        """The rows of lines that start at `place`. A stray quote stays in its own row."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        options, cell = QUOTINGS[self.quoting]
        valid = re.compile(f"({cell})(D({cell}))*+[\r\n]*".replace("D", re.escape(self.delimiter)))
        # A backslash that escapes nothing, as in C:\new, is doubled, or `csv` would drop it.
        escape = re.compile(rf'(\\["\\\r\n{re.escape(self.delimiter)}])|(\\)')
        taken: list[str] = []  # the lines of the current row
        returned: list[str] = []  # lines that a stray quote swallowed, last first

        def feed() -> Iterator[str]:
            while line := returned.pop() if returned else next(lines, ""):
                taken.append(line)
                yield escape.sub(r"\1\2\2", line) if self.quoting == "backslash" else line
                # Only the last returned line may begin a longer row, which keeps the work linear.
                if taken and (returned or len(taken) > _MOST_LINES):
                    return

        while True:
            with contextlib.suppress(csv.Error):
                for cells in csv.reader(feed(), delimiter=self.delimiter, strict=True, **options):
                    raw = "".join(taken)
                    if ('"' in raw or "\\" in raw) and not valid.fullmatch(raw):
                        notes.add(_STRAY, place)
                        if self.width not in (0, len(cells)):
                            break
                    elif self.strays and len(taken) > 1:  # two of them may have paired up
                        notes.add("Took several lines for one quoted text", place)
                    yield place, cells
                    place += len(taken)
                    taken.clear()
            if not taken:
                return
            notes.add(_STRAY, place)
            cells = taken[0].rstrip("\r\n").split(self.delimiter)
            yield place, [re.sub(r'^"([^"]*)"$', r"\1", cell) for cell in cells]
            place += 1
            returned += reversed(taken[1:])
            taken.clear()


def find_delimiter(file: TextFile, config: DataConfig, labelled: bool) -> str:
    tried: list[Dialect] = []
    for quoting in [config.quoting] if config.quoting else QUOTINGS:
        tried += [Dialect(file.lines(), name, quoting) for name in DELIMITERS]
        if perfect := [dialect for dialect in tried if dialect.fit == 1]:
            break
    tied = [dialect for dialect in perfect if dialect.name == "tab" and "tsv" in file.suffixes]
    tied = tied or [dialect for dialect in perfect if not dialect.is_prose] or perfect
    if len(tied) > 1:
        raise file.notes.error(f"{_SEVERAL}delimiter={' or ='.join(d.name for d in tied)}.")
    best = max(tied or tried, key=lambda dialect: dialect.fit)
    file.notes.check_width(best.width)
    is_table = best.fit > 0.25 and (labelled or _has_columns(file, best, config))
    return best.name if is_table else "none"


def _has_columns(file: TextFile, dialect: Dialect, config: DataConfig) -> bool:
    """Tells columns from plain sentences that happen to have commas."""
    rows = dialect.rows
    is_even = sum(len(cells) >= dialect.width for cells in rows) >= 0.9 * len(rows)
    headers = [cells for cells in rows[:20] if any(role(c, config) == "text" for c in cells)]
    if header := max(headers, key=len, default=None):
        return len(header) > 1 and (is_even or not header[-1].startswith(" "))
    has_labels = any(" " not in kind for kinds in recurring_kinds(rows) for kind in kinds)
    is_export = dialect.name == "tab" or bool(file.suffixes & _EXPORTS)
    return is_even and has_labels + is_export + (not dialect.is_prose) >= 2


def find_quoting(file: TextFile, name: str) -> str:
    """Styles differ only at quotes and backslashes, so the rows around the first of each decide."""
    best = "standard" if name != "none" or file.suffixes & _EXPORTS else "none"
    for sign in '"' if name == "none" else '"\\':
        if best != "standard" or not any(sign.encode() in block for block in file.blocks()):
            continue
        above = itertools.takewhile(lambda line: sign not in line, file.lines())  # noqa: B023
        quotes = itertools.accumulate((line.count('"') for line in above), initial=0)
        starts = deque((n for n, count in enumerate(quotes) if count % 2 == 0), 10)  # of rows
        lines = itertools.tee(itertools.islice(file.lines(), starts[0], None), 4)
        standard, backslash, spaced, unquoted = map(Dialect, lines, [name] * 4, QUOTINGS)
        rivals = [standard, backslash] + ([spaced] if spaced.strays < standard.strays else [])
        rivals += [unquoted] if sign == '"' and _quotes_may_be_text(unquoted, standard) else []
        first, *tied = [d for d in rivals if d.fit == max(rival.fit for rival in rivals)]
        best, others = first.quoting, [d.quoting for d in tied if d.rows != first.rows]
        if others:
            raise file.notes.error(f"{_SEVERAL}quoting={' or ='.join([best, *others])}.")
    return best


def _quotes_may_be_text(unquoted: Dialect, standard: Dialect) -> bool:
    cells = [cell for cells in unquoted.rows for cell in cells]
    with_quotes = [cell for cell in cells if '"' in cell]
    enclosed = [cell for cell in with_quotes if re.fullmatch(' *".*"', cell)]
    # Writers quote all texts, or escape a text's own quotes. Excel quotes every text with a comma.
    has_cause = any(re.match(r'".*["\\]".', c) for c in enclosed)
    has_cause |= enclosed == [cell for cell in cells if "," in cell]
    if len(enclosed) >= 0.9 * len(unquoted.rows) or (has_cause and enclosed == with_quotes):
        return False
    # Only TSV is valid without quoting. Valid CSV is in doubt if a text's lines could all be rows.
    is_prose = any(not c[:1].strip() for row in unquoted.rows if '"' in "".join(row) for c in row)
    is_doubtful = standard.strays > 0 or (enclosed != with_quotes and not is_prose)
    return unquoted.delimiter == "\t" or (unquoted.fit == 1 and is_doubtful)
