"""What each released format stored must open, whole. Never regenerate these files."""

import json
import re
import shlex
import shutil

import pytest

import imdb_jax
from imdb_jax.config import fields
from imdb_jax.config.loading import resolve
from imdb_jax.main import main
from imdb_jax.storage.run_folder import read_run
from tests.reviews import ROOT

FORMATS = ROOT / "tests" / "formats"
# Format 1, for the tests of other files.
STORED = FORMATS / "v1"
EXPECTED = json.loads((STORED / "expected.json").read_text())
DATA = {"texts": EXPECTED["texts"], "labels": EXPECTED["labels"], "quiet": True}


@pytest.fixture(params=sorted(path.name for path in FORMATS.iterdir()))
def stored(request, tmp_path):
    return shutil.copytree(FORMATS / request.param, tmp_path / request.param)


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


@pytest.fixture
def data(expected):
    return {"texts": expected["texts"], "labels": expected["labels"], "quiet": True}


def config_of(folder):
    return json.loads((folder / "config.json").read_text())


def losses(run):
    return pytest.approx([row["val_loss"] for row in run.history], abs=1e-4)


def test_the_model_predicts_as_it_did(stored, expected):
    model = imdb_jax.load_model(stored / "run-jax" / "model.safetensors")
    answers = imdb_jax.predict(model, expected["texts"][:5])
    assert [a.probability for a in answers] == pytest.approx(expected["probabilities"], abs=1e-5)


def test_a_model_with_its_own_module_predicts_as_it_did(stored):
    texts = json.loads((FORMATS / "v1" / "expected.json").read_text())["texts"][:12]
    model = imdb_jax.load_model(stored / "own-module.safetensors", trust_code=True)
    labels, probabilities = zip(*json.loads((stored / "own-module.json").read_text()), strict=True)
    answers = imdb_jax.predict(model, texts)
    assert tuple(a.label for a in answers) == labels
    assert [a.probability for a in answers] == pytest.approx(probabilities, abs=1e-5)


@pytest.mark.parametrize("backend", ["jax", "numpy"])
def test_a_run_folder_reads_reports_and_continues(stored, backend, expected, data):
    run = read_run(stored / f"run-{backend}")
    assert losses(run) == expected["val_loss"][:4]
    assert main(["report", str(run.folder)]) == 0
    changes = {"train.continue_from": run.folder, "train.epochs": 2}
    more = imdb_jax.train(config_of(run.folder), stored / "more", overrides=changes, **data)
    assert losses(more) == expected["val_loss"][4:]


@pytest.mark.parametrize("backend", ["jax", "numpy"])
def test_a_checkpoint_resumes(stored, backend, capsys, expected, data):
    folder = stored / f"stopped-{backend}"
    run = imdb_jax.train(config_of(folder), folder, **data | {"quiet": False})
    assert "Resuming after epoch 2" in capsys.readouterr().err
    assert losses(run) == expected["val_loss"][:4]


@pytest.mark.parametrize("state", ["stopped", "run"])
def test_a_refusal_gives_the_flags_that_resume_or_continue(stored, state, expected, data):
    folder = (stored / f"{state}-numpy").rename(stored / "my run")
    config = config_of(folder)
    config["features"]["vocab_size"] = 5
    again = {"workdir": folder}
    if state == "run":
        again = {"workdir": stored / "more", "overrides": {"train.continue_from": folder}}
    with pytest.raises(imdb_jax.UserError, match=r"vocab_size: \d+ -> 5") as refusal:
        imdb_jax.train(config, **again, **data)
    flags = shlex.split(re.search(r": (--config .*)", str(refusal.value))[1])
    rest = f"--config.train.continue_from={folder}" if state == "run" else f"--workdir {folder}"
    assert flags[:2] == ["--config", str(folder)] and " ".join(flags[2:]) == rest
    assert imdb_jax.train(flags[1], **again, **data).history


@pytest.mark.parametrize("stored", ["v1", "v2"], indirect=True)
def test_a_run_with_other_rows_is_not_continued_and_the_release_is_named(stored, data):
    folder = stored / "run-numpy"
    fewer = data | {"texts": data["texts"][9:], "labels": data["labels"][9:]}
    with pytest.raises(imdb_jax.UserError, match="only that release can continue"):
        imdb_jax.train(folder, stored / "more", overrides={"train.continue_from": folder}, **fewer)


def test_a_stopped_run_whose_rows_are_now_divided_otherwise_starts_again(stored, data, capsys):
    folder, config = stored / "stopped-numpy", config_of(stored / "stopped-numpy")
    checkpoint = "checkpoints/train/latest.safetensors"
    before = (folder / checkpoint).read_bytes()
    fewer = data | {"texts": data["texts"][9:], "labels": data["labels"][9:]}
    run = imdb_jax.train(config, folder, **fewer)
    assert "Training starts again" in capsys.readouterr().err
    assert [row["val_loss"] for row in run.history] == losses(imdb_jax.fit(config, **fewer))
    assert (folder / "before-upgrade" / checkpoint).read_bytes() == before
    imdb_jax.train(config, folder / "before-upgrade", **data | {"quiet": False})
    assert "Resuming after epoch 2" in capsys.readouterr().err


def test_a_tutorial_config_that_the_last_release_stored_equals_todays():
    today = resolve("baseline")
    then = fields.as_dict(today)
    del then["data"]["numeric_labels"], then["features"]["fold_dotless_i"]
    assert fields.from_dict(then) == today


def test_a_sweep_folder_reports_and_repeats_no_trial(stored, data):
    folder = stored / "sweep"
    assert main(["report", str(folder)]) == 0
    before = {path: path.stat().st_mtime_ns for path in (folder / "trials").iterdir()}
    base = fields.from_dict(json.loads((folder / "sweep.json").read_text())["config"])
    imdb_jax.sweep(base, {"penalty.l2": [0, 0.01]}, folder, seeds=1, **data)
    assert before == {path: path.stat().st_mtime_ns for path in (folder / "trials").iterdir()}


def test_a_sweep_whose_config_has_since_changed_resumes_from_its_folder(stored, data):
    folder, vary = stored / "sweep", {"penalty.l2": [0, 0.01, 0.1]}
    before = {path: path.stat().st_mtime_ns for path in (folder / "trials").iterdir()}
    with pytest.raises(imdb_jax.UserError, match=r"began with, give --config .*sweep"):
        imdb_jax.sweep("custom", vary, folder, seeds=1, **data)
    assert len(imdb_jax.sweep(folder, vary, folder, seeds=1, **data).trials) == 3
    assert before == {path: path.stat().st_mtime_ns for path in before}
