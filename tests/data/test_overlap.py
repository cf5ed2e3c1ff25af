"""A score comes from rows that the model has not seen. All labels here are random."""

import json
import random
import shutil

import numpy as np
import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.config.schema import DataConfig
from imdb_jax.data import overlap
from imdb_jax.data.dataset import load_dataset, load_with_test
from imdb_jax.data.near_copies import NearCopies
from imdb_jax.inference.evaluation import compare, evaluate
from tests.test_formats import EXPECTED, STORED

_dice = random.Random(0)
ROWS = [(f"a{n} b{n} c{n}", _dice.randrange(2)) for n in range(600)]
MEMORIZING = {
    "backend": "numpy",
    "model.hidden": (),
    "optimizer.learning_rate": 0.05,
    "train.epochs": 2,
    "train.batch_size": 32,
}


@pytest.fixture
def file(write):
    def file(name, rows, change=str):
        lines = (f'"{change(text)}",{label}\n' for text, label in rows)
        return str(write("text,label\n" + "".join(lines), f"{name}.csv"))

    return file


@pytest.fixture
def train(tmp_path):
    def train(name="run", refit=False, **fields):
        changes = {f"data.{field}": value for field, value in fields.items()}
        changes |= MEMORIZING | {"train.refit": refit}
        return imdb_jax.train("baseline", tmp_path / name, overrides=changes, quiet=True)

    return train


def retyped(text):
    return text.upper().replace(" ", ",  ") + "!"


@pytest.mark.parametrize("kind", ["one file", "two files", "partly", "two slices"])
def test_a_refit_does_not_train_on_test_rows(file, train, kind):
    fields = {"source": file("train", ROWS[:300]), "validation": file("valid", ROWS[300:500])}
    fields |= {
        "one file": {"test": fields["validation"]},
        "two files": {"test": file("copy", ROWS[300:500], retyped)},
        "partly": {"test": file("test", ROWS[300:])},
        "two slices": {"source": file("all", ROWS), "train_split": "train[:50%]"}
        | {"validation": "train[50%:]", "test": "train[60%:]"},
    }[kind]
    assert train(refit=True, **fields).metrics["test"]["accuracy"] < 0.65


def test_test_rows_that_repeat_the_source_are_left_out_and_counted(file, train):
    run = train(source=file("train", ROWS[:400]), test=file("test", ROWS[100:], retyped))
    assert (run.metrics["test"]["rows"], run.metrics["left_out"]) == (200, {"test": 300})
    again = evaluate(imdb_jax.load_model(run))
    assert (again.rows, again.accuracy) == (200, run.metrics["test"]["accuracy"])


def test_all_three_splits_are_compared(file):
    files = {
        "source": file("train", ROWS[:100]),
        "validation": file("valid", ROWS[90:200], retyped),
        "test": file("test", ROWS[:5] + ROWS[180:300]),
    }
    data = load_dataset(DataConfig(**files))
    assert data.left_out == {"validation": 10, "test": 25}
    assert not any(overlap.count_overlap(data).values())
    assert load_dataset(DataConfig(group_by="exact", **files)).left_out == data.left_out


def test_copies_of_the_source_neither_validate_nor_test(file):
    source, copy = file("train", ROWS), file("copy", ROWS, retyped)
    data = load_dataset(DataConfig(source=source, validation=copy, test=copy))
    assert (len(data.train), len(data.validation), data.test) == (480, 120, None)
    assert "there is no test score" in " ".join(data.notes)


def test_the_official_split_stays_whole_also_as_a_file(file, monkeypatch):
    config = DataConfig(source=file("train", ROWS[:100]), test=file("test", ROWS[97:200]))
    assert len(load_dataset(config).test) == 100
    monkeypatch.setattr(overlap, "is_imdb_split", lambda examples: len(examples) == 103)
    assert len(load_dataset(config).test) == 103
    monkeypatch.setattr(overlap, "_IMDB_OVERLAP", 2)
    assert len(load_dataset(config).test) == 100


def test_a_test_split_that_has_changed_is_refused(file, train):
    run = train(source=file("all", ROWS[:400]), train_split="train[:80%]", test="train[80%:]")
    model = imdb_jax.load_model(shutil.copy(run.folder / "model.safetensors", run.folder.parent))
    assert evaluate(model).rows == 80
    file("all", ROWS)
    with pytest.raises(UserError, match=r"test rows have changed since training: .*all\.csv"):
        evaluate(model)


def test_a_model_knows_its_training_data_by_content(file, train, tmp_path):
    model = imdb_jax.load_model(train(source=file("train", ROWS[:300])))
    other = imdb_jax.load_model(train("other", source=file("train", ROWS[200:400])))
    (tmp_path / "train.csv").unlink()
    grown, notes = file("grown", ROWS, retyped), []
    assert evaluate(model, grown, say=notes.append).rows == 300
    assert "Left out 300 of 600 rows" in notes[-1]
    assert compare(model, other, grown).first.rows == 200
    assert evaluate(model, *zip(*ROWS[:300], strict=True), say=notes.append).rows == 300
    assert "no test scores" in notes[-1]


def test_a_run_of_format_1_knows_a_whole_copy_of_its_data():
    model, notes = imdb_jax.load_model(STORED / "run-numpy"), []
    evaluate(model, EXPECTED["texts"][::-1], EXPECTED["labels"][::-1], say=notes.append)
    assert "no test scores" in notes[-1]


