"""Valid files are read as they are, repairs are reported, and doubt stops with a flag."""

import csv

import pytest

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers import decoding
from imdb_jax.data.reading import read_columns
from imdb_jax.errors import UserError
from tests.data.readers.samples import BODY, opened, rows, rows_of, texts


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,text\n1,text\n2,text\n3,fine", [["1", "text"], ["2", "text"], ["3", "fine"]]),
        (
            "1,,\n2,good one,web\n3,bad one,app",
            [["1", "", ""], ["2", "good one", "web"], ["3", "bad one", "app"]],
        ),
        ('id,text,code\n1,  in, 007\n2,"a\r\nb",x', [["1", "  in", " 007"], ["2", "a\r\nb", "x"]]),
        (
            'label,text\nyes,"Bored?\nNo, never"\nno,ok',
            [["yes", "Bored?\nNo, never"], ["no", "ok"]],
        ),
        (
            "text,label,\ngood,1,\nbad,0,\nfine,1,checked",
            [["good", "1", ""], ["bad", "0", ""], ["fine", "1", "checked"]],
        ),
        ('{"label": {"1": "a"}, "text": {"0": "good", "1": "bad"}}', [["good", ""], ["bad", "a"]]),
        ('{"a": {"text": "good"}, "b": {"text": "bad"}}', [["a", "good"], ["b", "bad"]]),
        ('{"text": {"a": "good", "b": "bad"}}', [["a", "good"], ["b", "bad"]]),
    ],
)
def test_valid_files_come_back_cell_for_cell(write, content, expected):
    table = opened(write(content))
    assert [sorted(row) for row in rows_of(table)] == list(map(sorted, expected))
    assert all("for the header" in note for note in table.notes)


@pytest.mark.parametrize(
    ("content", "note", "last"),
    [
        (
            f"v1,v2,,\n{BODY}ham,one, two, three",
            "spilled into further columns (1 line: 22)",
            "one, two, three",
        ),
        (
            f'label,text\n{BODY}ham,"a, b"\nham,"open" end\nham,7" disc',
            "quotes that break the rules of CSV (2 lines: 23, 24)",
            '7" disc',
        ),
        (f"label,text\n{BODY}ham", "missing cells to be empty (1 line: 22)", ""),
        (
            f"label,text\n,\n{BODY}label,text",
            "repeat the header (2 lines: 2, 23)",
            "plain sentence number 19",
        ),
        (
            f"Export\n\nlabel,text\n{BODY}",
            "title above the table (1 line: 1)",
            "plain sentence number 19",
        ),
        ('{"text": "a", "label": 0}\n{"text": "b\tc", "label": 1}', "escape (1 line: 2)", "b\tc"),
    ],
)
def test_repairs_are_counted_with_their_lines(write, content, note, last):
    path = write(content)
    found, table = read_columns(path, DataConfig()), opened(path)
    assert found.texts == texts(path) and len(rows_of(table)) == len(found.texts)
    assert list(found.notes) == list(table.notes)
    assert note in "".join(found.notes) and found.texts[-1] == last


@pytest.mark.parametrize(
    ("content", "field", "readings"),
    [
        (f"ham,Comments\n{BODY}", "header", {"yes": 20, "no": 21, "1": 20, "3": 18}),
        ('id\ttext\na1\t"open\na2\tplain\na3\tclosed"\n', "quoting", {"standard": 1, "none": 3}),
        ("1;good one,1\n2;bad one,0\n3;so so,0\n", "delimiter", {"comma": 3, ";": 3, "none": 3}),
    ],
)
def test_two_readings_stop_with_the_flag_that_settles_them(write, content, field, readings):
    path = write(content)
    with pytest.raises(UserError, match=rf"--config\.data\.{field}="):
        rows(path)
    assert {value: len(rows(path, **{field: value})) for value in readings} == readings


