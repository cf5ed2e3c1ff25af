"""Which rows above and below the data are titles, headers or totals."""

import json

import pytest

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.reading import read_columns
from imdb_jax.errors import UserError
from tests.data.readers.samples import BODY, as_csv, as_xlsx, opened, rows, rows_of


@pytest.mark.parametrize(
    "titles",
    ["Survey,\nCreated,2024-01-01\n,\n", "Exported 2024,by Ann\nFrom,the web\n", "Reviews,\n"],
)
@pytest.mark.parametrize("header", ["Mood,Review", "spam,text"])
def test_titles_above_a_header_with_one_usual_name(write, titles, header):
    table = opened(write(f"{titles}{header}\n{BODY}"))
    assert (table.header, len(rows_of(table))) == (header.split(","), 20)


def test_two_usual_names_make_a_header_though_others_look_like_values(write):
    body = "".join(f"user{n},{line}\n" for n, line in enumerate(BODY.splitlines()))
    assert opened(write(f"user1,label,text\n{body}")).header == ["user1", "label", "text"]


def test_a_first_row_with_a_rare_label_is_not_taken_for_the_header(write):
    path = write("Loved it,pos\n" + "".join(f"dull film {n},neg\n" for n in range(50)))
    with pytest.raises(UserError, match="header=yes or =no"):
        rows(path)


def test_a_header_may_hold_a_word_for_yes(write):
    assert opened(write(f"y,x\n{BODY}")).header == ["y", "x"]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (
            f"spam,text\n{BODY}",
            "line 1 for the header. If that is wrong, say --config.data.header=no",
        ),
        ("text\ngood film\nbad film", "line 1 for the header"),
        (
            "Kommentar\nso gut\nso schlecht",
            "line 1 for a row. If that is wrong, say --config.data.header=yes",
        ),
    ],
)
def test_a_first_row_that_could_be_either_is_noted(write, content, note):
    assert note in "".join(opened(write(content)).notes)
    assert not list(opened(write(content), header="yes").notes)


def test_a_header_may_name_a_column_after_its_label(write):
    found = read_columns(write(f"spam,mail\n{BODY}"), DataConfig())
    assert len(found.texts) == 20


SURVEY = [
    [f"2024-05-{n + 1:02} 10:00", "100", ["Happy", "Unhappy", "Neither"][n % 3], f"it was {n} so"]
    for n in range(12)
]
QUESTIONS = ["Start Date", "Progress", "How was your visit?", "Please tell us why you say so."]
IMPORT_IDS = [json.dumps({"ImportId": name}) for name in ("start", "progress", "QID1", "QID2")]


@pytest.mark.parametrize("further", [[QUESTIONS], [QUESTIONS, IMPORT_IDS]])
def test_further_rows_of_a_survey_s_header_are_skipped(write, further):
    header = ["StartDate", "Progress", "Q1", "Q2"]
    for content in (as_csv(further + SURVEY, header), as_xlsx([header, *further, *SURVEY])):
        table = opened(write(content), header="yes")
        assert (table.header, rows_of(table)) == (header, SURVEY)
        assert f"further rows of the header ({len(further)} " in "".join(table.notes)


@pytest.mark.parametrize("first", [["", "", "Furious", "never again"], ["NA", "NA", "Odd", "hm"]])
def test_an_unusual_first_row_is_no_part_of_the_header(write, first):
    path = write(as_csv([first, *SURVEY], ["date", "progress", "label", "text"]))
    assert rows(path) == [first, *SURVEY]


@pytest.mark.parametrize(("last", "is_kept"), [("Total\t30", False), ("Total\t1", True)])
def test_a_row_of_totals_is_no_class(write, last, is_kept):
    body = "".join(f"plain sentence {n}\t{n % 3}\n" for n in range(30))
    found = read_columns(write(f"text\tlabel\n{body}{last}\n", "a.tsv"), DataConfig())
    assert (len(found.texts), set(found.labels)) == (30 + is_kept, {"0", "1", "2"})
    assert ("totals (1 line: 32)" in "".join(found.notes)) != is_kept
