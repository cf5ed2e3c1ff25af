"""Every way of doing the arithmetic gives the same trial."""

import dataclasses
import re

import jax
import numpy as np
import pytest

from imdb_jax.features.sparse_rows import SparseRows, starts_of
from imdb_jax.models import compilation, padding
from imdb_jax.models.device_rows import Layout, in_batches
from imdb_jax.models.padding import round_up
from imdb_jax.randomness import plan_epoch
from imdb_jax.training import devices, jax_engine
from imdb_jax.training.jax_engine import cohort_epoch
from imdb_jax.training.loop import make_engine
from tests.reviews import problem_for, small_config, timeless, train_cohort

DROPOUT = {"model.dropout": (0.2, 0.5), "model.input_dropout": 0.3}
SPARSE = {"optimizer.name": "sgd", "optimizer.sparse": True, "optimizer.learning_rate": 0.3}
SHRINKING = {"penalty.l1": 1e-3, "penalty.l2": 1e-2, "optimizer.weight_decay": 0.02}


def assert_same_history(one, other, tolerance=1e-4):
    assert len(one.history) == len(other.history)
    for row, twin in zip(timeless(one.history), timeless(other.history), strict=True):
        assert row == pytest.approx(twin, abs=tolerance)


@pytest.fixture(params=["gather", "matmul"])
def xla_path(request, monkeypatch):
    """Call it to send later engines down the accelerator's path."""

    def force():
        monkeypatch.setenv("IMDB_JAX_XLA", "1")
        monkeypatch.setattr(devices.Placement, "method", lambda *_: request.param)

    return force


@pytest.mark.parametrize(
    "changes",
    [
        DROPOUT | SHRINKING,
        SPARSE | SHRINKING | DROPOUT | {"optimizer.schedule": "linear"},
        {"model.hidden": (), "penalty.l2": 0.01, "train.class_weight": "balanced"},
    ],
    ids=["dense", "sparse", "linear"],
)
def test_numpy_and_jax_agree(changes):
    (ours, [trial]), (twin, [twin_trial]) = (
        train_cohort([small_config(changes | {"backend": name})]) for name in ("jax", "numpy")
    )
    assert_same_history(trial, twin_trial)
    for name, array in ours.weights().items():
        np.testing.assert_allclose(array, twin.weights()[name], atol=1e-4)


def test_a_sparse_update_is_plain_sgd():
    def trial(changes):
        return train_cohort([small_config(SPARSE | {"backend": "numpy"} | changes)])[1][0]

    assert_same_history(trial({}), trial({"optimizer.sparse": False}), 1e-5)
    # With penalties it shrinks once per epoch, which is close while rate x penalty is small.
    sparse, dense = (trial({"penalty.l2": 0.01, "optimizer.sparse": s}) for s in (True, False))
    assert sparse.history[-1]["penalty"] == pytest.approx(dense.history[-1]["penalty"], rel=0.01)


@pytest.mark.parametrize("shared", [{}, SPARSE], ids=["dense", "sparse"])
def test_a_stacked_trial_is_the_same_as_alone(xla_path, shared):
    variants = [
        {"model.dropout": 0.5, "train.epochs": 2},
        {"optimizer.learning_rate": 1e30},
        {"penalty.l2": 0.01, "optimizer.schedule": "linear"},
    ]
    configs = [small_config(shared | {"model.input_dropout": 0.1} | v) for v in variants]
    alone = [train_cohort([config])[1][0] for config in configs]
    xla_path()
    _, stacked = train_cohort(configs)
    assert [trial.diverged for trial in stacked] == [False, True, False]
    for index in (0, 2):
        assert_same_history(alone[index], stacked[index])


def passes_over_the_kernel(config):
    """The operations in a compiled step that give an array of the first kernel's size."""
    problem = problem_for(config)
    engine, plan = make_engine([config], problem), plan_epoch(0, 0, len(problem.train.rows), 64)
    epoch = jax.jit(cohort_epoch, static_argnums=0, donate_argnums=1)
    compiled = epoch.lower(
        engine.trainer, *engine.arguments(plan, np.ones((1, 5), np.float32))
    ).compile()
    (step,) = (body for body in compiled.as_text().split("\n\n") if "imdb_jax_scatter" in body)
    width = round_up(problem.train.rows.width)
    makers = re.findall(rf"= \(?f32\[(?:{width},23|{width * 23})\].*? ([\w-]+)\(", step)
    return [maker for maker in makers if maker not in ("get-tuple-element", "bitcast")]


