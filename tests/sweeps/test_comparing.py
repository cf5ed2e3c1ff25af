import shutil

import numpy as np
import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.storage import files
from imdb_jax.sweeps import grid
from imdb_jax.sweeps.ranking import Ranking
from tests.reviews import ROOT, SMALL, reviews, small_config, write_reviews
from tests.sweeps.helpers import results, stamps, sweep

pytestmark = pytest.mark.usefixtures("no_pages")
NUMPY = SMALL | {"backend": "numpy"}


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
    losses = fitted.model.task.row_losses(fitted.validation_logits, rows.labels)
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


def test_the_tested_model_is_the_ranked_one_however_large_the_test_split(tmp_path, small):
    # The training rows are under the limit for subwords, and with the test rows would be over it.
    small |= {"data.test": write_reviews(tmp_path / "test.csv", rows=1000, seed=4)}
    small |= {"features.subwords_below": 6000, "train.refit": False}
    (row,) = sweep(tmp_path / "s", small, {}, "custom", seeds=1, test=True).trials
    model = imdb_jax.fit("custom", overrides=small).model
    assert model.featurizer.vocabulary.subwords
    test = imdb_jax.load_arrays("custom", overrides=small).test
    expected = model.task.loss(model.logits(test.texts), test.labels)
    assert row["test_loss"] == pytest.approx(expected, abs=1e-5)


def test_every_fold_scores_the_f1_of_one_class(tmp_path):
    # Seven in ten is where the negative class comes to count as rare, and folds lie on both sides.
    texts, labels = reviews(301, positive=0.7)
    result = sweep(tmp_path, NUMPY, {}, seeds=5, score="f1", at="last", texts=texts, labels=labels)
    for row in result.trials:
        changes = NUMPY | {"seed": row["seed"], "data.fold": row["data.fold"]}
        fitted = imdb_jax.fit("baseline", overrides=changes, texts=texts, labels=labels)
        assert fitted.best_epoch == row["epochs"]
        assert row["score"] == pytest.approx(fitted.validation["classes"][0]["f1"])
    assert "Each F1 is that of the class 0." in str(result)


@pytest.mark.parametrize("against", [None, "l2=0"])
def test_keeping_only_the_winners_shrinks_no_interval(tmp_path, small, against):
    vary = {"penalty.l2": [0, 0.001, 0.1, 0.3, 1, 3]}
    whole = sweep(tmp_path, small, vary, seeds=3, against=against)
    winners = whole.rerank(lambda row: row["rank"] <= 3).rerank(lambda row: row["rank"] <= 2)
    assert winners.settings == [row for row in whole.settings if row["rank"] <= 2]
    assert winners.summary["effects"][0]["levels"] == whole.summary["effects"][0]["levels"][:2]


def test_calibration_has_an_effect_although_the_curves_are_the_same(tmp_path, small):
    result = sweep(tmp_path, small, {"train.calibrate": [False, True]})
    plain, calibrated = result.summary["settings"]
    assert plain["curves"] == calibrated["curves"] and plain["score"] != calibrated["score"]
    assert "no effect" not in str(result)


def test_configs_with_different_grids_get_no_factor_table(tmp_path, small):
    # At the one rate that they share, `baseline` is the better. At its own best, `dropout` is.
    rate = "optimizer.learning_rate"
    del small[rate]
    grids = [{"config": ["baseline"], rate: [0.002]}, {"config": ["dropout"], rate: [0.002, 0.03]}]
    result = sweep(tmp_path, small, grids)
    assert [row["rank"] for row in result.settings] == [2, 3, 1]
    assert result.summary["effects"] == []
    crossed = result.rerank(lambda row: row[rate] == 0.002)
    assert [effect["field"] for effect in crossed.summary["effects"]] == ["config"]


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
