import argparse
import csv
import io
import json
import os

import pytest

import imdb_jax
from imdb_jax.cli import using
from imdb_jax.errors import UserError
from imdb_jax.storage import files
from tests.inference.samples import EXAMPLES, make_model
from tests.report.folders import write_run, write_sweep


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a verb in a folder that holds the models a and b, and rows.csv."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        make_model(seed=seed).save(tmp_path / name / "model.safetensors")
    rows = [{"x": t, "y": label} for t, label in zip(EXAMPLES.texts, EXAMPLES.labels, strict=True)]
    files.write_csv(tmp_path / "rows.csv", ["x", "y"], rows)

    def run(command, overrides=None):
        parser = argparse.ArgumentParser()
        using.add_verbs(parser.add_subparsers())
        arguments = parser.parse_args(command.split())
        arguments.overrides = overrides or {}
        arguments.run(arguments)
        return capsys.readouterr().out

    return run


def test_predict_answers_arguments_pipes_and_files_alike(run, monkeypatch, tmp_path):
    printed = run("predict --model a good bad")
    assert [row["text"] for row in csv.DictReader(io.StringIO(printed))] == ["good", "bad"]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"good\nbad\n")))
    assert run("predict --model a/model.safetensors") == printed
    (tmp_path / "in.csv").write_text("text\ngood\nbad\n")
    assert run("predict --model a --input in.csv --output out.csv") == ""
    assert (tmp_path / "out.csv").read_text() == printed


def test_all_probabilities_and_a_label_are_flags(run):
    header = run("predict --model a --all-probabilities good").splitlines()[0]
    assert header.endswith("uncertain,probability_of_neg,probability_of_pos")
    assert "the probability of neg" in run("explain --model a --label neg good")


def test_evaluate_scores_one_model_or_two(run):
    columns = {"data.text_column": "x", "data.label_column": "y"}
    alone = json.loads(run("evaluate --model b --input rows.csv --json", columns))
    paired = json.loads(run("evaluate --model a --model b --input rows.csv --json", columns))
    assert paired["second"] == alone != paired["first"]
    assert f"{alone['accuracy']:.2%}" in run("evaluate --model b --input rows.csv", columns)


def test_explain_takes_texts_or_none(run):
    assert run("explain --model a good bad").count("(total)") == 2
    assert len(run("explain --model a --top 1").splitlines()) == 2


def test_report_prints_where_the_page_is(run, tmp_path):
    write_run(tmp_path / "a"), write_run(tmp_path / "b")
    assert run("report a b --output both.html --figures svg") == "both.html\n"
    assert (tmp_path / "both_figures" / "loss.svg").is_file()


@pytest.mark.parametrize(
    ("command", "overrides", "message"),
    [
        ("predict --model a good --input rows.csv", {}, "not both"),
        ("predict --model a --model b good", {}, "limit is 1"),
        ("predict --model a good", {"data.text_column": "x"}, "no effect"),
        ("predict --model a --input rows.csv", {"data.labels": "0,1"}, "no effect"),
        ("predict --model nowhere good", {}, "no model file"),
        ("evaluate --model a --model b --model a", {}, "limit is 2"),
        ("explain --model a", {"seed": "1"}, "no effect"),
        ("explain --model a --top 0 good", {}, "1 or more"),
        ("report a", {}, "not a finished run"),
        ("report a --output a/metrics.json", {}, "must end in .html"),
    ],
)
def test_mistakes_are_named(run, command, overrides, message):
    with pytest.raises(UserError, match=message):
        run(command, overrides)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: imdb_jax.predict(model, []),
        lambda model: imdb_jax.predict_file(model, "rows.csv"),
        lambda model: imdb_jax.evaluate(model),
        lambda model: imdb_jax.compare(model, make_model()),
        lambda model: imdb_jax.compare(make_model(), model, EXAMPLES),
        lambda model: imdb_jax.explain(model, "good"),
        lambda model: imdb_jax.strongest_terms(model),
    ],
)
def test_a_run_in_place_of_its_model_is_named(call):
    with pytest.raises(UserError, match="load_model"):
        call("runs/baseline")


def test_arguments_of_the_wrong_type_are_named():
    with pytest.raises(UserError, match="use predict"):
        imdb_jax.predict_file(make_model(), ["good"])
    with pytest.raises(UserError, match="whole number"):
        imdb_jax.strongest_terms(make_model(), "5")


def test_an_output_may_start_with_a_tilde(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write_sweep(tmp_path / "sweep", {"a": ["1"]})
    run("predict --model a good --output=~/out.csv")
    run("report ~/../sweep --output=~/out.html")
    assert {path.name for path in tmp_path.glob("home/out.*")} == {"out.csv", "out.html"}


def test_a_file_on_standard_input_is_not_overwritten(run, tmp_path, monkeypatch):
    before = (tmp_path / "rows.csv").read_bytes()
    with (tmp_path / "rows.csv").open() as file:
        monkeypatch.setattr("sys.stdin", file)
        with pytest.raises(UserError, match="change the input"):
            run("predict --model a --output rows.csv")
        run("predict --model a --output other.csv")
    assert (tmp_path / "rows.csv").read_bytes() == before


@pytest.mark.posix
@pytest.mark.parametrize(
    ("verb", "sign"), [("predict --model a good", "text,prediction"), ("report sweep", "<html")]
)
def test_an_open_file_is_added_to_and_never_replaced(run, tmp_path, verb, sign):
    write_sweep(tmp_path / "sweep", {"a": ["1"]})
    with (tmp_path / "my.log").open("w", buffering=1) as log:  # as a shell's `> my.log` does
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write("earlier\n")
        assert run(f"{verb} --output link") == ""
        log.write("\nlater\n")
    text = (tmp_path / "my.log").read_text()
    assert text.startswith("earlier\n") and text.endswith("\nlater\n") and sign in text
    assert (tmp_path / "link").is_symlink()


@pytest.mark.posix
@pytest.mark.parametrize("name", ["pipe", "pipe.jsonl"])
def test_a_named_pipe_gets_the_rows_without_control_characters(run, tmp_path, name):
    os.mkfifo(tmp_path / name)
    with os.fdopen(os.open(tmp_path / name, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run(f"predict --model a good\x1b\x9b --output {name}")
        received = reader.read().decode()
    assert (tmp_path / name).is_fifo()
    if name == "pipe":
        assert received.splitlines()[1].startswith(r"good\x1b\x9b,")
    else:
        assert received.isascii() and json.loads(received)["text"] == "good\x1b\x9b"
