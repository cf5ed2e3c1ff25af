"""A researcher's own step and module, and the checks around them."""

import dataclasses
import os

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import imdb_jax
from imdb_jax import Step, UserError
from imdb_jax.baseline import network
from imdb_jax.models import compilation, mlp
from tests.reviews import SMALL, problem_for, reviews, small_config, timeless, train_cohort
from tests.training.test_engines import SPARSE, assert_same_history

TEXTS, LABELS = reviews()
ROWS = {"texts": TEXTS, "labels": LABELS}


def fit(changes=None):
    return imdb_jax.fit("baseline", overrides=SMALL | (changes or {}), **ROWS)


def test_fit_gives_what_train_does_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path / "cache"))
    changes = {"backend": "numpy", "train.refit": True}
    fitted = fit(changes)
    imdb_jax.load_arrays("baseline", **ROWS)
    assert not os.listdir()  # noqa: PTH208
    run = imdb_jax.train("baseline", overrides=SMALL | changes, quiet=True, **ROWS)
    assert timeless(fitted.history) == timeless(run.history)
    assert fitted.validation == run.metrics["validation"]
    np.testing.assert_array_equal(
        fitted.model.logits(TEXTS), imdb_jax.load_model(run).logits(TEXTS)
    )


def test_the_mlp_takes_dense_scipy_and_sparse_rows_alike():
    train = imdb_jax.load_arrays("baseline", **ROWS).train
    assert [LABELS[TEXTS.index(text)] for text in train.texts] == train.labels.tolist()
    model = imdb_jax.MLP(train.features.shape[1], (5,), 3, rngs=nnx.Rngs(1))
    dense, batch = model(train.features.toarray()), imdb_jax.SparseBatch.from_scipy(train.features)
    np.testing.assert_allclose(model(train.features), dense, atol=1e-5)
    np.testing.assert_allclose(model(batch[10:][np.array([3, 0])]), dense[[13, 10], :], atol=1e-5)
    with pytest.raises(ValueError, match="features"):
        model(train.features[:, :9])


def test_a_step_sees_the_module_keeps_state_and_adds_columns():
    def counting(config):
        def step(state, batch, key):
            first = state.module(state.params).hidden[0](batch.features)
            state, metrics = imdb_jax.train_step(state, batch, key)
            own = {"width": first.shape[1], "count": state.extra, "draw": jax.random.uniform(key)}
            return state.replace(extra=state.extra + 1), metrics | own

        return Step(step, init=lambda _: jnp.int32(0))

    own, plain = fit({"train.step": counting}), fit()
    assert [(row["width"], row["count"]) for row in own.history] == [(16, 2), (16, 7), (16, 12)]
    assert len({row["draw"] for row in own.history}) == 3
    assert own.validation["loss"] == pytest.approx(plain.validation["loss"], abs=1e-6)


def with_metrics(**own):
    def step(state, batch, key):
        state, metrics = imdb_jax.train_step(state, batch, key)
        return state, metrics | own

    return lambda config: step


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train.step": imdb_jax.train_step}, r"takes a function of \(config\)"),
        ({"train.step": lambda config: None}, "must return a function"),
        ({"train.step": lambda config: lambda state, batch, key: state}, r"\(state, metrics\)"),
        ({"train.step": with_metrics(rows=np.ones(3))}, "otherwise scalars"),
        ({"train.step": with_metrics(val_loss=0.0)}, "already has a val_loss"),
        ({"train.step": with_metrics()} | SPARSE, "optimizer.sparse=false"),
    ],
)
def test_a_faulty_step_is_named(changes, message):
    with pytest.raises(UserError, match=message):
        fit(changes)


class Scaled(nnx.Module):
    """Learns a scale for each feature, on sparse or on dense rows."""

    sparse = True

    def __init__(self, config, features, rngs):
        self.scales = nnx.Param(jnp.full(features, 3.0))
        self.output = imdb_jax.SparseLinear(features, 1, rngs=rngs)

    def __call__(self, x):
        if not self.sparse:
            return self.output(x.dense() * self.scales[...][None])
        return self.output(dataclasses.replace(x, values=self.scales[...][x.columns]))


