"""The shipped regularizers, each against Optax or a dense reference."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import imdb_jax
from imdb_jax.baseline.network import initial_weights
from imdb_jax.config.loading import resolve
from imdb_jax.models import compilation
from imdb_jax.randomness import plan_epoch
from imdb_jax.training.jax_engine import cohort_epoch
from imdb_jax.training.loop import make_engine
from tests.reviews import problem_for, timeless, train_cohort
from tests.runs.test_faults import crash_after, outcome
from tests.training.test_engines import SPARSE, assert_same_history, xla_path  # noqa: F401

STRENGTHS = {
    "sam": ("radius", 0.2),
    "ema": ("decay", 0.8),
    "mixup": ("alpha", 0.4),
    "adversarial": ("epsilon", 0.5),
    "label_smoothing": ("smoothing", 0.2),
    "max_norm": ("max_norm", 0.9),
    "gradient_penalty": ("strength", 0.5),
}
RATE, BATCH, EPOCHS = 0.01, 70, 2
SHARED = {"train.epochs": EPOCHS, "train.batch_size": BATCH, "optimizer.learning_rate": RATE}
RMSPROP = optax.rmsprop(RATE, eps=1e-7)

every_method = pytest.mark.parametrize("method", STRENGTHS)


def config_of(method, strength=None, **changes):
    option, usual = STRENGTHS[method]
    own = {f"options.{option}": usual if strength is None else strength}
    return resolve(method, SHARED | {"model.hidden": (8,)} | own | changes)


def forward(params, x, shift=0.0):
    hidden = jax.nn.relu(x @ params["hidden.0.kernel"] + params["hidden.0.bias"][None] + shift)
    return (hidden @ params["output.kernel"])[:, 0] + params["output.bias"][0]


def loss(params, x, y, shift=0.0):
    return optax.sigmoid_binary_cross_entropy(forward(params, x, shift), y).mean()


def descend(params, state, grads):
    updates, state = RMSPROP.update(grads, state)
    return optax.apply_updates(params, updates), state


def sam():
    ascent = optax.chain(optax.contrib.normalize(), optax.sgd(0.2))
    tx = optax.contrib.sam(RMSPROP, ascent, opaque_mode=True)

    def step(params, state, x, y, _):
        def grad_fn(params, _=None):
            return jax.grad(loss)(params, x, y)

        updates, state = tx.update(grad_fn(params), state, params, grad_fn=grad_fn)
        return optax.apply_updates(params, updates), state, optax.apply_updates(params, updates)

    return tx.init, step


def ema():
    tx = optax.ema(0.8)

    def step(params, states, x, y, _):
        params, state = descend(params, states[0], jax.grad(loss)(params, x, y))
        average, ema_state = tx.update(params, states[1])
        return params, (state, ema_state), average

    return lambda params: (RMSPROP.init(params), tx.init(params)), step


def plain(gradient, after=lambda params: params):
    def step(params, state, x, y, key):
        params, state = descend(params, state, gradient(params, x, y, key))
        return after(params), state, after(params)

    return lambda: (RMSPROP.init, step)


def mixed(params, x, y, key):
    own = jax.random.beta(jax.random.fold_in(key, 1), 0.4, 0.4)
    return jax.grad(loss)(params, *(own * a + (1 - own) * jnp.roll(a, -1, 0) for a in (x, y)))


def attacked(params, x, y, _):
    slopes = jax.grad(loss, 3)(params, x, y, jnp.zeros((len(x), 8)))
    unit = jnp.nan_to_num(slopes / jnp.linalg.norm(slopes, axis=1, keepdims=True))
    return jax.grad(lambda p: (loss(p, x, y) + loss(p, x, y, 0.5 * unit)) / 2)(params)


def smoothed(params, x, y, _):
    return jax.grad(loss)(params, x, optax.smooth_labels(jnp.stack([1 - y, y], 1), 0.2)[:, 1])


def steep(params, x, y, _):
    """The penalty's gradient is twice the Hessian times the gradient."""
    grads = jax.grad(loss)(params, x, y)
    _, bent = jax.jvp(lambda p: jax.grad(loss)(p, x, y), (params,), (grads,))
    return optax.tree.add_scale(grads, 2 * 0.5, bent)


def projected(params):
    project = jax.vmap(lambda unit: optax.projections.projection_l2_ball(unit, 0.9), 1, 1)
    return {name: project(w) if w.ndim == 2 else w for name, w in params.items()}


