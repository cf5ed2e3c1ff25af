"""Formats that leave nothing to guess: fastText and Parquet."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.data.readers.decoding import TextFile, open_bytes
from imdb_jax.data.readers.table import Batch, Notes, Row, Table, cell_text, in_batches

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)(?: ?,)?")


def read_fasttext(file: TextFile) -> Table:
    def rows() -> Iterator[Row]:
        for place, line in enumerate(file.lines(), 1):
            parts = _FASTTEXT_LABEL.split(line)
            found = sorted(set(parts[1::2]))
            text = "".join(parts[::2]).strip()
            if found or text:
                yield place, [cell_text(found) if len(found) > 1 else "".join(found), text]

    form = f"fastText, {file.encoding}"
    return Table(form, ["label", "text"], lambda wanted: in_batches(rows(), wanted), file.notes)


def read_parquet(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_bytes(path, pa.ArrowException) as file:
        schema = pq.read_schema(file)
    header = schema.names
    names = _class_names(schema)

    def cells(column: str, values: pa.Array) -> list[str]:
        if pa.types.is_temporal(values.type):  # as objects, these would import pandas
            with contextlib.suppress(pa.ArrowException):
                values = values.cast(pa.string())
        if values.type in (pa.string(), pa.large_string()) and not values.null_count:
            return values.to_pylist()
        texts = list(map(cell_text, values.to_pylist()))
        return [names[column].get(text, text) for text in texts] if column in names else texts

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        with open_bytes(path, pa.ArrowException) as file:
            parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            places = range(1, 1)
            for batch in parquet.iter_batches(2048):
                places = range(places.stop, places.stop + len(batch))
                yield places, [cells(header[column], batch[column]) for column in wanted]

    declared = tuple(name for column in names.values() for name in column.values() if name)
    return Table("Parquet", header, batches, Notes(path, "row"), declared)


def _class_names(schema: Any) -> dict[str, dict[str, str]]:
    """As Hugging Face keeps them in the metadata, by column and number. -1 is no label."""
    with contextlib.suppress(TypeError, KeyError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: {str(n): str(name) for n, name in enumerate(["", *feature["names"]], -1)}
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}
