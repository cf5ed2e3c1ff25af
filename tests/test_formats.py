"""What each released format stored must open, whole. Never regenerate these files."""

import json
import shutil

import pytest

import imdb_jax
from imdb_jax.config import fields
from imdb_jax.config.loading import resolve
from imdb_jax.main import main
from imdb_jax.run_folder import read_run
from imdb_jax.runs import provenance
from tests.reviews import ROOT

STORED = ROOT / "tests" / "formats" / "v1"
EXPECTED = json.loads((STORED / "expected.json").read_text())
DATA = {"texts": EXPECTED["texts"], "labels": EXPECTED["labels"], "quiet": True}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "v1")


def config_of(folder):
    return json.loads((folder / "config.json").read_text())


def losses(run):
    return pytest.approx([row["val_loss"] for row in run.history], abs=1e-4)


def test_the_model_predicts_as_it_did():
    model = imdb_jax.load_model(STORED / "run-jax" / "model.safetensors")
    answers = imdb_jax.predict(model, EXPECTED["texts"][:5])
    assert [a.probability for a in answers] == pytest.approx(EXPECTED["probabilities"], abs=1e-5)


@pytest.mark.parametrize("backend", ["jax", "numpy"])
def test_a_run_folder_reads_reports_and_continues(stored, backend):
    run = read_run(stored / f"run-{backend}")
    assert losses(run) == EXPECTED["val_loss"][:4]
    assert main(["report", str(run.folder)]) == 0
    changes = {"train.continue_from": run.folder, "train.epochs": 2}
    more = imdb_jax.train(config_of(run.folder), stored / "more", overrides=changes, **DATA)
    assert losses(more) == EXPECTED["val_loss"][4:]


@pytest.mark.parametrize("backend", ["jax", "numpy"])
def test_a_checkpoint_resumes(stored, backend, capsys):
    folder = stored / f"stopped-{backend}"
    run = imdb_jax.train(config_of(folder), folder, **DATA | {"quiet": False})
    assert "Resuming after epoch 2" in capsys.readouterr().err
    assert losses(run) == EXPECTED["val_loss"][:4]


def test_a_sweep_folder_reports_and_repeats_no_trial(stored):
    folder = stored / "sweep"
    assert main(["report", str(folder)]) == 0
    before = {path: path.stat().st_mtime_ns for path in (folder / "trials").iterdir()}
    base = fields.from_dict(json.loads((folder / "sweep.json").read_text())["config"])
    imdb_jax.sweep(base, {"penalty.l2": [0, 0.01]}, folder, seeds=1, **DATA)
    assert before == {path: path.stat().st_mtime_ns for path in (folder / "trials").iterdir()}


def test_a_sweep_whose_config_has_since_changed_resumes_from_its_folder(stored):
    folder, vary = stored / "sweep", {"penalty.l2": [0, 0.01, 0.1]}
    before = {path: path.stat().st_mtime_ns for path in (folder / "trials").iterdir()}
    with pytest.raises(imdb_jax.UserError, match=r"began with, give --config .*sweep"):
        imdb_jax.sweep("custom", vary, folder, seeds=1, **DATA)
    assert len(imdb_jax.sweep(folder, vary, folder, seeds=1, **DATA).trials) == 3
    assert before == {path: path.stat().st_mtime_ns for path in before}


@pytest.mark.parametrize(
    ("name", "stored_digest"),
    [("layer_norm", "3d4b12804251f20b"), ("one_cycle", "bc2f55c090a1d2c9")],
)
def test_a_run_of_a_shipped_factory_still_knows_its_file(name, stored_digest):
    digests = provenance.named_files(resolve(name)).values()
    assert {digest[:16] for digest in digests} == {stored_digest}
