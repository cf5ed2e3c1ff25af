"""Parquet files, with the class names that Hugging Face keeps in their metadata."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from imdb_jax.data.readers.decoding import open_bytes
from imdb_jax.data.readers.table import Row, Table, cell_text
from imdb_jax.errors import UserError
from imdb_jax.text import printable


def read_parquet(path: Path) -> Table:
    with _open(path) as file:
        header, names = file.schema_arrow.names, _class_names(file.schema_arrow)

    def cells(column: str, values: pa.Array) -> list[str]:
        if pa.types.is_temporal(values.type):  # as objects, these would import pandas
            with contextlib.suppress(pa.ArrowException):
                values = values.cast(pa.string())
        texts = [cell_text(value) for value in values.to_pylist()]
        if column not in names:
            return texts
        by_number = {"-1": ""} | {str(n): name for n, name in enumerate(names[column])}
        return [by_number.get(text, text) for text in texts]

    def rows() -> Iterator[Row]:
        with _open(path) as file:
            batches = (map(cells, header, batch.columns) for batch in file.iter_batches(2048))
            found = (list(row) for columns in batches for row in zip(*columns, strict=True))
            yield from enumerate(found, 1)

    declared = tuple(name for column in names.values() for name in column)
    return Table(printable(str(path)), "Parquet", header, rows, "row", class_names=declared)


@contextlib.contextmanager
def _open(path: Path) -> Iterator[pq.ParquetFile]:
    with open_bytes(path) as file:
        try:
            yield pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        except pa.ArrowException as error:
            raise UserError(printable(f"Cannot read {path} as Parquet: {error}")) from error


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: [str(name) for name in feature["names"]]
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}
