"""Quotes, headers and plain lines."""

import pytest

from tests.data.readers.samples import HEADER, ROWS, as_csv, labelled, notes, texts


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
    assert labelled(path) == rows


def test_a_first_row_without_a_label_is_not_taken_for_the_header(write):
    assert "no label: line 1." in notes(write(as_csv([("Fine", "NA"), *ROWS], ())))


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


def test_a_delimiter_outside_ascii(write):
    path = write('text§label\n"good § one"§1\nbad one§0\n')
    assert texts(path, delimiter="§") == ["good § one", "bad one"]


def test_plain_lines_keep_every_character(write):
    lines = ["a\x1fb" + " and more" * 20, "", '"open, and', " spaced\\"]
    assert texts(write("\n".join(lines), "lines.txt")) == lines
