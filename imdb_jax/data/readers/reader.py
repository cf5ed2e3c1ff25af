"""The one way in for a file, a folder or a glob. docs/files.md gives the rules of reading."""

import re
from pathlib import Path

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import TextFile, open_bytes
from imdb_jax.data.readers.fasttext import is_fasttext, read_fasttext
from imdb_jax.data.readers.folders import join_shards, read_file_per_text
from imdb_jax.data.readers.json_records import is_json, read_json
from imdb_jax.data.readers.listing import files_to_read, matches, named_splits
from imdb_jax.data.readers.table import Notes, Table
from imdb_jax.errors import suggestion

_PARQUET, _ZIP, _XLS = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how such files start


def open_table(path: Path, config: DataConfig, *, labelled: bool) -> Table:
    """Opens a file, a folder or a glob. Texts without labels may also be plain lines."""
    if not matches(path):
        hint = suggestion(path.name, [*(entry.name for entry in path.parent.glob("*")), "imdb"])
        raise Notes(path).error(f"does not exist.{hint}")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise Notes(path).error("is a pipe or a device, which cannot be read twice. Give a file.")
    read = _read_file if path.is_file() else _read_many
    table = read(path, config, labelled)
    table.notes.check_width(len(table.header))
    if not table.sample:
        raise table.notes.error("is empty: it has no rows of data.")
    return table


def _read_many(path: Path, config: DataConfig, labelled: bool) -> Table:
    notes = Notes(path, "row")
    if named_splits(path):
        raise notes.error("holds whole splits. Name one of them, such as its test.")
    files, are_tables = files_to_read(path, notes)
    if are_tables and files:
        return join_shards({file: _read_file(file, config, labelled) for file in files}, notes)
    notes.unit = "file"
    return read_file_per_text(path, files, config.encoding, notes)


def _read_file(path: Path, config: DataConfig, labelled: bool) -> Table:
    """The content tells the format. Readers that need a slow import are loaded on demand."""
    with open_bytes(path) as content:
        start = content.read(4)
    if start == _PARQUET:
        from imdb_jax.data.readers.parquet import read_parquet

        return read_parquet(path)
    if start in (_ZIP, _XLS):
        from imdb_jax.data.readers.workbook import read_workbook

        return read_workbook(path, config)

    file = TextFile(path, config.encoding)
    head = file.head()
    has_usual_header = bool(head) and all(map(role, re.split("[\t,]", head[0])))
    if head and not (config.delimiter or has_usual_header):
        if is_fasttext(file, head):
            return read_fasttext(file)
        if is_json(file, head):
            return read_json(file, head)
    from imdb_jax.data.readers.delimited import read_delimited

    return read_delimited(file, config, labelled=labelled)
