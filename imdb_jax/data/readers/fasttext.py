"""fastText's format: a text on each line, with `__label__NAME` before or after it."""

import re
from collections.abc import Iterator, Sequence

from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.table import Row, Table, cell_text

_LABEL = re.compile(
    r"""
    __label__(?<![^\s,].{9})          # at the start of a word. Looking back afterwards is quicker.
    ((?:,*+(?!__label__)[^\s,]++)+)   # The name runs to the next space, or the next label.
    (?:\ ?,)?                         # Some writers put a comma between it and the text.
    """,
    re.VERBOSE,
)
_LABELLED_LINE = re.compile(r"^__label__|\s__label__\S+\s*$")
_FIRST_CELL = re.compile(r"__label__[^\s,]+,\S")


def is_fasttext(file: TextFile, head: list[str]) -> bool:
    """`head` is the file's first lines with content."""
    is_csv = "csv" in file.suffixes and all(map(_FIRST_CELL.match, head))
    labelled = [line for line in head if _LABELLED_LINE.search(line)]
    return len(labelled) > len(head) / 2 and not is_csv


def read_fasttext(file: TextFile) -> Table:
    def read(_: Sequence[int]) -> Iterator[Row]:
        for place, line in enumerate(file.lines(), 1):
            parts = _LABEL.split(line)
            found, text = sorted(set(parts[1::2])), "".join(parts[::2]).strip()
            if found or text:
                yield place, [cell_text(found) if len(found) > 1 else "".join(found), text]

    return Table(f"fastText, {file.encoding}", ["label", "text"], read, file.notes)
