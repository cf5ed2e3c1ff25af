import json
import shutil

import numpy as np
import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.config import fields
from imdb_jax.report.sweep_page import write_sweep_page
from imdb_jax.storage import files
from imdb_jax.sweeps import grid
from imdb_jax.sweeps.ranking import Ranking
from tests.reviews import ROOT, SMALL, reviews, small_config, write_reviews
from tests.sweeps.helpers import results, stamps, sweep

pytestmark = pytest.mark.usefixtures("no_pages")
NUMPY = SMALL | {"backend": "numpy"}

METRICS = """
import numpy as np
SCALE = 1
def scaled(values):
    return SCALE * values
def first(config):
    return lambda logits, labels: scaled(np.mean(logits))
def second(config):
    return lambda logits, labels: np.max(logits)
"""


def test_with_nothing_varied_it_is_a_cross_validation(tmp_path, small):
    result = sweep(tmp_path, small | {"train.epochs": 1}, {}, seeds=7)
    assert [(row["seed"], row["data.fold"]) for row in result.trials] == [(n, n) for n in range(7)]
    assert [row["data.fold"] for row in results(tmp_path)] == list("0123456")
    (row,) = result.settings
    assert row["score"] == pytest.approx(np.mean([trial["val_loss"] for trial in result.trials]))
    assert row["score_low"] < row["score"] < row["score_high"]
    assert f"of baseline is {row['score']:.4f} ±" in str(result)


def test_a_validation_file_stays_and_its_rows_count_as_noise(tmp_path, small):
    # A linear model's seeds all give nearly the same loss.
    small |= {"data.validation": write_reviews(tmp_path / "v.csv", rows=60, seed=3)}
    small |= {"model.hidden": (), "train.epochs": 20, "optimizer.learning_rate": 0.05}
    result = sweep(tmp_path / "s", small, {}, seeds=5)
    assert {row["data.fold"] for row in result.trials} == {0}
    config = imdb_jax.load_config("baseline", small)
    fitted, rows = imdb_jax.fit(config), imdb_jax.load_arrays(config).validation
    losses = fitted.model.task.cross_entropies(fitted.validation_logits, rows.labels)
    (row,) = result.settings
    assert row["score_high"] - row["score"] == pytest.approx(2 * losses.std() / 60**0.5, rel=0.4)


def test_whole_configs_each_with_their_own_values(tmp_path, small):
    (tmp_path / "mine.py").write_text(
        "from imdb_jax import load_config\n"
        "def get_config():\n"
        "    config = load_config('baseline')\n"
        "    config.options.strength = 0.0\n"
        "    config.penalty.l2 = config.options.get_ref('strength') * 2\n"
        "    return config\n"
    )
    grids = [{"config": ["baseline", "dropout"]}]
    grids += [{"config": [tmp_path / "mine.py"], "options.strength": [0.5]}]
    result = sweep(tmp_path / "s", small, grids, seeds=5, against="baseline")
    control, _, mine = result.settings
    assert [row["setting"] for row in result.settings] == [
        "baseline",
        "dropout",
        "mine strength=0.5",
    ]
    assert control["difference"] == 0
    assert mine["difference"] == pytest.approx(mine["score"] - control["score"])
    assert mine["difference_low"] > 0 and "Worse than baseline: " in str(result)
    assert [row["config"] for row in results(tmp_path / "s")][::5] == [
        "baseline",
        "dropout",
        "mine",
    ]
    assert list(result.records)[-1].config.penalty.l2 == 1
    assert len(result.histories) == 3 * 5 * 3


