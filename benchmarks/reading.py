"""Reading large files, and files that could cost far more than their size."""

import argparse
import csv
import gzip
import json
import resource
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import measuring
from benchmarks.measuring import Row, call, spread

_LARGE = {"250,000 reviews": (250_000, 0), "1,200,000 short texts": (1_200_000, 14)}
_FILES = 25_000
_MEMORY_CAP = 2 << 30


def large(_: argparse.Namespace) -> Iterator[Row]:
    """From a CSV file or a folder to texts and labels, beside a bare loop over Python's `csv`."""
    with measuring.scratch() as folder:
        for name, shape in _LARGE.items():
            call("scale:write_corpus", path := folder / "corpus.csv", *shape)
            for reader in ("ours", "csv_module"):
                runs = [call(f"reading:{reader}", path) for _ in range(3)]
                row = {"corpus": name, "MB": round(path.stat().st_size / 1e6), "reader": reader}
                seconds = spread([run.result for run in runs])
                yield row | {"seconds": seconds, "peak MB": runs[-1].peak_mb}
        call("reading:write_folder", path := folder / "texts")
        runs = [call("reading:ours", path) for _ in range(3)]
        size = sum(file.stat().st_size for file in path.glob("*/*"))
        row = {
            "corpus": f"{_FILES:,} Windows-1252 files",
            "MB": round(size / 1e6),
            "reader": "ours",
        }
        yield row | {"seconds": spread([run.result for run in runs]), "peak MB": runs[-1].peak_mb}


def write_folder(name: str) -> None:
    """A folder per class, with a short text in each file."""
    for number in range(_FILES):
        label, text = [("neg", "très déçu"), ("pos", "à voir cet été")][number % 2]
        (Path(name) / label).mkdir(parents=True, exist_ok=True)
        Path(name, label, f"{number}.txt").write_text(f"Le film {number}: {text}", "cp1252")


def ours(path: str) -> float:
    from imdb_jax.config.schema import DataConfig
    from imdb_jax.data.reading import read_columns

    started = time.perf_counter()
    found = read_columns(Path(path), DataConfig())
    seconds = time.perf_counter() - started
    assert len(found.texts) == len(found.labels) > 0
    return seconds


def csv_module(path: str) -> float:
    started, texts, labels = time.perf_counter(), [], []
    with Path(path).open(newline="", encoding="utf-8") as file:
        for text, label in csv.reader(file):
            texts.append(text)
            labels.append(label)
    return time.perf_counter() - started


def costly(_: argparse.Namespace) -> Iterator[Row]:
    """Each is read to its end, or refused, in a process that may take 2 GB."""
    with measuring.scratch() as folder:
        call("reading:write_costly", folder)
        for path in sorted(folder.glob("*.*")):
            run = call("reading:capped", path)
            outcome = run.result.replace(f"{folder}/", "")[:70]
            yield {
                "file": path.name,
                "seconds": run.seconds,
                "peak MB": run.peak_mb,
                "end": outcome,
            }


def write_costly(name: str) -> None:
    import openpyxl

    folder, book = Path(name), openpyxl.Workbook()
    for row in (["text", "label"], ["good film", 1], ["dull film", 0]):
        book.active.append(row)
    book.active["CQ1048576"] = "x"
    book.save(folder / "far_cell.xlsx")
    (folder / "quotes.csv").write_text("text,label\n" + 'a film 7","1\n' * 20_000)
    records = ({"text": f"film {n}", "label": n % 2, "tags": {f"k{n}": 1}} for n in range(20_000))
    (folder / "new_keys.jsonl").write_text("\n".join(map(json.dumps, records)))
    for file, start in (("line.gz", b""), ("document.gz", b'["')):
        # Joined gzip members inflate as one stream, here to 3 GB.
        (folder / file).write_bytes(gzip.compress(start) + gzip.compress(b"a" * 10**7) * 300)
    (folder / "columns.gz").write_bytes(gzip.compress(b"a," * 10**7 + b"\n") * 150)


def capped(path: str) -> str:
    from imdb_jax.config.schema import DataConfig
    from imdb_jax.data.readers.reader import open_table
    from imdb_jax.errors import UserError

    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_CAP, _MEMORY_CAP))
    try:
        table = open_table(Path(path), DataConfig(), labelled=False)
        return f"{sum(1 for _ in table.rows()):,} rows"
    except UserError as error:
        return str(error)
