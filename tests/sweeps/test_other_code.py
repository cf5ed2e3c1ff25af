"""Trials that other code trained are never ranked beside today's, and never lost."""

import json
import shutil

import numpy as np
import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.runs import provenance
from imdb_jax.storage.run_folder import read_run
from imdb_jax.sweeps.ledger import Ledger
from tests.reviews import ROOT, small_config
from tests.sweeps.helpers import stamps, sweep

L2 = {"penalty.l2": [0, 0.01]}
SCALED = "def metric(config):\n    return lambda logits, labels: {}\n"


def codes(result):
    return [record["code"] for own in result.records.values() for record in own]


@pytest.mark.usefixtures("no_pages")
@pytest.mark.parametrize("change", ["source", "library"])
def test_extending_after_an_edit_or_an_upgrade_trains_all_again(tmp_path, small, change):
    first = sweep(tmp_path, small, {"penalty.l2": [0]})
    before = stamps(tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        if change == "source":
            patch.setattr(provenance, "package_digest", lambda: "edited")
        else:
            patch.setattr(np, "__version__", "99.0")
        second = sweep(tmp_path, small, L2)
    assert codes(second) == codes(second)[:1] * 4 != codes(first) * 2
    assert len(after := stamps(tmp_path)) == 6 and before.items() < after.items()
    # Undoing the change finds the first trials again.
    assert sweep(tmp_path, small, {"penalty.l2": [0]}).trials == first.trials
    assert stamps(tmp_path) == after


def test_the_winner_is_trained_again_with_its_trial(tmp_path, small, monkeypatch):
    sweep(tmp_path, small, {}, seeds=1)
    monkeypatch.setattr(provenance, "package_digest", lambda: "edited")
    sweep(tmp_path, small, {}, seeds=1)
    assert sorted(path.name for path in tmp_path.glob("best*")) == ["best", "best-1"]


@pytest.mark.usefixtures("no_pages")
def test_an_edit_to_a_factorys_file_repeats_only_the_trials_that_use_it(tmp_path, small):
    paths = [tmp_path / "a.py", tmp_path / "b.py"]
    for path in paths:
        path.write_text(SCALED.format(1))
    vary = {"train.metrics": [f"{path}:metric" for path in paths]}
    sweep(tmp_path / "s", small, vary, seeds=1)
    paths[1].write_text(SCALED.format(2))
    result = sweep(tmp_path / "s", small, vary, seeds=1)
    assert [row["val_metric"] for row in result.trials] == [1, 2]
    assert len(stamps(tmp_path / "s")) == 3


@pytest.mark.usefixtures("no_pages")
def test_a_file_that_an_option_names_is_data_unless_training_writes_it(tmp_path, small):
    (tmp_path / "own.py").write_text(
        "import pathlib\n"
        "def metric(config):\n"
        "    with pathlib.Path(dict(config.options)['log']).open('a') as log:\n"
        "        log.write('trained')\n"
        "    return lambda logits, labels: 0\n"
    )
    config = imdb_jax.load_config("baseline")
    config.options.log, config.options.teacher = str(tmp_path / "log"), str(tmp_path / "teacher")
    (tmp_path / "teacher").write_text("one")
    small |= {"train.metrics": f"{tmp_path / 'own.py'}:metric"}
    for seeds in (1, 2, 3):
        sweep(tmp_path / "s", small, {}, config, seeds=seeds)
    (tmp_path / "teacher").write_text("another")
    with pytest.raises(UserError, match=r"options\.teacher.*changed"):
        sweep(tmp_path / "s", small, {}, config)


def test_a_record_from_a_host_with_other_code_is_refused(tmp_path):
    ledger, config = Ledger(tmp_path), small_config({"backend": "numpy"})
    ledger.expect([config])
    with pytest.raises(UserError, match=r"other code \(numpy\)"):
        ledger.add(config, {"code": provenance.code(config) | {"numpy": "1.0"}})


@pytest.mark.usefixtures("no_pages")
def test_after_a_new_release_a_finished_sweep_is_ranked_as_it_is(tmp_path, small, monkeypatch):
    first = sweep(tmp_path, small, L2)
    before = stamps(tmp_path)
    monkeypatch.setattr(provenance, "package_digest", lambda: "upgraded")
    for module in ("ledger", "earlier"):
        monkeypatch.setattr(f"imdb_jax.sweeps.{module}.VERSION", "99")
    again = sweep(tmp_path, small, L2, score="accuracy")
    assert again.settings == first.rerank(score="accuracy").settings
    assert stamps(tmp_path) == before and "An earlier release trained" in str(again)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_old_folder_is_ranked_again_and_keeps_its_best_model(tmp_path, version):
    stored = ROOT / "tests" / "formats" / version
    folder = shutil.copytree(stored / "sweep", tmp_path / "s")
    expected, before = json.loads((stored / "expected.json").read_text()), stamps(folder)
    data = {"texts": expected["texts"], "labels": expected["labels"], "seeds": 1}
    then, best = json.loads((folder / "summary.json").read_text()), read_run(folder / "best")

    # As in the command that began it, the fields that have come since are at their defaults.
    began = fields.override(Config(), json.loads((folder / "sweep.json").read_text())["config"])
    result = sweep(folder, {}, L2, began, **data)
    for name in ("rank", "val_loss", "val_accuracy"):
        assert [e[name] for e in result.summary["settings"]] == [e[name] for e in then["settings"]]
    assert result.rerank(score="accuracy", at="last").summary["measure"] == "accuracy"
    assert stamps(folder) == before and read_run(folder / "best") == best
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "An earlier release trained" in page and "are not today" not in page


@pytest.mark.usefixtures("no_pages")
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_old_folder_takes_no_other_data_for_its_own(tmp_path, version):
    stored = ROOT / "tests" / "formats" / version
    folder = shutil.copytree(stored / "sweep", tmp_path / "s")
    expected, before = json.loads((stored / "expected.json").read_text()), stamps(folder)
    data = {"texts": expected["texts"], "labels": expected["labels"]}
    other = data | {"texts": [f"{text} more" for text in data["texts"]]}
    assert "are not today's" in str(sweep(folder, {}, L2, folder, seeds=1, **other))
    with pytest.raises(UserError, match=r"rows.*changed"):
        sweep(folder, {}, L2, folder, seeds=2, **other)

    extended = sweep(folder, {}, L2, folder, seeds=2, **data)
    assert all(provenance.SOURCE in code for code in codes(extended))
    assert len(stamps(folder)) == 6 and before.items() < stamps(folder).items()
