import shutil

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

import imdb_jax
from imdb_jax import UserError
from imdb_jax.data.dataset import load_dataset
from tests.reviews import ROOT, small_config, train_cohort

PLUGINS = ROOT / "tests" / "training" / "plugins.py"


def test_own_versions_of_the_built_ins_give_the_same_trial():
    shared = {"penalty.l2": 0.01, "optimizer.weight_decay": 0.1, "train.plateau": 1}
    own = {
        "optimizer.name": f"{PLUGINS}:own_rmsprop",
        "train.loss": f"{PLUGINS}:own_cross_entropy",
        "penalty.factory": "tests.training.plugins:own_l2",
    }
    (_, [built_in]), (_, [custom]) = (train_cohort([small_config(shared | c)]) for c in ({}, own))
    for row, twin in zip(built_in.history, custom.history, strict=True):
        assert twin["val_objective"] == pytest.approx(row["val_loss"], abs=1e-5)
        assert twin["penalty"] == pytest.approx(row["penalty"], abs=1e-5)


def test_a_schedule_sets_the_rate():
    _, [trial] = train_cohort([small_config({"optimizer.schedule": f"{PLUGINS}:halving"})])
    assert [row["learning_rate"] for row in trial.history] == [0.01, 0.005, 0.0025]


def test_a_metric_is_built_once_for_a_trial():
    _, [trial] = train_cohort([small_config({"train.metrics": (f"{PLUGINS}:calls",)})])
    assert [row["val_calls"] for row in trial.history] == [0, 1, 2]


def test_a_module_of_stock_layers_trains_resumes_and_reloads(tmp_path, small):
    shutil.copy(PLUGINS, tmp_path / "mine.py")
    small |= {"backend": "jax", "model.factory": f"{tmp_path}/mine.py:Stock", "model.dropout": 0.3}

    def train(name, changes):
        return imdb_jax.train("baseline", tmp_path / name, overrides=small | changes, quiet=True)

    run = train("run", {"train.checkpoint_seconds": 0})
    with pytest.raises(UserError, match="trust"):
        imdb_jax.load_model(run)
    model, held_out = (
        imdb_jax.load_model(run, trust_code=True),
        load_dataset(run.config.data).validation,
    )
    loss = model.task.loss(model.logits(held_out.texts), held_out.labels)
    assert loss == pytest.approx(run.metrics["validation"]["loss"], abs=1e-5)
    assert run.metrics["validation"]["accuracy"] > 0.65
    assert np.any(model.weights["norm.mean"] != 0)

    rest, whole = (
        train("rest", {"train.continue_from": run.folder}),
        train("whole", {"train.epochs": 6}),
    )
    assert rest.history[-1]["val_loss"] == whole.history[-1]["val_loss"]

    (tmp_path / "mine.py").write_text(PLUGINS.read_text().replace("8", "9"))
    with pytest.raises(UserError, match=r"mine\.py:Stock: changed"):
        train("run", {})
    (tmp_path / "mine.py").unlink()
    reloaded = imdb_jax.load_model(run, trust_code=True)
    np.testing.assert_array_equal(reloaded.logits(held_out.texts), model.logits(held_out.texts))


def test_an_edited_factory_takes_effect_in_the_same_process(tmp_path):
    penalties = []
    for constant in (1.0, 2.0):
        (tmp_path / "own.py").write_text(f"def own(config): return lambda params: {constant}")
        _, [trial] = train_cohort([small_config({"penalty.factory": f"{tmp_path}/own.py:own"})])
        penalties.append(trial.history[0]["penalty"])
    assert penalties == [1, 2]


@pytest.mark.parametrize("name", ["layer_norm", "one_cycle"])
def test_the_shipped_examples_learn(tmp_path, small, name):
    run = imdb_jax.train(name, tmp_path, overrides=small | {"backend": "jax"}, quiet=True)
    assert run.metrics["validation"]["accuracy"] > 0.65
    assert ("val_brier" in run.history[0]) == (name == "one_cycle")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.factory": f"{PLUGINS}:two_logits"}, "one logit per row"),
        ({"model.factory": f"{PLUGINS}:two_logits", "model.dropout": 0.5}, "has no dropout"),
        ({"train.loss": f"{PLUGINS}:mean_loss"}, "one loss per row"),
        ({"optimizer.name": f"{PLUGINS}:margin"}, "must return an Optax"),
        ({"optimizer.name": f"{PLUGINS}:own_rmsprp"}, "Did you mean own_rmsprop"),
        ({"optimizer.name": f"{PLUGINS}:frozen_rate"}, "ignores config.optimizer.learning_rate"),
        ({"optimizer.name": "absent.py:rule"}, "Cannot read"),
        ({"optimizer.name": "no.such.module:rule"}, "Cannot import"),
    ],
)
def test_faulty_factories_are_named(changes, message):
    with pytest.raises(UserError, match=message):
        train_cohort([small_config(changes)])


@pytest.mark.parametrize("field", ["model.prior_bias", "train.calibrate"])
def test_a_module_for_two_classes_is_refused_at_once_on_three(field):
    def factory(config, features, rngs):
        return imdb_jax.MLP(features, (), 1, rngs=rngs)

    texts, changes = [f"text {n}" for n in range(30)], {"model.factory": factory, field: True}
    with pytest.raises(UserError, match="a width of 3"):
        imdb_jax.fit(overrides=changes, texts=texts, labels=[0, 1, 2] * 10)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["layer_norm", "one_cycle"])
def test_the_shipped_examples_take_three_classes(name):
    texts = [f"{word} film {n}" for n in range(40) for word in ("poor", "fair", "fine")]
    rows = {"texts": texts, "labels": [0, 1, 2] * 40}
    changes = {"train.epochs": 4, "train.batch_size": 8, "optimizer.learning_rate": 0.01}
    fitted = imdb_jax.fit(name, overrides=changes, **rows)
    assert fitted.validation["accuracy"] == 1
    if name == "one_cycle":
        labels = imdb_jax.load_arrays(name, **rows).validation.labels
        brier = brier_score_loss(labels, fitted.model.task.probabilities(fitted.validation_logits))
        assert fitted.history[fitted.best_epoch - 1]["val_brier"] == pytest.approx(brier, rel=1e-3)
