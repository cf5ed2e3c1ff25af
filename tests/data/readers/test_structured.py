"""What is particular to JSON, fastText, Parquet and workbooks."""

import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pytest

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.reading import read_columns, read_labelled
from imdb_jax.errors import UserError
from tests.data.readers.samples import (
    HEADER,
    RECORDS,
    ROWS,
    as_parquet,
    as_xlsx,
    as_zip,
    labelled,
    opened,
    rows_of,
    texts,
)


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


@pytest.mark.parametrize("form", ["__label__{} {}", "__label__{}, {}", "__label__{} , {}"])
def test_a_fasttext_label_runs_to_the_next_space(write, form):
    rows = [["Pets,Cats", "soft bed"], ["Pets,Dogs", "long lead"], ["Toys", "red ball"]]
    assert rows_of(opened(write("\n".join(form.format(*r) for r in rows), "a.txt"))) == rows


def test_a_csv_file_may_start_with_fasttext_labels(write):
    path = write("".join(f"__label__{n % 2},film number {n}\n" for n in range(20)))
    assert labelled(path) == [(f"film number {n}", n % 2) for n in range(20)]


def test_codes_reach_the_labels_as_typed(write):
    codes = ["1.1", "1.10", "2.0", "007.1"]
    rows = [[f"some words {code}", code] for code in codes]
    values = [*codes[:3], '"007.1"']  # JSON has no such number
    records = [f'{{"text": "{r[0]}", "label": {v}}}' for r, v in zip(rows, values, strict=True)]
    delimited = "".join(f"{text},{code}\n" for text, code in [HEADER, *rows])
    document = f"[{','.join(records)}]"
    for content in (delimited, "\n".join(records), document, as_xlsx([HEADER, *rows])):
        assert rows_of(opened(write(content))) == rows


def task(number, *answers, cancelled=()):
    def annotation(choice, was_cancelled):
        result = {"from_name": "topic", "type": "choices", "value": {"choices": [choice]}}
        return {"result": [result], "was_cancelled": was_cancelled, "lead_time": number / 7}

    given = [annotation(c, False) for c in answers] + [annotation(c, True) for c in cancelled]
    data = {"text": f"please see to ticket {number}"}
    return {"id": number, "annotations": given, "file_upload": f"{number % 2}.csv", "data": data}


@pytest.mark.parametrize("fields", [{}, {"text_column": "data.text"}])
def test_label_studio_s_labels_are_in_its_annotations(write, fields):
    topics = ["billing", "login", "shipping"] * 4
    tasks = [task(number, topic) for number, topic in enumerate(topics)]
    tasks += [task(12, "login", "login", cancelled=["billing"]), task(13), task(14, *topics[:2])]
    found = read_columns(write(json.dumps(tasks), "a.json"), DataConfig(**fields))
    assert found.texts == [one["data"]["text"] for one in tasks]
    assert found.labels == [*topics, "login", "", ""]
    assert list(found.notes) == ["Took no label where annotations disagree (1 item: 15)."]


MERGED = [["billing", "a fee"], ["billing", "a refund"], ["", "unrated"], ["login", "locked"]]


def test_a_merged_cell_labels_all_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Tickets"], ["label", "text"], *MERGED):
        book.active.append([None, *row])
    for cells in ("B1:C1", "B3:B4", "B6:B9"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert rows_of(opened(tmp_path / "a.xlsx")) == MERGED


def test_a_merged_cell_of_an_ods_file_labels_all_its_rows(write):
    def cell(text, height=1):
        spans = f'office:value-type="string" table:number-rows-spanned="{height}"'
        return f"<table:table-cell {spans}><text:p>{text}</text:p></table:table-cell>"

    firsts = [cell("label"), cell("billing", 2), "<table:covered-table-cell/>"]
    firsts += ["<table:table-cell/>", cell("login")]
    pairs = zip(firsts, ["text", *(text for _, text in MERGED)], strict=True)
    rows = "".join(f"<table:table-row>{one}{cell(text)}</table:table-row>" for one, text in pairs)
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text"))
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="one">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>",
    }
    assert rows_of(opened(write(as_zip(members)))) == MERGED


def test_fasttext_labels_that_a_comma_joins_are_several(write):
    path = write("__label__a,__label__b soft bed\n__label__a long lead\n", "a.txt")
    assert rows_of(opened(path)) == [['["a", "b"]', "soft bed"], ["a", "long lead"]]


def test_a_float32_in_parquet_reads_as_it_prints(write):
    records = [{"text": "soft bed", "label": np.float32(label)} for label in (1.1, 2)]
    assert [label for _, label in rows_of(opened(write(as_parquet(records))))] == ["1.1", "2"]
