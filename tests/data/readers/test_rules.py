"""Valid files are read as they are, repairs are reported, and doubt stops with a flag."""

import csv
import gzip
import json

import openpyxl
import pytest

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers import decoding, json_records
from imdb_jax.data.reading import read_columns
from imdb_jax.errors import UserError
from tests.data.readers.samples import as_csv, as_xlsx, opened, rows_of, texts

BODY = "".join(f"{['ham', 'spam'][n % 2]},plain sentence number {n}\n" for n in range(20))


def rows(path, **fields):
    return rows_of(opened(path, **fields))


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


def test_a_note_at_the_side_is_not_joined_to_the_text(write):
    body = BODY.replace("\n", ",,\n")
    assert rows(write(f"label,text,,\n{body}ham,good,,ask Ann"))[-1] == [
        "ham",
        "good",
        "",
        "ask Ann",
    ]


def test_formatting_does_not_count_towards_a_sheet_s_size(tmp_path):
    book = openpyxl.Workbook()
    for row in (["text", "label"], ["good", 1]):
        book.active.append(row)
    book.active["Z1048576"].number_format = "0.00"
    book.save(path := tmp_path / "styled.xlsx")
    assert rows(path) == [["good", "1"]]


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


def test_stray_quotes_that_pair_up_are_rows_if_only_that_reading_is_valid(write):
    content = f'label,text\n{BODY * 60}ham,"open\nham,closed"\nham,"odd" one\n'
    assert texts(write(content))[-3:] == ['"open', 'closed"', '"odd" one']


def test_a_text_of_several_lines_is_noted_in_a_file_with_stray_quotes(write):
    path = write(f'label,text\n{BODY}ham,"a, b"\nham,"open\nclosed"\nham,"odd" one\n')
    assert "one quoted text (1 line: 23)" in "".join(read_columns(path, DataConfig()).notes)


def test_a_quoted_text_with_undoubled_quotes_and_commas_stays_whole(write):
    content = 'text,label\n"a, b",1\nso good,0\nso bad,1\n"I said "no", twice",0\n'
    found = read_columns(write(content), DataConfig())
    assert (found.texts[-1], found.labels[-1]) == ('"I said "no", twice"', "0")


def test_a_header_may_name_a_column_after_its_label(write):
    found = read_columns(write(f"spam,mail\n{BODY}"), DataConfig())
    assert len(found.texts) == 20


def test_lines_are_counted_alike_in_bulk_and_row_by_row(write, monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK", 50)
    content = "label,text\r\n" + 'ham,"a\rb\r\nc"\r\n\r\nspam,d\r\n' * 9 + 'ham,7" disc\nspam,e'
    found = read_columns(write(content), DataConfig())
    assert list(found.places) == [5 * n + line for n in range(9) for line in (2, 6)] + [47, 48]
    assert found.texts == ["a\rb\r\nc", "d"] * 9 + ['7" disc', "e"]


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


@pytest.mark.parametrize("order", [1, -1], ids=["label first", "text first"])
@pytest.mark.parametrize("classes", [("ham", "spam"), ("0", "1")])
@pytest.mark.parametrize(("above", "between"), [(30, 0), (30, 40), (1500, 40)])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_stray_quotes_that_pair_up_stop_with_their_lines(
    write, order, classes, above, between, is_sorted
):
    said = ['"well, yes"', *(f"plain sentence {n}" for n in range(above))]
    said += ['"It opens', *(f"swallowed sentence {n}" for n in range(between)), 'a 12"', "the end"]
    given = [classes[n > above if is_sorted else n % 2] for n in range(len(said))]
    table = [("label", "text"), *zip(given, said, strict=True)]
    path = write("".join(",".join(cells[::order]) + "\n" for cells in table))
    lines = f"lines {above + 3} to {above + between + 4}"
    with pytest.raises(UserError, match=rf"{lines}.*data\.quoting=standard or =none"):
        rows(path)
    assert len(rows(path, quoting="none")) == len(said)
    assert len(rows(path, quoting="standard")) == len(said) - between - 1


@pytest.mark.parametrize("order", [1, -1], ids=["label first", "text first"])
@pytest.mark.parametrize("classes", [("no", "yes"), ("0", "1")])
@pytest.mark.parametrize(
    "text",
    ["Dear Bob,\nthanks,\nAnn", "Bored?\nNo, never", "I paid 1,000\n2,000 came", "a,b\nc,d", "1\n"],
)
def test_texts_of_several_lines_are_not_taken_for_rows(write, order, classes, text):
    table = [[classes[n % 2], f"plain sentence {n}"][::order] for n in range(40)]
    table.append([classes[0], text][::order])
    assert rows(write(as_csv(table, ("label", "text")[::order]))) == table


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


def test_merged_rows_are_noticed_though_one_has_a_rare_value(write):
    def line(n, text, city="Oslo"):
        return f"{n},2024-05-{n % 28 + 1},{city},{text},{n % 2}\n"

    above = "".join(line(n, f"fine day {n}", ["Oslo", "Rome"][n % 2]) for n in range(40))
    merged = line(40, '"It opens', "Lima") + line(41, 'a 12"')
    with pytest.raises(UserError, match="lines 42 to 43"):
        rows(write(f"id,date,city,text,label\n{above}{merged}"))


def test_among_letters_only_a_long_run_of_rows_stops(write):
    above = f'label,text\n{BODY}ham,"Dear Bob,\nthanks"\nham,"It opens\n'
    table = opened(write(f'{above}spam,a 12"\n'))
    assert len(rows_of(table)) == 22
    assert "could be rows for one quoted text (1 line: 24)" in "".join(table.notes)
    with pytest.raises(UserError, match="lines 24 to 45"):
        rows(write(f'{above}{BODY}spam,a 12"\n'))


@pytest.mark.parametrize("quote_inside", [False, True])
def test_stray_quotes_that_pair_up_stop_where_a_space_follows_every_comma(write, quote_inside):
    said = [f"plain sentence {n}" for n in range(100)]
    said[40], said[70] = '"It opens', 'a 12"'
    said[5] = '"well, yes"' if quote_inside else said[5]
    path = write("text, label\n" + "".join(f"{text}, {n % 2}\n" for n, text in enumerate(said)))
    with pytest.raises(UserError, match="lines 42 to 72"):
        rows(path)


@pytest.mark.parametrize(("last", "is_kept"), [("Total\t30", False), ("Total\t1", True)])
def test_a_row_of_totals_is_no_class(write, last, is_kept):
    body = "".join(f"plain sentence {n}\t{n % 3}\n" for n in range(30))
    found = read_columns(write(f"text\tlabel\n{body}{last}\n", "a.tsv"), DataConfig())
    assert (len(found.texts), set(found.labels)) == (30 + is_kept, {"0", "1", "2"})
    assert ("totals (1 line: 32)" in "".join(found.notes)) != is_kept
