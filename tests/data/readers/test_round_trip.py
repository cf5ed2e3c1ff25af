"""Awkward but valid tables come back as they were written, or stop with the flag that helps."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import re
from collections import Counter

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers import decoding
from imdb_jax.data.readers.reader import open_table
from imdb_jax.errors import UserError
from tests.data.readers.samples import rows_of

WORDS = ["good", "film", "dull", "plot", "café", "好看", "really", "not", "the", "end", "7"]
MARKS = [*",;|\t\"'\\#\n\x85\u2028", "\r\n", "\r", ", ", '""', '", "', '\\"', "  ", ",1\n", "\n\n"]
WHOLE = ["", " ", "text", "Comments", "label", "NA", "null", "007", "- good", '"quoted"', "a,1"]
WHOLE += ["No, I loved it", '{"a": 1}', "__label__x", "sep=;", "  indented", "Why not?"]
LABELS = [["0", "1"], ["ham", "spam"], ["yes", "no"], [f"topic {c}" for c in "abcdefghijklmnop"]]
BESIDE_THE_TEXT = [[], ["id"], ["label"], ["label"], ["id", "label"], ["id", "label", "other"]]
NAMES = [
    {"id": "id", "text": "text", "label": "label", "other": "source"},
    {"id": "", "text": "Review", "label": "spam", "other": "a, b"},
    {"id": "Nr", "text": "Kommentar", "label": "Urteil", "other": "Ort"},
]
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|"}
ESCAPING = {"doublequote": False, "escapechar": "\\"}
STYLES = [
    ("standard", {}),
    ("standard", {}),
    ("standard", {"quoting": csv.QUOTE_ALL}),
    ("standard", {"quoting": csv.QUOTE_NONNUMERIC}),
    ("backslash", {"quoting": csv.QUOTE_ALL, **ESCAPING}),
    ("backslash", {"quoting": csv.QUOTE_NONE, **ESCAPING}),
    ("none", {"quoting": csv.QUOTE_NONE, "quotechar": None}),
]


def awkward_table(dice):
    oddness, classes = dice.choice([0.05, 0.3, 0.8]), dice.choice(LABELS)
    plain_rows = 1100 * (dice.random() < 0.02)  # more than the reader judges a table by

    def text(row):
        if row < plain_rows:
            return " ".join(dice.choices(WORDS, k=5))
        if dice.random() < oddness / 3:
            return dice.choice(WHOLE)
        count = dice.randint(1, 9)
        ends = (dice.choice(MARKS) if dice.random() < oddness / 2 else " " for _ in range(count))
        return "".join(dice.choice(WORDS) + end for end in ends).removesuffix(" ")

    code = dice.choice(["{}", "ab_{}"])
    makers = {
        "id": lambda row: code.format(row + 1),
        "text": text,
        "label": lambda _: dice.choice(classes),
        "other": lambda _: dice.choice(["web", "app", " 007", "", "+44 20"]),
    }
    kinds = ["text", *dice.choice(BESIDE_THE_TEXT)]
    dice.shuffle(kinds)
    rows = [
        [makers[kind](row) for kind in kinds]
        for row in range(plain_rows + dice.choice([3, 12, 40]))
    ]
    names = dice.choice(NAMES if kinds[1:] else NAMES[:2])  # a single column needs a usual name
    return [names[kind] for kind in kinds], rows


def as_delimited(dice, header, rows):
    """The file's bytes, and the flags that say how it was written."""
    name, (quoting, style) = dice.choice(list(DELIMITERS)), dice.choice(STYLES)
    if len(header) == 1:  # nothing shows any other dialect
        name, (quoting, style) = "comma", dice.choice(STYLES[:4])
    if quoting == "none":  # only tab-separated files are valid without quoting
        name, rows[:] = "tab", [[re.sub("[\t\r\n]", " ", cell) for cell in row] for row in rows]
    out, mark = io.StringIO(), DELIMITERS[name]
    typed = [[int(c) if re.fullmatch(r"[1-9]\d*", c) else c for c in row] for row in rows]
    csv.writer(out, delimiter=mark, **style).writerows([header] * any(header) + typed)
    content = out.getvalue()
    if "\r" not in "".join(map("".join, rows)) and dice.random() < 0.5:
        content = content.replace("\r\n", "\n")
    encoding = dice.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    return content.encode(encoding), {"delimiter": name, "quoting": quoting}


def as_json(dice, header, rows):
    records = [dict(zip(header, row, strict=True)) for row in rows]
    columns = {name: [record[name] for record in records] for name in header}
    by_number = {name: dict(enumerate(cells)) for name, cells in columns.items()}
    shapes = [records, {"data": records}, columns, by_number, {"columns": header, "data": rows}]
    ascii_only = dice.random() < 0.5
    lines = "\n".join(json.dumps(record, ensure_ascii=ascii_only) for record in records)
    whole = json.dumps(dice.choice(shapes), ensure_ascii=ascii_only, indent=dice.choice([None, 1]))
    return dice.choice([lines, whole]).encode(), {}


def as_parquet(_, header, rows):
    out = io.BytesIO()
    pq.write_table(pa.table(list(zip(*rows, strict=True)), names=header), out)
    return out.getvalue(), {}


def as_xlsx(_, header, rows):
    rows[:] = [[re.sub(r"\r\n?|^\s*$", "_", c) for c in row] for row in rows]  # lost in writing
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in [header] * any(header) + rows:
        book.active.append(row)
    book.save(out)
    return out.getvalue(), {}


def is_also_a_header(cells):
    """Such a first row makes a file without a header, byte for byte, one with a header."""
    return bool({"text", "Comments", "label"} & set(cells)) or cells == ["", "0"]


def round_trip(seed, folder):
    dice = random.Random(seed)
    header, rows = awkward_table(dice)
    write = dice.choices([as_delimited, as_json, as_parquet, as_xlsx], [15, 3, 1, 1])[0]
    if write in (as_delimited, as_xlsx) and dice.random() < 0.3:
        header = [""] * len(header)
    content, flags = write(dice, header, rows)
    path = folder / ("table.csv" if write is as_delimited else "table")
    pack = dice.choice([bytes] * 12 + [gzip.compress, bz2.compress, lzma.compress])
    path.write_bytes(pack(content))

    def read(**fields):
        table = open_table(path, DataConfig(**fields), labelled=bool(header[1:] and seed % 2))
        return (table.header, rows_of(table)), "".join(table.notes)

    try:
        found, notes = read()
        if found == (header, rows):
            return "same"
        assert not any(header) and is_also_a_header(rows[0]), f"table {seed}"
        assert "--config.data.header=no" in notes, f"table {seed}"
        outcome = "says that it took a header"
    except UserError as error:
        outcome = (
            "asks for " + re.search(r"config\.data\.(header|delimiter|quoting)", str(error))[1]
        )
    assert read(**flags, header="yes" if any(header) else "no")[0] == (header, rows), seed
    return outcome


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.slow)])
def test_no_table_is_changed_silently(tmp_path, monkeypatch, count):
    monkeypatch.setattr(decoding, "_BLOCK", 400)  # so that blocks end inside rows
    outcomes = Counter(round_trip(seed, tmp_path) for seed in range(count))
    print(outcomes)
    assert outcomes["same"] > 0.9 * count
