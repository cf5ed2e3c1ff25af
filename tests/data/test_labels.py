import json

import numpy as np
import pytest

from imdb_jax.config.fields import from_dict
from imdb_jax.config.schema import DataConfig
from imdb_jax.data.dataset import (
    examples_from_texts,
    load_dataset,
    load_labelled,
)
from imdb_jax.errors import UserError
from imdb_jax.inference.new_files import label_rules
from tests.reviews import ROOT, dataset_from_texts

SENTIMENT = ("negative", "positive")


def dataset(labels, /, **fields):
    labels = list(labels) * 5
    return dataset_from_texts(
        [f"text {i}" for i in range(len(labels))], labels, DataConfig(**fields)
    )


def mapped(labels, names):
    return examples_from_texts(["a text"] * len(labels), labels, names).labels.tolist()


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([1, "1.0", " 0 ", 0.0], ("0", "1")),
        (["1", "1", "1.000000000000000000e+00", "0", "0", "0E+00"], ("0", "1")),
        (["Pos", "Pos", " POS", "neg"], ("neg", "Pos")),
        ([True, False], ("False", "True")),
        (["fresh", "rotten"], ("rotten", "fresh")),
        (["spam", "ham"], ("ham", "spam")),
        (["abuse", "not abuse"], ("not abuse", "abuse")),
        ([10, 9], ("9", "10")),
        (np.array([1, -1], np.float32), ("-1", "1")),
        (["NA", "EU"], ("EU", "NA")),
    ],
)
def test_any_two_values_are_the_classes(labels, names):
    assert dataset(labels).label_names == names


def test_more_than_two_are_classes_and_can_be_grouped():
    stars = [1, 2, 3, 4, 5, 5]
    assert dataset(stars).label_names == ("1", "2", "3", "4", "5")
    data = dataset(stars, labels=("1+2", "4+5"))
    assert data.label_names == ("1+2", "4+5")
    assert (data.train + data.validation).counts == (10, 15)
    assert any(
        "5 rows with a label that is not among the classes ('3')" in note for note in data.notes
    )


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(("1",), "two entries"), (("1+2", "2"), "two classes"), (("1", "7"), "names '7'")],
)
def test_impossible_choices_are_refused(labels, cause):
    with pytest.raises(UserError, match=cause):
        dataset([1, 2], labels=labels)


@pytest.mark.parametrize(
    ("labels", "names", "expected"),
    [
        (["POSITIVE", "negative"], SENTIMENT, [1, 0]),
        (["positive"], SENTIMENT, [1]),
        ([1, 0], SENTIMENT, [1, 0]),
        (["neg", "pos"], ("0", "1"), [0, 1]),
        (["4+5", "1+2"], ("1+2", "4+5"), [1, 0]),
        ([5, 3, 1], ("1+2", "4+5"), [1, 2, 0]),
        (["007.1", "250.00", "2.20"], ("2.2", "7.1", "250"), [1, 2, 0]),  # as 0.2.0 named them
        (["1.1", "1.10", "1.2"], ("1.1", "1.2"), [0, 2, 1]),
        (["KIRIK", "İYİ"], ("iyi", "kırık"), [1, 0]),
        (["iyi", "İYİ", "KIRIK"], ("iyi", "İYİ", "KIRIK", "kırık"), [0, 1, 2]),
        (["C++", "C"], ("C", "C++"), [1, 0]),
        ([0, 1], ("1", "0"), [1, 0]),
    ],
)
def test_labels_map_onto_a_models_names(labels, names, expected):
    assert mapped(labels, names) == expected


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([1, 2], SENTIMENT),
        ([-1, 0], SENTIMENT),
        ([0, 1], ("1", "2")),
        ([0, 1], ("1+2", "4+5")),
        ([1, 2, 3], ("1", "2")),
        ([0, 1], ("ham", "spam")),
    ],
)
def test_an_unsure_mapping_is_refused(labels, names):
    with pytest.raises(UserError, match=r"data\.labels"):
        mapped(labels, names)


def test_a_file_keeps_its_order_and_the_mapping_is_told(write):
    path = write("text,label\nz,1\na,0\nm,1\n")
    examples, notes = load_labelled(path, DataConfig(), SENTIMENT)
    assert (examples.texts, examples.labels.tolist()) == (["z", "a", "m"], [1, 0, 1])
    assert "Taking '0' as 'negative' and '1' as 'positive'." in notes
    flipped, _ = load_labelled(path, DataConfig(labels=("1", "0")), SENTIMENT)
    assert flipped.labels.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        (["a", "b"], [1], "2 texts but 1 label"),
        ("ab", [0, 1], "texts must be a list"),
        (["a", None], [0, 1], r"texts\[1\]"),
        (["a", "b"], [0, None], r"labels\[1\]"),
        (["a", "b"], np.array([np.nan, 1], np.float32), r"labels\[0\]"),
        (["a", "b"], np.eye(2), r"labels\[0\]"),
        ([], [], "no row"),
    ],
)
def test_faulty_lists_are_refused(texts, labels, cause):
    with pytest.raises(UserError, match=cause):
        dataset_from_texts(texts, labels, DataConfig())