def test_another_score_epoch_or_control_trains_nothing(tmp_path, small):
    small |= {"train.epochs": 12, "optimizer.learning_rate": 0.05}
    vary = {"penalty.l2": [0, 0.01, 1]}
    first = sweep(tmp_path, small, vary)
    before = stamps(tmp_path)
    second = sweep(tmp_path, small, vary, score="accuracy", at="last", against="l2=0.01")
    assert stamps(tmp_path) == before
    assert second.settings == first.rerank(score="accuracy", at="last", against="0.01").settings
    last = [row["val_accuracy"] for row in first.histories if row["epoch"] == 12]
    means = np.reshape(last, (3, 2)).mean(axis=1)
    assert [row["difference"] for row in second.settings] == pytest.approx(means - means[1])
    assert second.settings[int(means.argmax())]["rank"] == 1
    assert len(first.rerank(lambda row: row["penalty.l2"] < 1).settings) == 2


def test_calibration_in_a_sweep_keeps_the_class_weights(tmp_path):
    texts, labels = reviews(600, positive=0.25)
    shared = NUMPY | {"train.epochs": 2, "train.calibrate": True}
    vary = {"train.class_weight": ["none", "balanced"]}
    plain, balanced = sweep(tmp_path, shared, vary, texts=texts, labels=labels).settings
    assert balanced["rank"] < plain["rank"]
    assert balanced["val_f1"] > plain["val_f1"] + 0.05


def test_a_class_weighted_sweep_does_not_crown_a_model_that_finds_nothing(tmp_path):
    texts, labels = reviews(600, positive=0.04)
    data = {"texts": texts, "labels": labels}
    shared = NUMPY | {"train.epochs": 2, "optimizer.learning_rate": 0.02}
    rows = sweep(tmp_path, shared, {"train.class_weight": ["none", "balanced"]}, **data).settings
    assert rows[0]["val_loss"] < rows[1]["val_loss"] and rows[0]["val_f1"] == 0
    assert rows[1]["rank"] == 1 and rows[1]["val_f1"] > 0


@pytest.mark.parametrize(
    ("changes", "measure"),
    [
        ([{}, {"penalty.l2": 1}], "loss"),
        ([{"train.class_weight": "balanced"}] * 2, "balanced_loss"),
        ([{"train.loss": "squared_error"}] * 2, "objective"),
        ([{"train.loss": "squared_error"}, {}], "loss"),
    ],
)
def test_settings_are_ranked_on_one_scale(changes, measure):
    assert Ranking().measure(list(map(small_config, changes))) == measure


def test_test_scores_are_those_of_single_runs_and_change_no_rank(tmp_path, small):
    small |= {"data.test": write_reviews(tmp_path / "test.csv", seed=4), "train.plateau": 1}
    small |= {"train.calibrate": True}
    small |= {"train.epochs": 10, "optimizer.learning_rate": 0.05, "optimizer.schedule": "linear"}
    vary = {"model.dropout": [0, 0.5]}
    plain, tested = (
        sweep(tmp_path / "s", small, vary),
        sweep(tmp_path / "s", small, vary, test=True),
    )
    assert [row["score"] for row in tested.settings] == [row["score"] for row in plain.settings]
    assert "test_score" not in plain.settings[0] and "test loss" in str(tested)
    row = tested.trials[1]
    assert row["best_epoch"] < row["epochs"]
    alone = imdb_jax.fit("baseline", overrides=small | {"seed": 1, "data.fold": 1})
    test = imdb_jax.load_arrays("baseline", overrides=small).test
    assert row["test_loss"] == pytest.approx(
        alone.model.task.loss(alone.model.logits(test.texts), test.labels), abs=1e-5
    )
    before = stamps(tmp_path / "s")
    sweep(tmp_path / "s", small, vary, test=True)
    assert stamps(tmp_path / "s") == before


def test_many_classes_and_label_noise(tmp_path):
    labels = [f"c{n % 6}" for n in range(240)]
    data = {"texts": [f"{label} row{n}" for n, label in enumerate(labels)], "labels": labels}
    shared = NUMPY | {"train.epochs": 12, "optimizer.learning_rate": 0.03}
    result = sweep(tmp_path, shared, {"data.label_noise": [0, 0.9]}, seeds=5, score="f1", **data)
    clean, noisy = result.settings
    assert clean["score"] == 1 and noisy["score"] < 0.5 and not noisy["tied_with_best"]
    assert "different validation rows" not in str(result)


