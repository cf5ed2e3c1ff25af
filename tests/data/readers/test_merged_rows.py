"""Rows that stray quotes merge are told from texts of several lines."""

import pytest

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.reading import read_columns
from imdb_jax.errors import UserError
from tests.data.readers.samples import BODY, as_csv, opened, rows, rows_of, texts


def test_stray_quotes_that_pair_up_are_rows_if_only_that_reading_is_valid(write):
    content = f'label,text\n{BODY * 60}ham,"open\nham,closed"\nham,"odd" one\n'
    assert texts(write(content))[-3:] == ['"open', 'closed"', '"odd" one']


def test_a_text_of_several_lines_is_noted_in_a_file_with_stray_quotes(write):
    path = write(f'label,text\n{BODY}ham,"a, b"\nham,"open\nclosed"\nham,"odd" one\n')
    assert "one quoted text (1 line: 23)" in "".join(read_columns(path, DataConfig()).notes)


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