def test_other_names_map_onto_classes_that_were_picked(write):
    rows = "".join(f"text {n},{name}\n" for n, name in enumerate([*SENTIMENT, "neutral"] * 5))
    source = str(write("text,label\n" + rows))
    for chosen, low, high in [(SENTIMENT, 0, 1), (("negative+1", "positive+2"), 1, 2)]:
        test = str(write(f"text,label\ngood,{high}\nbad,{low}\n", "test.csv"))
        rows = load_dataset(DataConfig(source=source, test=test, labels=chosen)).test
        assert dict(zip(rows.texts, rows.labels.tolist(), strict=True)) == {"good": 1, "bad": 0}


@pytest.mark.parametrize(
    ("labels", "fields", "names"),
    [
        (["b", "C", "a"], {}, ("a", "b", "C")),
        ([10, -1, 9, "other"], {}, ("-1", "9", "10", "other")),
        (["b", "c", "a", "d"], {"labels": ("c", "a+d", "b")}, ("c", "a+d", "b")),
        ([n / 2 for n in range(11)], {}, tuple(f"{n / 2:g}" for n in range(11))),
        (range(1000), {}, tuple(map(str, range(1000)))),
    ],
)
def test_many_classes_have_a_fixed_order_and_keep_their_rows(labels, fields, names):
    data, labels = dataset(labels, **fields), list(labels)
    assert data.label_names == names
    rows = data.train + data.validation
    for text, label in zip(rows.texts, rows.labels, strict=True):
        given = labels[int(text.split()[1]) % len(labels)]
        assert str(given).removesuffix(".0") in names[label].split("+")


def numbered(labels):
    return dataset_from_texts([f"text {i}" for i in range(len(labels))], labels, DataConfig())


def test_a_class_with_one_row_is_trained_on_unless_it_looks_like_a_slip():
    data = numbered([*"abc" * 5, "d"])
    assert (data.train.counts, data.validation.counts) == ((4, 4, 4, 1), (1, 1, 1))
    assert any("cannot be validated: 'd' (1, item 15)" in note for note in data.notes)
    data = numbered([*SENTIMENT * 5, "postive"])
    assert data.fingerprints == numbered([*SENTIMENT * 5]).fingerprints
    assert any("slip: 'postive' (1, item 10)" in note for note in data.notes)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([f"id{n}" for n in range(50)], "column of ids"),
        (list(range(5000)), "column of ids"),
        ([n % 40 / 7 for n in range(400)], "measurements"),
        ([*range(20)] * 9 + [*range(100, 900, 40)], "measurements"),
        ([f"class {n}" for n in range(1001)] * 2, "at most 1,000 classes"),
        (["a", "b", "a|b"] * 3, r"several labels, such as 'a\|b'"),
        (["['a']", "['b']", "['a', 'b']"] * 3, "several labels"),
        (["a"] * 3, "at least two classes"),
    ],
)
def test_what_are_no_classes_is_named(labels, cause):
    with pytest.raises(UserError, match=cause):
        numbered(labels)


@pytest.mark.parametrize(
    ("labels", "chosen", "names", "expected"),
    [
        (["ham", "spam"], ("spam", "ham"), ("ham", "spam"), [0, 1]),
        (["legit", "spam"], ("spam", "legit"), ("ham", "spam"), [0, 1]),
        ([0, 1], ("1", "0"), ("0", "1"), [0, 1]),
        ([1, 2], ("1", "2"), ("0", "1"), [0, 1]),
        ([1, 5], ("4+5", "1+2"), ("1+2", "4+5"), [0, 1]),
        (["a", "b", "c"], ("c", "a"), ("a", "b", "c"), [0, 2]),
        ([1, 2, 3], ("1", "2", "3"), ("0", "1", "2"), [0, 1, 2]),
        ([-1, 1], (), ("0", "1"), [0, 1]),
        ([-1, -1], (), ("-1", "1"), [0, 0]),
        ([-1, 0, 1], (), ("0", "1"), [0, 1]),
        (["c", "new", "a"], (), ("a", "b", "c"), [2, 3, 0]),
        ([0, 1, 9], (), ("0", "1", "2"), [0, 1, 3]),
    ],
)
def test_labels_keep_their_meaning(write, labels, chosen, names, expected):
    path = write("text,label\n" + "".join(f"some words,{label}\n" for label in labels))
    examples, notes = load_labelled(path, DataConfig(labels=chosen), names)
    assert examples.labels.tolist() == expected
    assert ("not among the classes" in notes[-1]) == (len(expected) < len(labels))


