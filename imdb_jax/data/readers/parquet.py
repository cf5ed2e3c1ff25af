"""Parquet files, with the class names that Hugging Face stores in them."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from imdb_jax.data.readers.decoding import open_bytes
from imdb_jax.data.readers.table import Cells, Notes, Table, cell_text


def read_parquet(path: Path) -> Table:
    with open_bytes(path, pa.ArrowException) as file:
        schema = pq.read_schema(file)
    classes = _class_names(schema)

    def texts(name: str, values: pa.Array) -> list[str]:
        # As objects, times would import pandas, and a float32 of 1.1 would be 1.100000023841858.
        if pa.types.is_temporal(values.type) or pa.types.is_float32(values.type):
            with contextlib.suppress(pa.ArrowException):
                values = values.cast(pa.string())
        cells = list(map(cell_text, values.to_pylist()))
        return [classes[name].get(cell, cell) for cell in cells] if name in classes else cells

    def rows(wanted: Sequence[int]) -> Iterator[Cells]:
        with open_bytes(path, pa.ArrowException) as file:
            parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            for batch in parquet.iter_batches(2048):
                columns = [[""] * len(batch)] * len(schema)
                for column in wanted:
                    columns[column] = texts(schema.names[column], batch[column])
                yield from zip(*columns, strict=True)

    declared = tuple(name for column in classes.values() for name in column.values() if name)
    notes = Notes(path, "row")
    return Table("Parquet", schema.names, lambda c: enumerate(rows(c), 1), notes, declared)


def _class_names(schema: pa.Schema) -> dict[str, dict[str, str]]:
    """For each column of Hugging Face's classes, their names by number, where -1 is no label."""
    classes = {}
    with contextlib.suppress(TypeError, KeyError, ValueError, AttributeError):
        for name, kind in json.loads(schema.metadata[b"huggingface"])["info"]["features"].items():
            if isinstance(kind, dict) and kind.get("_type") == "ClassLabel":
                classes[name] = {str(n): str(c) for n, c in enumerate(["", *kind["names"]], -1)}
    return classes
