"""The one way in for users' files. docs/files.md gives the three rules that reading follows."""

import re
from functools import partial
from pathlib import Path

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers import folders, records
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import TextFile, open_bytes
from imdb_jax.data.readers.table import Notes, Table
from imdb_jax.errors import suggestion

_JSON_START = re.compile(r'(?!.*[}\]]\t\w)(\{\s*("|\}|$)|\[\s*([{\["]|\]$|$))')  # but not in a cell
_FASTTEXT_LINE = re.compile(r"^__label__|\s__label__\S+\s*$")


def open_table(path: Path, config: DataConfig, *, labelled: bool) -> Table:
    """Opens a file, a folder or a glob. Texts without labels may also be plain lines."""
    if not folders.matches(path):
        hint = suggestion(path.name, [*(entry.name for entry in path.parent.glob("*")), "imdb"])
        raise Notes(path).error(f"does not exist.{hint}")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise Notes(path).error("is a pipe or a device, which cannot be read twice. Give a file.")
    read = partial(_read_file, config=config, labelled=labelled)
    table = read(path) if path.is_file() else folders.read_many(path, config.encoding, read)
    table.notes.check_width(len(table.header))
    if not table.sample:
        raise table.notes.error("is empty: it has no rows of data.")
    return table


def _read_file(path: Path, config: DataConfig, labelled: bool) -> Table:
    with open_bytes(path) as content:
        start = content.read(4)
    if start == b"PAR1":
        return records.read_parquet(path)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):  # a zip, or xls
        from imdb_jax.data.readers.workbook import read_workbook

        return read_workbook(path, config)
    file = TextFile(path, config.encoding)
    with file.open() as text:
        head = re.findall(r"[^\s\ufeff][^\r\n]*", text.read(2**20))[:20]  # lines with content
    if head and not config.delimiter and not all(map(role, re.split("[\t,]", head[0]))):
        if sum(bool(_FASTTEXT_LINE.search(line)) for line in head) > len(head) / 2:
            return records.read_fasttext(file)
        is_named_json = file.suffixes & {"json", "jsonl", "ndjson"}
        if _JSON_START.match(head[0]) or (is_named_json and any(h[0] in '[{"' for h in head)):
            return records.read_json(file, head)
    from imdb_jax.data.readers.delimited import read_delimited  # Arrow is slow to import

    return read_delimited(file, config, labelled=labelled)