def test_classes_that_are_counted_from_another_number_are_refused():
    with pytest.raises(UserError, match=r"data\.labels"):
        mapped([1, 2, 3, 4, 5], ("0", "1", "2", "3", "4"))


def test_a_test_split_of_minus_ones_is_unlabelled(write, tmp_path):
    for n in range(20):
        write(f"text {n}", f"set/train/{n % 2}/{n}.txt")
    write("good film", "set/test/-1/0.txt")
    hidden = write("text,label\ngood film,-1\nbad film,-1\n", "test.csv")
    data = load_dataset(DataConfig(source=str(tmp_path / "set")))
    assert data.test is None and "unlabelled" in data.notes[-1]
    with pytest.raises(UserError, match="unlabelled"):
        load_dataset(DataConfig(source=str(tmp_path / "set"), test=str(hidden)))


def test_na_is_a_class_where_it_is_named():
    regions = ("EU", "NA", "AS")
    assert "If 'NA' is a class" in " ".join(dataset(regions).notes)
    data = dataset(regions, labels=regions)
    assert (data.label_names, len(data.train) + len(data.validation)) == (regions, 15)
    assert mapped(["AS", "NA", "null", "EU"], regions) == [2, 1, 0]


@pytest.mark.parametrize("form", ["{}%", "${}", "{}e-03", "{},5 €"])
def test_measurements_with_a_unit_are_no_classes(form):
    with pytest.raises(UserError, match="look like measurements"):
        dataset(map(form.format, range(30)))


def test_minus_one_alone_is_pointed_out_where_it_is_a_class(write):
    _, notes = load_labelled(write("text,label\na,-1\nb,-1\n"), DataConfig(), ("-1", "1"))
    assert "Every label is -1" in notes[-1]


@pytest.mark.parametrize(
    "names",
    [
        ("3.1", "3.10", "3.2", "4.20"),
        ("001", "01", "1"),
        ("009.1", "042.10", "311.00"),
        ("0.0", "1.0"),
        tuple(f"{part}.{section}" for part in range(1, 7) for section in range(1, 10)),
        tuple(f"{37 * n:03}.{n % 3}" for n in range(1, 26)),
        ("kir", "kır"),
    ],
)
def test_codes_stay_apart_and_keep_their_names(names):
    assert dataset(names).label_names == names


def test_a_full_scale_of_ratings_is_a_measurement_unless_the_user_knows_better():
    ratings = [f"{n / 10:.1f}" for n in range(10, 51)]
    with pytest.raises(UserError, match=r"measurements.*data\.task=classes"):
        dataset(ratings)
    assert dataset(ratings, task="classes").label_names == tuple(ratings)


def test_turkish_capitals_make_no_other_class():
    data = dataset(["ilginç", "ilginç", "İLGİNÇ", "sıkıcı", "sıkıcı", "SIKICI"])
    assert data.label_names == ("ilginç", "sıkıcı")
    assert (data.train + data.validation).counts == (15, 15)


@pytest.mark.parametrize(
    "cells",
    [
        *(["a", "b", both] for both in ("a#b", "a / b", "a+b", "B; a", '{"choices": ["a", "b"]}')),
        *(["a", "b", both] for both in ("a & b", "a\nb", "a、b")),
        ["a", "b", "c", "a b", "b c"],
        ["1", "2", "3", "1,2"],
        ["a", "a|b", "b|c", "c|a"],
    ],
)
def test_several_labels_in_a_cell_get_a_message_that_says_how_to_go_on(cells):
    with pytest.raises(UserError, match=r"several labels.*data\.task=classes"):
        dataset(cells)
    names = dataset(cells, task="classes").label_names
    assert sorted(names) == sorted(cells)
    assert [names[label] for label in mapped(cells, names)] == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["Home,Garden", "Home,Kitchen", "Home", "Toys"],
        ["C", "C++", "C#", "F#"],
        ["science", "fiction", "science fiction", "true crime", "R&B"],
        ["N/A", "A"],
        ["A", "A+", "B", "B+", "TCP/IP"],
        ["1", "1,5", "2", "2,5", "3", "3,5", "4", "4,5", "5"],
    ],
)
def test_a_separator_alone_does_not_make_several_labels(cells):
    assert sorted(dataset(cells).label_names) == sorted(cells)


def test_several_labels_in_a_row_to_score_get_the_message_too():
    with pytest.raises(UserError, match="several labels"):
        mapped(["a", "b", "a#c"], ("a", "b", "c"))


def test_a_stored_config_keeps_the_classes_that_it_was_trained_with():
    stored = json.loads((ROOT / "tests/formats/v2/run-numpy/config.json").read_text())
    rules, cells = label_rules(from_dict(stored).data), ["1.1", "1.10", "02"]
    rows = examples_from_texts(["a text"] * 3, cells, ("1.1", "2"), rules)
    assert rows.labels.tolist() == [0, 0, 1]