def test_an_edit_to_a_factory_file_repeats_only_the_trials_that_it_can_affect(tmp_path, small):
    path, folder = tmp_path / "own.py", tmp_path / "s"
    vary = {"train.metrics": [f"{path}:first", f"{path}:second"]}

    def repeated(source):
        before = stamps(folder) if folder.exists() else {}
        path.write_text(source)
        labels = [row["setting"] for row in sweep(folder, small, vary, seeds=1).settings]
        assert labels == ["metrics=(own.py:first)", "metrics=(own.py:second)"]
        return len(stamps(folder).items() - before.items())

    assert repeated(METRICS) == 2
    more = f"# A comment.\n{METRICS}\ndef third(config):\n    pass\n"
    assert repeated(more) == 0
    assert repeated(more.replace("SCALE = 1", "SCALE = 2")) == 1
    assert repeated(more.replace("SCALE * values", "SCALE + values")) == 1


def test_labels_hold_no_more_of_a_path_than_tells_it_apart(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        shutil.copy(ROOT / "configs" / "baseline.py", tmp_path / folder / "mine.py")
    sources = [tmp_path / name for name in ("a/x.csv", "b/x.csv", "y.csv")]
    configs = [tmp_path / "a/mine.py", tmp_path / "b/mine.py"]
    space = grid.Space("baseline", [{"data.source": sources}, {"config": configs}])
    labels = [setting.label.replace("\\", "/") for setting in space.settings(1)]
    assert labels == [
        *("baseline source=a/x.csv", "baseline source=b/x.csv", "baseline source=y.csv"),
        *("a/mine.py", "b/mine.py"),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "dropout=0.5"}, "fits several"),
        ({"against": "dropout=0.7"}, "not a setting"),
        ({"score": "auc"}, "one of loss, accuracy, f1"),
        ({"test": True}, "needs a test split"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_training(tmp_path, small, options, message):
    with pytest.raises(UserError, match=message):
        sweep(tmp_path / "s", small, **options)
    assert not (tmp_path / "s").exists()


def test_a_locked_results_file_stops_no_sweep(tmp_path, small, monkeypatch, capsys):
    replace = files._replace

    def as_if_open_in_excel(scratch, path):
        if path.name == "results.csv":
            raise PermissionError(13, "Permission denied")
        replace(scratch, path)

    monkeypatch.setattr(files, "_replace", as_if_open_in_excel)
    assert len(sweep(tmp_path, small, quiet=False).trials) == 8
    assert capsys.readouterr().err.count("Cannot write") == 1


def test_a_notebook_shows_an_escaped_table(tmp_path, small):
    vary = {"config": {"<b>": imdb_jax.load_config("baseline"), "other": "dropout"}}
    table = sweep(tmp_path, small, vary)._repr_html_()
    assert table.count("<tr>") == 3 and "&lt;b&gt;" in table and "<b>" not in table


def test_a_sweep_of_format_1_keeps_its_rows_and_says_so(tmp_path):
    stored = ROOT / "tests" / "formats" / "v1"
    folder = shutil.copytree(stored / "sweep", tmp_path / "s")
    expected, before = json.loads((stored / "expected.json").read_text()), stamps(folder)
    data = {name: expected[name] for name in ("texts", "labels")}
    base = fields.from_dict(json.loads((folder / "sweep.json").read_text())["config"])
    result = sweep(folder, {}, {"penalty.l2": [0, 0.01]}, base, **data)
    assert before.items() < stamps(folder).items()
    assert [(row["seed"], row["data.fold"]) for row in result.trials] == [(0, 0), (1, 0)] * 2
    data["texts"] = [f"{text} more" for text in data["texts"]]
    other = shutil.copytree(stored / "sweep", tmp_path / "other")
    with pytest.raises(UserError, match=r"rows .*changed"):
        sweep(other, {}, {"penalty.l2": [0, 0.01]}, base, **data)
    assert "only the noise of seeds" in write_sweep_page(folder).read_text(encoding="utf-8")
