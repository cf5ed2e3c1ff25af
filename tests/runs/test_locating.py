"""A command that began a run under format 1 resumes it, though data.group_by has a new default."""

import json
import random

import pytest

import imdb_jax
from imdb_jax.config import fields
from imdb_jax.config.loading import resolve
from imdb_jax.config.schema import Config
from imdb_jax.runs import provenance
from imdb_jax.runs.workdir import default_folder
from imdb_jax.training.inputs import load_data
from tests.reviews import ROOT

SETTINGS = {"backend": "numpy", "train.epochs": 2, "data.source": "copies.csv"}


def train(workdir=None, overwrite=False, **changes):
    options = {"overrides": SETTINGS | changes, "overwrite": overwrite, "quiet": True}
    return imdb_jax.train("baseline", workdir, **options)


@pytest.fixture
def old_run(tmp_path, monkeypatch):
    """A finished run on near-copies, with the name and the config.json that format 1 gave it."""
    monkeypatch.chdir(tmp_path)
    choose = random.Random(0).choices
    texts = [choose([f"w{number}" for number in range(400)], k=15) for _ in range(60)]
    rows = [f"{' '.join(text[cut:])},{n % 2}" for n, text in enumerate(texts) for cut in range(3)]
    (tmp_path / "copies.csv").write_text("\n".join(["text,label", *rows]))
    exact = resolve("baseline", SETTINGS | {"data.group_by": "exact"})
    inputs = provenance.inputs(exact, load_data(exact.data, None, None, quiet=True))
    folder = default_folder("baseline", resolve("baseline", SETTINGS), inputs)
    run = train(folder, **{"data.group_by": "exact"})
    stored = fields.as_dict(run.config)
    del stored["data"]["group_by"]
    (folder / "config.json").write_text(json.dumps(stored, indent=2))
    return run


def test_only_a_whole_stored_section_gets_the_earlier_value():
    stored = json.loads((ROOT / "tests/formats/v1/run-numpy/config.json").read_text())
    assert resolve(stored).data.group_by == "exact"
    del stored["data"]["encoding"]
    assert resolve(stored).data.group_by == Config().data.group_by != "exact"


@pytest.mark.parametrize("named", [True, False])
def test_the_same_command_finds_the_run(old_run, named):
    for _ in range(2):
        (old_run.folder / "metrics.json").unlink()
        again = train(old_run.folder if named else None)
        assert again.folder == old_run.folder
        assert again.metrics["data"]["fingerprints"] == old_run.metrics["data"]["fingerprints"]


def test_a_continuation_keeps_the_rows(old_run):
    more = train(**{"train.continue_from": old_run.folder})
    assert more.metrics["data"]["fingerprints"] == old_run.metrics["data"]["fingerprints"]


def test_a_new_run_gets_the_new_default(old_run):
    for run in (train(seed=1), train(old_run.folder, overwrite=True)):
        assert run.config.data.group_by == "auto"
        assert run.metrics["data"]["fingerprints"] != old_run.metrics["data"]["fingerprints"]
