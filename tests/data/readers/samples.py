"""A small table, ways to write it, and ways to read a file back."""

import csv
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.columns import find_texts
from imdb_jax.data.readers.reader import open_table
from imdb_jax.data.reading import joiner, read_labelled

ROWS = [
    ("A wonderful film, truly moving", 1),
    ("Dull; I left early", 0),
    ('She said "bravo" at the café', 1),
    ("It’s a mess – avoid it", 0),
    ("Loved every minute", 1),
    ("Not worth £5, sadly", 0),
]


HEADER = ("text", "label")


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows, header=HEADER, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows([header] * bool(header) + rows)
    return out.getvalue()


def as_xlsx(*sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def as_parquet(records, metadata=None):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records).replace_schema_metadata(metadata), out)
    return out.getvalue()


def as_zip(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def labelled(path, **fields):
    examples, _, _ = read_labelled(path, DataConfig(**fields))
    return list(zip(examples.texts, examples.labels.tolist(), strict=True))


def notes(path, **fields):
    return "\n".join(read_labelled(path, DataConfig(**fields))[2])


CLEAN = as_csv(ROWS)


LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


BODY = "".join(f"{['ham', 'spam'][n % 2]},plain sentence number {n}\n" for n in range(20))


def opened(path, **fields):
    """The file as `predict` opens it."""
    return open_table(path, DataConfig(**fields), labelled=False)


def rows_of(table):
    return [list(cells) for _, cells in table.rows()]


def texts(path, **fields):
    table = opened(path, **fields)
    return list(map(joiner(find_texts(table, DataConfig(**fields))), rows_of(table)))


def rows(path, **fields):
    return rows_of(opened(path, **fields))