@pytest.mark.parametrize("plain_rows", [0, 2000])
@pytest.mark.parametrize(
    ("mark", "cell", "style", "standard", "other"),
    [
        (",", r"in C:\\new", "backslash", r"in C:\\new", r"in C:\new"),
        ("\t", '"so bad"', "none", "so bad", '"so bad"'),
        (",", '"open\nspam,closed"', "none", "open\nspam,closed", 'closed"'),
    ],
)
def test_a_file_that_is_valid_in_two_styles_stops(
    write, plain_rows, mark, cell, style, standard, other
):
    path = write(
        f"label{mark}text\n" + f"ham{mark}so good\n" * (1 + plain_rows) + f"ham{mark}{cell}"
    )
    with pytest.raises(UserError, match=f"data.quoting=standard or ={style}"):
        rows(path)
    assert rows(path, quoting="standard")[-1][-1] == standard
    assert rows(path, quoting=style)[-1][-1] == other


@pytest.mark.parametrize(
    ("cell", "text"), [('"a ""fine"" one"', 'a "fine" one'), ('"well, no"', "well, no")]
)
def test_tab_separated_quotes_that_a_writer_had_cause_for_are_quoting(write, cell, text):
    assert texts(write(f"id\ttext\n1\tso good\n2\t{cell}\n")) == ["so good", text]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
@pytest.mark.parametrize("text", [r"in C:\new", r"a \"fine\" one", r"sad :\ yes", "well, no"])
def test_standard_files_get_no_note(tmp_path, quoting, text):
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file, quoting=quoting).writerows([("id", "text"), (1, "so good"), (2, text)])
    table = opened(tmp_path / "a.csv")
    assert rows_of(table) == [["1", "so good"], ["2", text]]
    assert not list(table.notes)


def test_backslashes_are_not_dropped_where_they_may_be_text(write):
    path = write(f'label,text\n{BODY}ham,a 7\\" disc in C:\\new')
    assert texts(path)[-1] == 'a 7\\" disc in C:\\new'
    with pytest.raises(UserError, match="quoting=backslash or =none"):
        rows(write(f'label,text\n{BODY}ham,a 7\\" disc'))


def test_a_backslash_that_escapes_nothing_stays_among_those_that_do(write):
    """Spark escapes quotes, and leaves a text without any as it is."""
    quote, path = 'ham,"say \\"hi\\""\n', "ham,C:\\new :\\)\n"
    expected = ['say "hi"', "C:\\new :\\)"]
    assert texts(write(f"label,text\n{BODY}{quote}{quote}{path}"))[-2:] == expected
    with pytest.raises(UserError, match="quoting=standard or =backslash"):
        rows(write(f"label,text\n{BODY}{quote}{path}"))


@pytest.mark.parametrize(
    ("above", "text"),
    [
        (f"label,text\n{BODY}ham,", '"Dear Bob,\nthanks"'),
        (f"label,text\n{BODY}ham,", "so so :\\)"),
        ("text\nfine\n", "meh :\\"),
        ("label,text\n" + 'ham,"good, really"\n' * 1100 + "ham,", '"' + "a\n" * 12 + 'C:\\new"'),
    ],
    ids=["letter", "emoticon", "one column", "long text"],
)
def test_ordinary_valid_files_need_no_flag(write, above, text):
    last = "good" if above.startswith("text") else "spam,good"
    assert texts(write(f"{above}{text}\n{last}\n"))[-2:] == [text.strip('"'), "good"]


def test_a_note_at_the_side_is_not_joined_to_the_text(write):
    body = BODY.replace("\n", ",,\n")
    assert rows(write(f"label,text,,\n{body}ham,good,,ask Ann"))[-1] == [
        "ham",
        "good",
        "",
        "ask Ann",
    ]


def test_a_quoted_text_with_undoubled_quotes_and_commas_stays_whole(write):
    content = 'text,label\n"a, b",1\nso good,0\nso bad,1\n"I said "no", twice",0\n'
    found = read_columns(write(content), DataConfig())
    assert (found.texts[-1], found.labels[-1]) == ('"I said "no", twice"', "0")


def test_lines_are_counted_alike_in_bulk_and_row_by_row(write, monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK", 50)
    content = "label,text\r\n" + 'ham,"a\rb\r\nc"\r\n\r\nspam,d\r\n' * 9 + 'ham,7" disc\nspam,e'
    found = read_columns(write(content), DataConfig())
    assert list(found.places) == [5 * n + line for n in range(9) for line in (2, 6)] + [47, 48]
    assert found.texts == ["a\rb\r\nc", "d"] * 9 + ['7" disc', "e"]