def test_seen_hashes_take_five_bytes_a_text(file):
    data = load_dataset(DataConfig(source=file("train", ROWS * 2)))
    seen = overlap.Seen.of(data)
    assert seen.hashes.nbytes == 5 * len(ROWS) and np.all(seen.among(data.train))


def test_evaluate_says_that_the_test_split_chose_the_epoch(file, train):
    both, notes = file("both", ROWS[300:]), []
    run = train(source=file("train", ROWS[:300]), validation=both, test=both)
    evaluate(imdb_jax.load_model(run), say=notes.append)
    assert "optimistic" in notes[-1]


def test_validation_scores_are_those_of_the_saved_model(file, train):
    """No word of these validation rows is known, so the model gives them the commonest class."""
    held_out = file("valid", ROWS[300:])
    run = train(source=file("train", ROWS[:300]), validation=held_out)
    again = evaluate(imdb_jax.load_model(run), held_out)
    assert run.metrics["validation"]["confusion"] == again.confusion
    assert run.metrics["validation"]["loss"] == pytest.approx(again.loss, abs=1e-6)


@pytest.mark.parametrize("order", [("spam", "ham"), ("Spam", "Ham")])
def test_models_with_opposite_positive_labels_agree_on_their_test_split(file, train, order):
    rows = [(f"{text} word{label}", ("ham", "spam")[label]) for text, label in ROWS]
    files = {"source": file("train", rows[:400]), "test": file("test", rows[400:])}
    runs = train("usual", **files), train("opposite", labels=order, **files)
    found = compare(*map(imdb_jax.load_model, runs))
    assert (found.first.accuracy, found.second.accuracy) == (1, 1)


def test_near_copies_in_other_files_are_not_scored_but_a_refit_learns_validations(file):
    def rows(numbers, last):
        return [(" ".join(f"{word}{n}" for word in "abcdef" + last), n % 2) for n in numbers]

    files = {
        "source": file("train", rows(range(100), "x")),
        "validation": file("valid", rows(range(90, 200), "y")),
        "test": file("test", rows([*range(5), *range(180, 300)], "z")),
    }
    data = load_dataset(DataConfig(**files))
    assert data.left_out == {"validation": 10, "test": 25}
    assert (len(data.validation), len(data.untested_validation), len(data.test)) == (100, 110, 100)
    assert load_dataset(DataConfig(group_by="exact", **files)).left_out == {}


VARIANTS = [(f"{text} d{text[1:4]} {end}", label) for text, label in ROWS[:150] for end in "xy"]


@pytest.fixture
def train_ungrouped(train, monkeypatch):
    """As a release that found none of the near-copies."""

    def train_ungrouped(**fields):
        with monkeypatch.context() as earlier:
            earlier.setattr(NearCopies, "links", lambda self: [])
            earlier.setattr(NearCopies, "of", lambda self, is_source: is_source)
            return train(**fields)

    return train_ungrouped


@pytest.mark.parametrize("kind", ["file", "train_size", "slices"])
def test_a_run_that_was_grouped_otherwise_still_has_its_test_split(file, train_ungrouped, kind):
    fields = {
        "file": {"test": file("test", ROWS[400:])},
        "train_size": {"test": file("test", ROWS[400:]), "train_size": 100},
        "slices": {"train_split": "train[:70%]", "test": "train[70%:]"},
    }[kind]
    run = train_ungrouped(source=file("train", VARIANTS + ROWS[300:400]), **fields)
    stored = run.metrics["data"]["fingerprints"]
    assert stored["train"] != load_dataset(run.config.data).fingerprints["train"]
    again = evaluate(imdb_jax.load_model(run))
    assert again.rows + again.left_out == run.metrics["test"]["rows"]
    assert kind == "slices" or again.accuracy == run.metrics["test"]["accuracy"]
    file("train", VARIANTS[100:] + ROWS[300:400])
    with pytest.raises(UserError, match="have changed since training"):
        evaluate(imdb_jax.load_model(run))


def test_a_stopped_run_that_was_grouped_otherwise_starts_again(
    file, train, train_ungrouped, capsys
):
    source = file("train", VARIANTS)
    folder = train_ungrouped(source=source).folder
    (folder / "metrics.json").unlink()
    inputs = json.loads((folder / "inputs.json").read_text())
    del inputs["code"]
    (folder / "inputs.json").write_text(json.dumps(inputs | {"format_version": 2}))
    assert train(source=source).folder == folder
    assert "found near-copies otherwise" in capsys.readouterr().err
    assert (folder / "before-upgrade" / "model.safetensors").exists()


def test_a_model_of_format_1_whose_validation_file_had_copies_has_its_test_split(file):
    files = {"source": file("train", ROWS[:100]), "validation": file("valid", ROWS[90:200])}
    config = DataConfig(group_by="exact", test=file("test", ROWS[300:]), **files)
    whole = load_dataset(DataConfig(source=file("other", ROWS[400:]), validation=config.validation))
    stored = load_dataset(config).fingerprints | {"validation": whole.validation.fingerprint}
    assert len(load_with_test(config, overlap.Seen(stored)).test) == 300