@pytest.mark.cpu
def test_a_sparse_step_makes_no_pass_over_the_kernel():
    config = small_config(SPARSE | SHRINKING | {"model.hidden": (23,)})
    assert passes_over_the_kernel(config) == ["custom-call"]


@pytest.mark.cpu
def test_a_dense_step_makes_one_pass_over_the_kernel():
    config = small_config(SHRINKING | {"model.hidden": (23,), "optimizer.name": "adam"})
    assert passes_over_the_kernel(config) == ["custom-call"] * 2  # the gradient, and the update


@pytest.mark.cpu
@pytest.mark.slow
def test_a_gradients_norm_costs_no_copy_of_the_kernel():
    config = small_config({"model.hidden": (23,), "train.layer_stats": True})
    assert "copy" not in passes_over_the_kernel(config)


def test_traced_fields_compile_nothing():
    train_cohort([small_config()])
    before = compilation._find.cache_info().misses
    changes = SHRINKING | {"model.dropout": 0.3, "optimizer.learning_rate": 0.5, "seed": 7}
    events = []
    jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: events.append(name))
    train_cohort([small_config(changes)])
    jax.monitoring.clear_event_listeners()
    assert compilation._find.cache_info().misses == before
    assert not [name for name in events if "backend_compile" in name]


def test_one_enormous_text_does_not_pad_every_batch(xla_path):
    xla_path()
    lengths = np.append(np.full(2000, 5), 20_000)
    columns = np.concatenate([np.arange(n) for n in lengths]).astype(np.int32)
    rows = SparseRows(starts_of(lengths), columns, np.ones(len(columns), np.float32), 20_000)
    batches = in_batches(
        rows, Layout(64, rows.width, devices.local_placement().method(rows.width, 64), 1)
    )
    assert max(batches.capacity, batches.longest * 64) < 1000
    last = dataclasses.replace(batches, rows=batches.rows[-1])
    np.testing.assert_array_equal((last @ np.ones((20_000, 1), "f4"))[:17, 0], lengths[-17:])


def test_folds_share_their_compiled_epoch(monkeypatch):
    monkeypatch.setattr(padding, "_rooms", [])  # as in a new process
    train_cohort([small_config({"features.ngrams": 2})])
    before = compilation._find.cache_info().misses
    folds = [small_config({"features.ngrams": 2, "data.fold": fold}) for fold in range(1, 5)]
    assert len({problem_for(config).train.rows.width for config in folds}) > 1
    for config in folds:
        train_cohort([config])
    assert compilation._find.cache_info().misses - before <= 2


def test_stopped_trials_leave_the_stack(xla_path, monkeypatch):
    configs = [small_config({"train.epochs": n, "penalty.l2": n / 1e3}) for n in (1, 3, 1, 2)]
    alone = [train_cohort([config])[1][0] for config in configs]
    xla_path()
    monkeypatch.setattr(jax_engine, "COMPILE_SECONDS", 0)
    engine, stacked = train_cohort(configs)
    assert len(engine.arguments(plan_epoch(0, 0, 9, 3), np.ones((4, 3)))[2]) == 1
    for one, other in zip(alone, stacked, strict=True):
        assert_same_history(one, other)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_epoch_lowers_for_accelerators(xla_path, platform):
    xla_path()
    configs = [small_config(DROPOUT | {"penalty.l2": l2}) for l2 in (0, 0.1)]
    problem = problem_for(configs[0])
    engine, plan = make_engine(configs, problem), plan_epoch(0, 0, len(problem.train.rows), 64)
    leaves, structure = jax.tree.flatten(engine.arguments(plan, np.ones((2, 5), np.float32)))
    epoch = jax.jit(
        lambda *x: jax.tree.leaves(cohort_epoch(engine.trainer, *structure.unflatten(x)))
    )
    shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
    module = jax.export.export(epoch, platforms=[platform])(*shapes).mlir_module()
    assert "stablehlo.while" in module
    assert set(re.findall(r"custom_call @(\w+)", module)) <= {"Sharding"}