REFERENCES = {
    "gradient_penalty": plain(steep),
    "sam": sam,
    "ema": ema,
    "mixup": plain(mixed),
    "adversarial": plain(attacked),
    "label_smoothing": plain(smoothed),
    "max_norm": plain(lambda params, x, y, _: jax.grad(loss)(params, x, y), projected),
}


@every_method
def test_it_agrees_with_a_reference_and_strength_0_is_the_baseline(method):
    config = config_of(method)
    train = problem_for(config).train
    x, y = train.rows.dense(), train.labels.astype(np.float32)
    params = jax.device_put(initial_weights(0, x.shape[1], (8,)))
    init, step = REFERENCES[method]()
    state, step = init(params), jax.jit(step)
    for epoch in range(EPOCHS):
        plan = plan_epoch(0, epoch, len(x), BATCH)
        for padded, key in zip(plan.batches, plan.step_keys, strict=True):
            rows = padded[padded >= 0]
            params, state, evaluated = step(params, state, x[rows], y[rows], jax.random.key(key))
    engine, _ = train_cohort([config])
    for name, array in engine.weights().items():
        np.testing.assert_allclose(array, evaluated[name], atol=1e-4)

    compiled = compilation._find.cache_info().misses
    dropout = {"model.dropout": 0.3, "seed": 3}
    _, [off] = train_cohort([config_of(method, "0", **dropout)])
    assert compilation._find.cache_info().misses == compiled
    _, [baseline] = train_cohort([resolve("baseline", SHARED | dropout | {"model.hidden": (8,)})])
    for row, twin in zip(timeless(off.history), timeless(baseline.history), strict=True):
        assert {name: row[name] for name in twin} == pytest.approx(twin, abs=1e-5)


@pytest.mark.slow
@every_method
def test_it_resumes_exactly_and_saves_a_plain_mlp(method, tmp_path, small, monkeypatch):
    small |= {"backend": "jax", "model.dropout": 0.2, "train.checkpoint_seconds": 0}
    whole = imdb_jax.train(method, tmp_path / "whole", overrides=small, quiet=True)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        crash_after(patch, 1)
        imdb_jax.train(method, tmp_path / "cut", overrides=small, quiet=True)
    imdb_jax.train(method, tmp_path / "cut", overrides=small, quiet=True)
    assert outcome(tmp_path / "cut") == outcome(whole.folder)  # opens both without trust_code


@pytest.mark.slow
@every_method
def test_it_is_the_same_in_a_cohort_and_lowers_for_accelerators(method, xla_path):  # noqa: F811
    configs = [config_of(method, STRENGTHS[method][1] * scale) for scale in (1, 0.5)]
    alone = [train_cohort([config])[1][0] for config in configs]
    assert timeless(alone[0].history) != timeless(alone[1].history)
    xla_path()
    for one, other in zip(alone, train_cohort(configs)[1], strict=True):
        assert_same_history(one, other)

    data = problem_for(configs[0])
    engine, plan = make_engine(configs, data), plan_epoch(0, 0, len(data.train.rows), BATCH)
    leaves, tree = jax.tree.flatten(engine.arguments(plan, np.ones((2, 5), np.float32)))
    epoch = jax.jit(lambda *x: jax.tree.leaves(cohort_epoch(engine.trainer, *tree.unflatten(x))))
    shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
    for platform in ("cuda", "tpu"):
        module = jax.export.export(epoch, platforms=[platform])(*shapes).mlir_module()
        assert not re.search(r"custom_call @imdb_jax", module)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["mixup", "adversarial", "label_smoothing", "gradient_penalty"])
def test_a_changed_loss_takes_the_sparse_update(method):
    sparse, dense = (
        train_cohort([config_of(method, **SPARSE | {"optimizer.sparse": is_sparse})])[1][0]
        for is_sparse in (True, False)
    )
    assert_same_history(sparse, dense)


@pytest.mark.slow
@every_method
def test_it_learns_three_classes(method):
    texts = [f"{word} film {n}" for n in range(40) for word in ("poor", "fair", "fine")]
    fitted = imdb_jax.fit(
        config_of(method, **{"train.epochs": 30}), texts=texts, labels=[*"abc"] * 40
    )
    assert fitted.validation["accuracy"] == 1


@pytest.mark.slow
def test_adversarial_training_is_the_same_under_the_sparse_update():
    sgd = {"optimizer.name": "sgd", "optimizer.learning_rate": 0.3}
    configs = (config_of("adversarial", **sgd, **{"optimizer.sparse": on}) for on in (False, True))
    dense, sparse = (train_cohort([config])[0].weights() for config in configs)
    for name, array in dense.items():
        np.testing.assert_allclose(sparse[name], array, atol=1e-5)
