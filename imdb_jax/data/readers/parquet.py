"""Parquet files, with the class names that Hugging Face keeps in their metadata."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from imdb_jax.data.readers.decoding import open_bytes
from imdb_jax.data.readers.table import Batch, Notes, Table, cell_text
from imdb_jax.errors import UserError
from imdb_jax.text import printable


def read_parquet(path: Path) -> Table:
    with _open(path) as file:
        header, names = file.schema_arrow.names, _class_names(file.schema_arrow)

    def cells(column: str, values: pa.Array) -> list[str]:
        if pa.types.is_temporal(values.type):  # as objects, these would import pandas
            with contextlib.suppress(pa.ArrowException):
                values = values.cast(pa.string())
        if values.type in (pa.string(), pa.large_string()) and not values.null_count:
            return values.to_pylist()
        texts = list(map(cell_text, values.to_pylist()))
        return list(map(names[column].get, texts, texts)) if column in names else texts

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        with _open(path) as file:
            count = itertools.count(1)
            for batch in file.iter_batches(2048):
                places = list(itertools.islice(count, len(batch)))
                yield places, [cells(header[column], batch[column]) for column in wanted]

    declared = tuple(name for column in names.values() for name in column.values() if name)
    return Table("Parquet", header, batches, Notes(path, "row"), declared)


@contextlib.contextmanager
def _open(path: Path) -> Iterator[pq.ParquetFile]:
    with open_bytes(path) as file:
        try:
            yield pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        except pa.ArrowException as error:
            raise UserError(printable(f"Cannot read {path} as Parquet: {error}")) from error


def _class_names(schema: pa.Schema) -> dict[str, dict[str, str]]:
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: {str(n): str(name) for n, name in enumerate(["", *feature["names"]], -1)}
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}
