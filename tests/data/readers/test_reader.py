"""Files as people really save them give the rows that they hold."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers import decoding, delimited, dialects
from imdb_jax.data.readers.reader import open_texts
from imdb_jax.data.reading import read_labelled
from imdb_jax.errors import UserError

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


def texts(path, **fields):
    stream = open_texts(path, DataConfig(**fields))
    return list(map(stream.text, stream.rows))


CLEAN = as_csv(ROWS)
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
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


@pytest.mark.parametrize(
    "text",
    ["NA", "null", "007", "a\nb", "a\x85b\u2028c", "I give it, 5\nreally", "word " * 200_000 + "x"],
    ids=lambda text: ascii(text[:9]),
)
def test_texts_stay_as_typed(write, text):
    rows = [(text, 1), *ROWS]
    assert labelled(write(as_csv(rows))) == rows
    assert labelled(write(as_csv(rows, ()))) == rows


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize("clean_rows", [0, 2000])
def test_stray_quotes_swallow_no_rows(write, delimiter, clean_rows):
    rows = [(f"plain text {i}", i % 2) for i in range(clean_rows)]
    rows += [('"It opens well', 1), ("so dull", 0), ('and it closes"', 0), ('"Bad" acting', 0)]
    rows += [('a 12" single', 1), ('"Never closed', 1), ("the end", 0)]
    path = write("".join(f"{t}{delimiter}{label}\n" for t, label in rows))
    if clean_rows:  # the top of the file does not tell how it quotes
        with pytest.raises(UserError, match=r"line 2001: .*data\.quoting"):
            labelled(path)
    assert labelled(path, quoting="none" if clean_rows else "") == rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(write, encoding):
    rows = [("plain " * 2000 + "words", 0)] * 100 + [("naïve café", 1)]
    assert labelled(write(as_csv(rows).encode(encoding))) == rows


@pytest.mark.parametrize("text", ["café", "Größe süß", "“good” – ok"])
def test_short_windows_files(write, text):
    rows = [(text, 1), ("bad", 0)]
    assert labelled(write(as_csv(rows).encode("cp1252"))) == rows


@pytest.mark.parametrize("encoding", ["koi8-r", "utf-16-le"])
def test_other_encodings_must_be_named(write, encoding):
    rows = [("Отличный фильм, всем советую", 1), ("Очень скучно и долго", 0)]
    path = write(as_csv(rows).encode(encoding))
    assert labelled(path, encoding=encoding) == rows


@pytest.mark.parametrize(
    ("encoding", "good", "bad"),
    [
        ("cp1250", "Świetny film, gorąco polecam każdemu", "Słaby, szkoda czasu i pieniędzy"),
        ("cp1251", "Отличный фильм, всем советую", "Очень скучно и долго"),
        ("cp1252", "Très bon film, à voir cet été", "Ça ne vaut pas la peine, c'était nul"),
        ("gb18030", "这部电影非常好看，推荐给大家", "太无聊了，浪费时间"),
        ("big5", "這部電影非常好看，推薦給大家", "太無聊了，浪費時間"),
        ("cp932", "とても面白い映画でした", "つまらなくて時間の無駄でした"),
        ("cp949", "정말 재미있는 영화였습니다", "너무 지루하고 시간 낭비였다"),
    ],
)
def test_regional_encodings_are_found(write, encoding, good, bad):
    rows = [(good, 1), (bad, 0)] * 3
    assert labelled(write(as_csv(rows).encode(encoding))) == rows


def test_hugging_face_class_names(write):
    features = {"label": {"_type": "ClassLabel", "names": ["toxic", "civil"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    path = write(as_parquet([*RECORDS, {"text": "unrated", "label": -1}], metadata))
    assert labelled(path) == ROWS
    assert read_labelled(path, DataConfig())[1] == ("toxic", "civil")


def test_a_text_that_excel_took_for_a_formula_is_recovered(write):
    book, out = zipfile.ZipFile(io.BytesIO(as_xlsx([HEADER, ("=- nice", 1), *ROWS]))), io.BytesIO()
    with zipfile.ZipFile(out, "w") as saved:
        for name in book.namelist():
            failed = b'<c r="A2" t="e"><f>- nice</f><v>#NAME?</v></c>'
            saved.writestr(name, re.sub(rb'<c r="A2".*?</c>', failed, book.read(name)))
    assert labelled(write(out.getvalue())) == [("- nice", 1), *ROWS]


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


def test_a_first_row_without_a_label_is_not_taken_for_the_header(write):
    assert "no label: line 1." in notes(write(as_csv([("Fine", "NA"), *ROWS], ())))


def test_ids_dates_and_names_are_neither_text_nor_label(write):
    rows = [
        (
            4 * (number >= 1500),
            1000 + number,
            "Mon Apr 06 22:19:45 PDT 2009",
            "NO_QUERY",
            user,
            text,
        )
        for number, user, text in ((n, f"user{n}", f"just my tweet no. {n}") for n in range(1600))
    ]
    assert labelled(write(as_csv(rows, ()))) == [(row[5], row[0] // 4) for row in rows]


def test_ambiguous_columns_are_listed_and_can_be_chosen(write):
    rows = [(text, f"more about {text}", label, 1 - label) for text, label in ROWS]
    path = write(as_csv(rows, ("pros", "cons", "happy", "returned")))
    with pytest.raises(UserError, match=r"'pros'.*'cons'.*--config\.data\.text_column=NAME"):
        labelled(path)
    with pytest.raises(UserError, match=r"'happy'.*'returned'.*--config\.data\.label_column"):
        labelled(path, text_column="pros")
    assert labelled(path, text_column="Pros", label_column="3") == ROWS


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
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "cannot be read as utf-8"),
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


@pytest.mark.parametrize("name", ["lines.txt", "lines.csv"])
@pytest.mark.parametrize(
    "lines",
    [
        ["great, loved it", "awful, hated it"],
        ["", "One, two, three", "", "four", "five; six"],
        ["I lost my key", "Score", "review"],
        ["It cost 1,000 dollars, sadly", '"Fine" he said', "007"],
        ["only one, with a comma"],
        [f"great film, number {number}" for number in range(9)],
    ],
)
def test_plain_lines_are_predicted_whole(write, name, lines):
    assert texts(write("\n".join(lines) + "\n", name)) == lines


@pytest.mark.parametrize(
    "lines", [["Good, I liked it", "Bad, I did not"], ["Fine plot, content, and cast", "No, no"]]
)
def test_sentences_that_resemble_columns_are_predicted_whole(write, lines):
    assert texts(write("\n".join(lines), "lines.txt")) == lines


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
    monkeypatch.setattr(decoding, "_DETECTED_BYTES", 10_000)
    monkeypatch.setattr(delimited, "_BLOCK", 100_000)
    monkeypatch.setattr(dialects, "_MOST_LINES", 100)

    def peak_bytes(rows):
        path = write(f"id,text\n{first}" + f"7,{'some words ' * 200}\n" * rows)
        tracemalloc.start()
        assert sum(1 for _ in open_texts(path, DataConfig()).rows) == rows + bool(first)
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


@pytest.mark.parametrize("text", ["xa好x", "iPhone很好用", "a\x85b\x96c", "itâ€™s", "ÉÉ £5 ½"])
def test_valid_utf8_is_never_read_as_anything_else(write, text):
    rows = [(text, 1), ("bad", 0)]
    assert labelled(write(as_csv(rows))) == rows


@pytest.mark.parametrize("first", ["phone", "{}"])
def test_a_text_of_several_lines_in_a_middle_column(write, first):
    rows = [*ROWS, ("Good, cheap\nnice, fast", 1)]
    table = [(first.format(n), text, label) for n, (text, label) in enumerate(rows)]
    assert labelled(write(as_csv(table, ("item", "text", "label")))) == rows
    table = [(first.format(n), text, n / 7) for n, (text, _) in enumerate(rows)]
    assert texts(write(as_csv(table, ("item", "text", "weight")))) == [text for text, _ in rows]


@pytest.mark.parametrize("header", [HEADER, (), ("Mail", "Urteil")])
@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_texts_of_many_lines(write, header, delimiter):
    lines = ["Dear all, hello", "some words", "more words", "regards"] * 75
    rows = [("\n".join([*lines, f"sender {n}"]), n % 2) for n in range(30)]
    path = write(as_csv(rows, header, delimiter=delimiter))
    assert labelled(path) == rows
    assert texts(path) == [text for text, _ in rows]


def test_a_label_column_named_after_a_label(write):
    rows = [(text, ["ham", "spam"][label]) for text, label in ROWS]
    assert labelled(write(as_csv(rows, ("text", "spam")))) == ROWS
    assert labelled(write(as_csv(rows, ("mail", "spam"))), text_column="mail") == ROWS
    assert labelled(write(as_csv([("comment", *row) for row in rows], ()))) == ROWS


def test_a_repeated_header_may_have_spaces(write):
    header = ("text ", "label ")
    assert labelled(write(as_csv(ROWS[:3], header) + as_csv(ROWS[3:], header))) == ROWS


@pytest.mark.parametrize("header", [("review", "", ""), ()])
@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_single_column_with_empty_ones_beside_it(write, header, delimiter):
    expected = ["good, yes", "", 'a "bad" one']
    rows = [(text, "", "") for text in expected]
    assert texts(write(as_csv(rows, header, delimiter=delimiter))) == expected


def test_a_column_name_between_commas_makes_no_header(write):
    lines = ["Nice one", "Great story, content, and acting", "Bad, so sad", "Fine, I guess"]
    assert texts(write("\n".join(lines))) == lines


def test_one_odd_row_leaves_a_table_a_table(write):
    rows = [*((f"film number {n}", n % 2) for n in range(30)), ("not rated",)]
    assert texts(write(as_csv(rows, (), delimiter=";"), "a.txt")) == [row[0] for row in rows]


@pytest.mark.parametrize(
    "document",
    [
        {"version": 1, **{name: [record[name] for record in RECORDS] for name in HEADER}},
        {"columns": HEADER, "data": ROWS},
        {"columns": HEADER, "data": RECORDS},
        {"columns": [{"title": name} for name in HEADER], "data": ROWS},
    ],
)
def test_json_shapes(write, document):
    assert labelled(write(json.dumps(document), "a.json")) == ROWS


def test_json_columns_give_a_row_for_each_text_or_an_error(write):
    assert texts(write('"good film"\n', "a.jsonl")) == ["good film"]
    assert texts(write('{"count": 2, "reviews": ["good", "bad"]}', "a.json")) == ["good", "bad"]
    with pytest.raises(UserError, match=r"differ in length: 'text' \(2\), 'label' \(1\)"):
        texts(write('{"text": ["good", "bad"], "label": [1]}', "a.json"))


def test_the_choice_of_windows_1252_is_told_once(write, tmp_path):
    for number, (text, label) in enumerate(ROWS):
        write(text.encode("cp1252"), f"folder/{label}/{number}.txt")
    for path in (tmp_path / "folder", write(CLEAN.encode("cp1252"))):
        assert notes(path).count("If cp1252 is wrong") == 1
        assert "is wrong" not in notes(path, encoding="cp1252")
