"""Which columns are the text and the label."""

import pytest

import imdb_jax
from imdb_jax.config.schema import DataConfig
from imdb_jax.data.reading import read_columns, read_labelled
from imdb_jax.errors import UserError
from tests.data.readers.samples import ROWS, as_csv, labelled, texts


def word(number):
    return "".join("abcdefghij"[int(digit)] for digit in str(number))


def table(header, make, rows=60):
    lines = [header] * bool(header) + [",".join(map(str, make(n))) for n in range(rows)]
    return "\n".join(lines) + "\n"


def titled(n):
    return f"a {['dull', 'fine'][n % 2]} one {word(n)}", f"it came on day {word(n // 2)}", n % 2


@pytest.mark.parametrize("classes", [2, 13, 77, 1000])
@pytest.mark.parametrize("header", ["", "Nr,Frage,Absicht", "id,text,queue"])
@pytest.mark.parametrize("name", ["class_{}", "asks about the {}"])
def test_the_label_is_found_among_many_classes(write, classes, header, name):
    def make(n):
        return (
            n + 5,
            f"please help me with my problem {word(n)}",
            name.format(word(n // 3 % classes)),
        )

    found = read_columns(write(table(header, make, 3000)), DataConfig())
    assert list(zip(found.texts, found.labels, strict=True)) == [make(n)[1:] for n in range(3000)]
    assert all("for the header" in note for note in found.notes)


@pytest.mark.parametrize(
    ("header", "sizes", "chosen"),
    [
        ("intent,author", (20, 25), "intent"),
        ("intent,split", (20, 2), "intent"),
        ("city,happy", (20, 2), "happy"),
        ("rating,label", (5, 6), "label"),
        ("queue,priority", (20, 3), None),
        ("category,happy", (20, 2), None),
    ],
)
def test_rival_label_columns(write, header, sizes, chosen):
    path = write(table(f"text,{header}", lambda n: (f"a b {n}", *(word(n % s) for s in sizes))))
    if chosen:
        assert read_columns(path, DataConfig()).description.endswith(f"labels in '{chosen}'")
    else:
        with pytest.raises(UserError, match="label_column"):
            read_columns(path, DataConfig())


def test_text_columns_are_joined_or_named_as_unused(write):
    path = write(table("title,text,label", titled))
    (note,) = read_columns(path, DataConfig()).notes
    assert "'title' is not used" in note and "text_column='title,text'" in note
    for wanted in ("title,text", "Title, 2"):
        found = read_columns(path, DataConfig(text_column=wanted))
        assert (found.texts[1], [*found.notes]) == ("a fine one b\nit came on day a", [])


def test_an_exact_name_wins_over_a_list(write):
    path = write(table('a,b,"a,b",label', lambda n: ("one", "two", "whole", n % 2)))
    assert read_columns(path, DataConfig(text_column="a,b")).texts[0] == "whole"


def test_a_model_remembers_its_joined_columns(write, tmp_path):
    path = write(table("title,text,label", titled, 200))
    overrides = {"data.source": path, "data.text_column": "title,text", "backend": "numpy"}
    model = imdb_jax.fit("custom", overrides=overrides).model
    new = write("label,text,title\n0,it came late,so dull\n1,it came late,so fine\n", "new.csv")
    assert imdb_jax.evaluate(model, new).accuracy == 1
    imdb_jax.predict_file(model, tmp_path / "ne*.csv", tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.split(",")[3] for line in lines] == ["prediction", "0", "1"]
    with pytest.raises(UserError, match="would change the input"):
        imdb_jax.predict_file(model, tmp_path / "*.csv", tmp_path / "out.csv")


@pytest.mark.parametrize("several", ['["a", "c"]', "['a', 'c']", "['a' 'c']", "[0, 2]", "a|b"])
def test_lists_hold_one_label_or_none(write, several):
    content = "text\tlabel\none\t['a']\ntwo\t['b']\nthree\t[]\n"
    examples, names, notes = read_labelled(write(content), DataConfig())
    assert (len(examples), names) == (2, ("a", "b")) and "no label: line 4" in notes[-1]
    with pytest.raises(UserError, match=r"several labels.*line 5"):
        read_labelled(write(f"{content}four\t{several}\n"), DataConfig())


def test_a_column_whose_values_do_not_repeat_is_not_guessed_to_be_the_label(write):
    path = write(table("Satz,Preis,Urteil", lambda n: (f"so it is {word(n)}", n / 4, "gut")))
    with pytest.raises(UserError, match="label_column"):
        read_columns(path, DataConfig())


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


@pytest.mark.parametrize("text", ["", "-1"])
def test_a_single_row_is_no_reason_to_pass_over_the_named_column(write, text):
    assert texts(write(f"user,text\nalice,{text}\n")) == [text]
