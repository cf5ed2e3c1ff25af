"""What is particular to JSON, Parquet and workbooks."""

import io
import json
import re
import zipfile

import pytest

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.reading import read_labelled
from imdb_jax.errors import UserError
from tests.data.readers.samples import HEADER, RECORDS, ROWS, as_parquet, as_xlsx, labelled, texts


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
