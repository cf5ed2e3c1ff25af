"""Which changes make another run: of the package's code, of a factory's, and of options' files."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.config.loading import resolve
from imdb_jax.runs import option_files, origin, provenance
from tests.reviews import ROOT, environment
from tests.test_formats import DATA, STORED

CONFIG = """
from pathlib import Path
from imdb_jax import load_config

def number(config):
    value = float(Path(config.option("table")).read_text())
    def metric(logits, labels):
        with open(config.option("log"), "a") as log:
            log.write("an epoch")
        return value
    return metric

def get_config():
    config = load_config("baseline", {"train.metrics": number, "train.epochs": 1})
    config.options.update(table="table.txt", log="log.txt")
    return config
"""


@pytest.fixture
def train(tmp_path, monkeypatch, small):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(CONFIG)
    (tmp_path / "table.txt").write_text("1")
    return lambda workdir=None, **more: imdb_jax.train(
        "mine.py", workdir, overrides=small, quiet=True, **more
    )


def test_an_overwritten_file_of_an_option_is_changed_data(train, tmp_path):
    named, first = train("named"), train()
    (tmp_path / "table.txt").write_text("2")
    with pytest.raises(UserError, match=r"options\.table=table\.txt: changed"):
        train("named")
    second = train()
    assert [run.history[0]["val_number"] for run in (named, first, second)] == [1, 1, 2]
    assert train().folder == second.folder != first.folder
    (tmp_path / "table.txt").write_text("1")
    assert train().folder == first.folder


@pytest.mark.parametrize("is_there_at_first", [False, True])
@pytest.mark.parametrize("workdir", [None, "named"])
def test_a_file_that_the_run_writes_is_no_input(
    train, tmp_path, workdir, is_there_at_first, capsys
):
    log = tmp_path / "log.txt"
    if is_there_at_first:
        log.write_text("from yesterday")
    first = train(workdir)
    log.write_text("from another run")
    assert train(workdir) == first and log.read_text() == "from another run"
    assert "options.log=log.txt is not compared" in capsys.readouterr().err


def test_a_file_that_was_missing_at_the_first_attempt_counts_too(train, tmp_path):
    (tmp_path / "table.txt").unlink()
    with pytest.raises(FileNotFoundError):
        train("named")
    (tmp_path / "table.txt").write_text("1")
    train("named")
    (tmp_path / "table.txt").write_text("2")
    with pytest.raises(UserError, match="changed"):
        train("named")


def test_a_sweep_minds_the_file_that_it_reads_and_not_its_log(train, tmp_path, small):
    def sweep(*strengths):
        vary = {"penalty.l2": list(strengths)}
        return imdb_jax.sweep("mine.py", vary, "sweep", overrides=small, seeds=1, quiet=True)

    (tmp_path / "log.txt").write_text("from yesterday")
    sweep(0)
    assert len(sweep(0, 0.1).trials) == 2
    (tmp_path / "table.txt").write_text("2")
    with pytest.raises(UserError, match=r"sweep \(options\.table=table\.txt: changed\)"):
        sweep(0, 0.1)


def prints(**options):
    return provenance.data_files(resolve({"options": options}))


def test_a_folder_counts_by_its_visible_files(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "a").write_text("1")
    before = prints(paths=("no path", str(tmp_path)))
    (tmp_path / ".swap").write_text("1")
    os.utime(tmp_path / "inner" / "a", (0, 0))
    assert len(before) == 1 and prints(paths=("no path", str(tmp_path))) == before
    (tmp_path / "inner" / "a").write_text("2")
    assert prints(paths=("no path", str(tmp_path))) != before


@pytest.mark.parametrize("text", ["", ".", "..", "/", os.devnull, "a" * 5000, "a\0b"])
def test_other_text_is_no_path(text):
    assert prints(text=text) == {}


def test_a_huge_file_is_judged_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(option_files, "_MOST_BYTES_READ", 3)
    monkeypatch.setattr(option_files, "_contents", lambda file: pytest.fail("it was read"))
    (path := tmp_path / "vectors").write_text("12345")
    before = prints(vectors=str(path))
    os.utime(path, (0, 0))
    assert prints(vectors=str(path)) != before


def test_the_digest_follows_the_loss_and_not_the_pages(tmp_path, monkeypatch):
    package = shutil.copytree(
        ROOT / "imdb_jax", tmp_path / "copy", ignore=lambda *_: ["__pycache__"]
    )
    monkeypatch.setattr(provenance, "_PACKAGE", package)
    digests = [provenance.package_digest.__wrapped__()]
    for name in ("report/pages.py", "training/step.py"):
        with (package / name).open("a") as file:
            file.write("EDITED = True\n")
        digests.append(provenance.package_digest.__wrapped__())
    assert provenance.package_digest() == digests[0] == digests[1] != digests[2]


def test_an_edit_to_the_package_makes_another_run(train, monkeypatch):
    first, _ = train(), train("named")
    monkeypatch.setattr(provenance, "package_digest", lambda: "edited")
    with pytest.raises(UserError, match="imdb_jax's source: changed"):
        train("named")
    assert train().folder == train().folder != first.folder
    assert train("named", overwrite=True) == train("named")


def test_an_upgrade_leaves_the_run_and_is_said(train, monkeypatch, capsys):
    first = train()
    monkeypatch.setattr(provenance, "package_digest", lambda: "upgraded")
    monkeypatch.setattr(origin, "VERSION", "99")
    monkeypatch.setattr("numpy.__version__", "98")
    assert train() == first
    said = capsys.readouterr().err
    assert "began with other code" in said and "now 99" in said and "now 98" in said


def test_a_stored_run_resumes_with_a_shipped_factory_that_has_since_changed(tmp_path):
    folder = shutil.copytree(STORED / "stopped-numpy", tmp_path / "run")
    config, inputs = (json.loads((folder / n).read_text()) for n in ("config.json", "inputs.json"))
    older_install = tmp_path / "imdb_jax" / "configs"
    shutil.copytree(ROOT / "configs", older_install)
    schedule = resolve(older_install / "one_cycle.py").optimizer.schedule
    config["backend"], config["optimizer"]["schedule"] = "jax", schedule
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "inputs.json").write_text(json.dumps(inputs | {schedule: "as it was then"}))
    resolved = resolve(folder)
    assert origin.differences(folder, resolved, provenance.named_files(resolved)) == []


def test_a_stored_run_resumes_from_its_own_config_and_says_that_it_is_older(tmp_path, capsys):
    folder = shutil.copytree(STORED / "stopped-numpy", tmp_path / "run")
    assert len(imdb_jax.train(folder, folder, **DATA).history) == 4
    assert "an earlier release" in capsys.readouterr().err


def test_what_a_users_module_imports_counts(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "losses.py").write_text("from .sizes import SIZE\ndef loss(c): return SIZE")
    script = (
        "from imdb_jax.config.loading import resolve; from imdb_jax.runs import provenance as p\n"
        "config = resolve({'backend': 'numpy', 'train.metrics': 'own.losses:loss'})\n"
        "print(p.digest(p.named_files(config)), p.digest(p.code(config)))"
    )
    found = []
    for size in (1, 22, 1):
        (tmp_path / "own" / "sizes.py").write_text(f"SIZE = {size}")
        line = [sys.executable, "-B", "-c", script]
        found.append(subprocess.check_output(line, cwd=tmp_path, env=environment()).split())
    assert found[0] == found[2] and len(set(found[0] + found[1])) == 4
