"""Files as people really save them give the rows that they hold, or an error."""

import bz2
import csv
import gzip
import json
import lzma
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imdb_jax.data.readers import decoding, dialects
from imdb_jax.errors import UserError
from tests.data.readers.samples import (
    CLEAN,
    HEADER,
    LINES,
    RECORDS,
    ROWS,
    as_csv,
    as_parquet,
    as_xlsx,
    as_zip,
    labelled,
    notes,
    opened,
    texts,
)

FORMS = {
    "clean.csv": CLEAN,
    "semicolons.csv": as_csv(ROWS, delimiter=";"),
    "tabs.csv": as_csv(ROWS, delimiter="\t"),
    "commas.tsv": CLEAN,
    "all_quoted.csv": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "backslashes.csv": as_csv(ROWS, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no_last_newline.csv": CLEAN.rstrip(),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "zipped.csv.bz2": bz2.compress(CLEAN.encode()),
    "zipped.csv.xz": lzma.compress(CLEAN.encode()),
    "archive.zip": as_zip({"data/a.csv": CLEAN, "__MACOSX/data/._a.csv": "x"}),
    "book.zip": as_zip({"book.parquet": as_parquet(RECORDS)}),
    "spaced.csv": "label, text\n"
    + "".join(f"{n}, {as_csv([[t]], (), quoting=1)}" for t, n in ROWS),
    "doubled_cr.csv": CLEAN.replace("\n", "\r\r\n"),
    "unquoted.csv": "label,text\n" + "".join(f"{label},{text}\n" for text, label in ROWS),
    "unquoted_first.csv": "text,label\n" + "".join(f"{text},{label}\n" for text, label in ROWS),
    "lists.jsonl": "".join(json.dumps({"text": t, "label": [n]}) + "\n" for t, n in ROWS),
    "lists.csv": as_csv([(text, [str(label)]) for text, label in ROWS]),
    "lists.parquet": as_parquet([{"text": text, "labels": [label]} for text, label in ROWS]),
    "label_last.txt": "".join(f"{text}\t__label__{label}\n" for text, label in ROWS),
    "marked.csv": as_csv([(text, f"__label__{label}") for text, label in ROWS]),
    "keyed.json": json.dumps({f"r{n}": record for n, record in enumerate(RECORDS)}),
    "no_header.csv": as_csv(ROWS, ()),
    "no_header.txt": "".join(f"{text}\t{label}\n" for text, label in ROWS),
    "label_first.csv": as_csv([row[::-1] for row in ROWS], ()),
    "own_names.csv": as_csv(ROWS, ("Kommentar", "Urteil")),
    "survey.csv": as_csv(ROWS, ("What did you think of it?", "Happy")),
    "long_names.csv": as_csv(ROWS, ("What the customer wrote to us", "Was the customer happy")),
    "pandas.csv": as_csv([(i, *row) for i, row in enumerate(ROWS)], ("", "0", "1")),
    "ids.csv": as_csv([(f"r-{i}", *row) for i, row in enumerate(ROWS)], ()),
    "title.csv": "Reviews\nExported,2024\n\n" + CLEAN,
    "title_own_names.csv": "Meine Daten;\n" + as_csv(ROWS, ("Satz", "Note"), delimiter=";"),
    "separator_line.csv": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "margins.csv": CLEAN.replace("\n", ",,\n\n,,,\n"),
    "joined.csv": as_csv(ROWS[:3]) + "\ufeff" + as_csv(ROWS[3:]),
    "lines.jsonl": LINES + "\n",
    "lines.gz": gzip.compress(LINES.encode()),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"count": 6, "data": RECORDS}),
    "columns.json": json.dumps({k: dict(enumerate(r[k] for r in RECORDS)) for k in HEADER}),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
    "table.parquet": as_parquet(RECORDS),
    "table.parquet.gz": gzip.compress(as_parquet(RECORDS)),
    "book.xlsx.gz": gzip.compress(as_xlsx([HEADER, *ROWS])),
    "book.xlsx": as_xlsx([HEADER, *ROWS]),
    "busy.xlsx": as_xlsx([["Read me"]], [["Title"], [], *([None, *r] for r in [HEADER, *ROWS])]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows_for_training_and_prediction(write, name):
    path = write(FORMS[name], name)
    assert labelled(path) == ROWS
    assert texts(path) == [text for text, _ in ROWS]


def test_a_folder_per_class(write, tmp_path):
    for number, (text, label) in enumerate(ROWS):
        write(text + "\n", f"{['neg', 'pos'][label]}/{number}.txt")
    for clutter in ("unsup/0.txt", "urls_pos.txt", "pos/.DS_Store"):
        write("not a review", clutter)
    assert sorted(labelled(tmp_path)) == sorted(ROWS)


def test_notes_account_for_every_row(write):
    path = write('text,label\n"two\nlines",1\n,1\nunrated,\nsame,1\nsame,0\nodd,NA\nbad,0\n')
    said = notes(path)
    assert "Read 4 rows" in said and "text in 'text', labels in 'label'" in said
    assert "positive label is '1' (2 rows)" in said
    assert "1 row with no text: line 4." in said
    assert "2 rows with no label: lines 5, 8." in said
    assert "1 duplicate row; 1 text with conflicting labels" in said


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        ("", {}, "is empty"),
        ("text,label\n", {}, "is empty"),
        ("text,label\ngood,1\nfine,1\n", {}, "two classes"),
        ("text\ngood\nbad\n", {}, "only one column"),
        ("id,label\na1,1\na2,0\n", {}, "looks like the text"),
        (CLEAN, {"text_column": "txet"}, "no column 'txet'. Did you mean text"),
        (CLEAN, {"encoding": "klingon"}, "unknown"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "is not utf-8"),
        (CLEAN + "good,1,checked\n", {}, "line 8.*spilling"),
        (CLEAN + "odd,\x1b[2J\n", {"labels": ("0", "2")}, r"'\\x1b\[2J' \(1, line 8\)"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, {}, "binary"),
        (bytes(500), {}, "binary"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], {}, "cut short"),
        (FORMS["book.xlsx"][:500], {}, "cut short"),
        (FORMS["table.parquet"][:200], {}, "damaged.*Parquet"),
        (LINES + '{"text": "cut', {}, "line 7: not valid JSON"),
        ("__label__a __label__b both\n__label__c one", {}, "several labels.*line 1"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_name_the_cause(write, content, fields, cause):
    with pytest.raises(UserError, match=cause):
        labelled(write(content), **fields)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"good, yes"\n2,\n3,bad\n'),
        ("a.csv", 'text\n"good, yes"\n""\nbad\n'),
        ("a.csv", "review\ngood, yes\n\nbad\n"),
        ("a.jsonl", '{"text": "good, yes"}\n{"text": null}\n{"text": "bad", "late": 1}\n'),
        ("a.json", '["good, yes", "", "bad"]'),
    ],
)
def test_prediction_needs_no_labels_and_keeps_empty_texts(write, name, content):
    assert texts(write(content, name)) == ["good, yes", "", "bad"]


@pytest.mark.parametrize("first", ["", '1,"never closed\n'])
def test_prediction_streams(write, monkeypatch, first):
    monkeypatch.setattr(decoding, "_SAMPLE", 10_000)
    monkeypatch.setattr(decoding, "_BLOCK", 100_000)
    monkeypatch.setattr(dialects, "_MOST_LINES", 100)

    def peak_bytes(rows):
        path = write(f"id,text\n{first}" + f"7,{'some words ' * 200}\n" * rows)
        tracemalloc.start()
        assert sum(1 for _ in opened(path).rows()) == rows + bool(first)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    assert 1.2 * peak_bytes(1500) > peak_bytes(9000)


@given(st.binary(max_size=60) | st.text('ab01,;\t"\n\r{}[]: \0', max_size=60).map(str.encode))
def test_any_content_is_read_or_refused_with_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "anything.csv"
    path.write_bytes(content)
    for read in (labelled, texts):
        try:
            read(path)
        except UserError as error:
            assert path.name in str(error)