class DenselyScaled(Scaled):
    sparse = False


class Tied(Scaled):
    def __call__(self, x):
        return self.output(x) + self.output.kernel[...].sum()


def test_a_module_that_rescales_its_batch_gets_right_gradients():
    (sparse, [one]), (dense, [other]) = (
        train_cohort([small_config({"model.factory": module})])
        for module in (Scaled, DenselyScaled)
    )
    assert_same_history(one, other)
    assert np.ptp(sparse.weights()["scales"]) > 0.05
    np.testing.assert_allclose(sparse.weights()["scales"], dense.weights()["scales"], atol=1e-4)


@pytest.mark.parametrize(("module", "message"), [(Scaled, "batch is changed"), (Tied, "outside")])
def test_the_sparse_update_refuses_what_it_would_get_wrong(module, message):
    with pytest.raises(UserError, match=message):
        train_cohort([small_config(SPARSE | {"model.factory": module})])


def test_an_edited_mlp_is_not_scored_as_the_old_one(tmp_path, monkeypatch, request):
    def train(name):
        imdb_jax.train("baseline", tmp_path / name, overrides=SMALL, **ROWS)

    train("before")
    monkeypatch.setattr(mlp.jax.nn, "relu", jax.nn.gelu)
    compilation._find.cache_clear()
    request.addfinalizer(compilation._find.cache_clear)
    for name in ("before", "after"):
        with pytest.raises(UserError, match="must be the same network"):
            train(name)
    assert not (tmp_path / "after" / "metrics.json").exists()
    assert (tmp_path / "before" / "metrics.json").exists()


def test_training_stays_in_float32_under_x64():
    plain = fit({"optimizer.name": "adam"})
    with jax.enable_x64(True):
        assert timeless(fit({"optimizer.name": "adam"}).history) == timeless(plain.history)


@pytest.mark.parametrize("changes", [{"penalty.l2": 0.01}, SPARSE], ids=["dense", "sparse"])
def test_instruments_agree_with_their_definitions_on_both_backends(changes):
    changes = changes | {
        "train.layer_stats": True,
        "data.label_noise": 0.2,
        "model.hidden": (64, 32),
    }
    changes |= {"train.batch_size": 1000, "train.epochs": 1, "optimizer.learning_rate": 0.3}
    configs = [small_config(changes | {"backend": name}) for name in ("jax", "numpy")]
    (engine, [trial]), (_, [twin]) = (train_cohort([config]) for config in configs)
    assert_same_history(trial, twin, 2e-3)

    data, weights, row = problem_for(configs[0]), engine.weights(), trial.history[0]
    outputs, _ = network.forward(weights, data.train.rows.dense()[data.flipped])
    assert row["memorized"] == np.mean((outputs[:, 0] > 0) == data.train.labels[data.flipped])
    assert row["weight_norm/output"] == pytest.approx(np.linalg.norm(weights["output.kernel"]))
    hidden = network.forward(weights, data.scored_rows.dense())[1][2]
    assert row["dead_units/hidden.1"] == np.mean(hidden.max(axis=0) == 0)

    def loss(model):
        logits = model(data.train.features.toarray())[:, 0]
        mean = optax.sigmoid_binary_cross_entropy(logits, data.train.labels).mean()
        return mean + configs[0].penalty.l2 * (model.hidden[0].kernel[...] ** 2).sum()

    start = imdb_jax.MLP(data.train.rows.width, (64, 32), 1, rngs=nnx.Rngs(0), seed=0)
    gradient = nnx.grad(loss)(start)["hidden"][0]["kernel"][...]
    assert row["gradient_norm/hidden.0"] == pytest.approx(np.linalg.norm(gradient), rel=1e-4)


def test_a_run_that_asks_for_no_instrument_records_none():
    assert len(fit({"backend": "numpy"}).history[0]) == 8
