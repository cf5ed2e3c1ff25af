"""Input past a limit is refused, and below it the work stays in proportion."""

import csv
import gzip
import json

import openpyxl
import pytest

from imdb_jax.data.readers import decoding, json_records
from imdb_jax.errors import UserError
from tests.data.readers.samples import BODY, opened, rows, rows_of


def test_formatting_does_not_count_towards_a_sheet_s_size(tmp_path):
    book = openpyxl.Workbook()
    for row in (["text", "label"], ["good", 1]):
        book.active.append(row)
    book.active["Z1048576"].number_format = "0.00"
    book.save(path := tmp_path / "styled.xlsx")
    assert rows(path) == [["good", "1"]]


def test_unbalanced_quotes_take_linear_work(write, monkeypatch):
    fed, reader = [], csv.reader

    def counted(line):
        fed.append(line)
        return line

    monkeypatch.setattr(
        csv,
        "reader",
        lambda lines, **options: reader(map(counted, lines), **options),
    )
    path = write("text,label\n" + 'a film 7","1\n' * 2000)
    assert len(rows(path, delimiter="comma", quoting="standard")) == 2000
    assert len(fed) < 20 * 2000


def test_objects_with_ever_new_keys_stay_one_column(write):
    lines = (json.dumps({"data": {"text": "a", "counts": {f"k{n}": 1}}}) for n in range(2000))
    table = opened(write("\n".join(lines)))
    assert table.header == ["data.text", "data.counts"]
    assert rows_of(table)[-1] == ["a", '{"k1999": 1}']


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        ("a" * 200_000, "line over the limit"),
        (f"label,text\n{BODY * 60}ham," + "a" * 200_000, "line over the limit"),
        ('["' + "a" * 200_000, "over the limit of 512 MB"),
        ("text" + ",a" * 5000 + "\nfine" + ",1" * 5000, "5,001 columns"),
        ("\n".join(json.dumps({"text": "a", f"k{n}": 1}) for n in range(5000)), "5,001 columns"),
    ],
    ids=["line", "late line", "document", "columns", "keys"],
)
def test_limits(write, monkeypatch, content, limit):
    monkeypatch.setattr(decoding, "LONGEST_LINE", 100_000)
    monkeypatch.setattr(json_records, "_LARGEST_DOCUMENT", 100_000)
    monkeypatch.setattr(decoding, "_BLOCK", 10_000)
    with pytest.raises(UserError, match=limit):
        rows(write(gzip.compress(content.encode())))


def test_a_far_cell_is_refused_before_the_sheet_is_laid_out(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["Z1000000"] = "text", "good", "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(UserError, match="25 million cells"):
        rows(tmp_path / "far.xlsx")
