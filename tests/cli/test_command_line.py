import os
import re
import shutil
import subprocess
import sys

import pytest

from imdb_jax.cli.parser import parse
from imdb_jax.config.fields import FIELDS
from imdb_jax.config.loading import resolve, shipped
from imdb_jax.main import VERBS, main
from imdb_jax.storage.run_folder import read_run
from tests.reviews import ROOT, environment


def test_results_and_progress_go_to_different_streams(tmp_path, small, capsys):
    flags = [f"--config.{name}={value}" for name, value in small.items()]
    assert main([*flags, "--config", "configs/l2.py", "--workdir", str(tmp_path)]) == 0
    out, err = capsys.readouterr()
    assert "Best epoch" in out and "majority class 50.00%" in out and str(tmp_path) in out
    assert "epoch 3/3" in err and "parameters" in err and "\r" not in err and "epoch 1/" not in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--config baselin", "Did you mean baseline"),
        ("--config README.md", "not a config"),
        ("--config.model.dropout=1", "below 1"),
        ("--config.model.dropout", "needs a value"),
        ("--config.data.source=absent.csv", "absent.csv"),
        ("--config.data.source=~$book.xlsx", "~$book.xlsx"),
        ("--config ~nobody_here/c.py", "~nobody_here"),
        ("predict --model ~$model text", "~$model"),
        ("prepare --archive ~$archive", "~$archive"),
        ("--wrkdir x", "unrecognized"),
        ("swep", "Did you mean sweep"),
        ("sweep --vary model.dropout=0", "--workdir"),
        ("sweep --workdir x --vary model.dropout", "FIELD=A,B"),
        ("sweep --workdir x --vary model.dropout=0 --shard 2/2", "0 to N-1"),
        ("sweep --workdir x --vary model.dropout=0 --seeds 0", "at least one seed"),
        ("experiment widht", "Did you mean width"),
    ],
)
def test_a_mistake_gets_a_line_or_two(words, message, capsys):
    assert main(words.split()) == 2
    out, err = capsys.readouterr()
    assert not out and message in err and len(err.splitlines()) <= 2


def test_inspect(reviews_csv, capsys):
    assert main(["inspect", f"--config.data.source={reviews_csv}"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert next(line for line in lines if line.startswith("train  ")).split()[:4] == [
        "train",
        "320",
        "160",
        "160",
    ]
    ids, words = (
        next(line for line in lines if line.startswith(s)).split() for s in ("As ids", "Decoded")
    )
    assert (ids[2], words[1]) == ("1", "<start>") and len(ids) == len(words) + 1


def test_experiments_are_listed_with_their_questions(capsys):
    assert main(["experiment"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == list(shipped("experiments"))
    assert all(line.endswith("?") for line in lines)


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "imdb_jax.main", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, env=environment())
    assert "sweep" in done.stdout and "numpy" not in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("words", "status"),
    [("experiment >&-", 0), ("--help >&-", 0), ("experiment widht 2>&-", 2)],
)
def test_a_closed_stream_gives_no_traceback(words, status):
    line = f"'{sys.executable}' -m imdb_jax.main {words}"
    done = subprocess.run(line, shell=True, capture_output=True, text=True, env=environment())
    assert (done.returncode, done.stdout, done.stderr) == (status, "", "")


def test_closed_standard_input_is_nothing_to_label(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", None)
    assert main(["predict", "--model", "run", "--input", "-"]) == 2
    assert "nothing to label" in capsys.readouterr().err


@pytest.mark.parametrize("verb", ["experiment", "--help"])
def test_a_reader_that_has_gone_gives_no_complaint(verb):
    reading, writing = os.pipe()
    os.close(reading)
    line = [sys.executable, "-m", "imdb_jax.main", verb]
    done = subprocess.run(line, stdout=writing, stderr=subprocess.PIPE, env=environment())
    os.close(writing)
    assert done.stderr == b""


@pytest.mark.parametrize(
    "words", ["--config {0}", "report {0}", "--workdir {0}", "--config.train.continue_from={0}"]
)
def test_a_config_json_that_is_a_list_is_named(tmp_path, small, words, capsys):
    run = shutil.copytree(ROOT / "tests/formats/v1/run-numpy", tmp_path / "run")
    (run / "config.json").write_text("[]")
    flags = [f"--config.{name}={value}" for name, value in small.items() if "--" in words]
    assert main([*words.format(run).split(), *flags]) == 2
    assert "config.json" in capsys.readouterr().err


@pytest.mark.slow
def test_x64_changes_no_result(tmp_path, small):
    flags = [f"--config.{name}={value}" for name, value in (small | {"backend": "jax"}).items()]
    losses = []
    for x64 in "01":
        line = [sys.executable, "-m", "imdb_jax.main", *flags, f"--workdir={tmp_path / x64}"]
        subprocess.run(line, check=True, env=environment() | {"JAX_ENABLE_X64": x64})
        losses.append([row["val_loss"] for row in read_run(tmp_path / x64).history])
    assert losses[1] == pytest.approx(losses[0], abs=1e-6)


def help_of(words, capsys):
    with pytest.raises(SystemExit):
        main([*words, "--help"])
    return capsys.readouterr().out


def test_train_help_lists_the_configs_and_its_examples_parse(capsys):
    lines = [line.split() for line in help_of(["train"], capsys).splitlines() if line]
    assert set(shipped("configs")) <= {words[0] for words in lines}
    examples = [parse(words[1:], VERBS) for words in lines if words[0] == "imdb-jax"]
    assert len({resolve(example.config, example.overrides) for example in examples}) > 2


def test_the_verbs_share_one_style(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    purposes = re.findall(r"^    \w+\s+(.*)", help_of([], capsys), re.MULTILINE)
    assert len(purposes) >= 9
    assert all(line[0].islower() and not line.endswith(".") for line in purposes)


def test_the_listed_fields_are_flags_that_give_the_same_config(capsys):
    assert main(["--config=bigram", "--config.seed=3", "--fields"]) == 0
    flags = [line for line in capsys.readouterr().out.splitlines() if line.startswith("--")]
    assert len(flags) == len(FIELDS)
    assert resolve("linear", parse(flags, VERBS).overrides) == resolve("bigram", {"seed": 3})
