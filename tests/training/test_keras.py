"""Lockstep with real Keras."""

from types import SimpleNamespace

import jax
import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.class_weight import compute_sample_weight

from imdb_jax import load_arrays
from imdb_jax.baseline.network import layers_of
from imdb_jax.config.fields import override
from imdb_jax.randomness import plan_epoch
from imdb_jax.training.loop import make_engine
from imdb_jax.training.trial import Trial
from tests.reviews import problem_for, reviews, small_config


@pytest.fixture(autouse=True, scope="module")
def keras_broadcasts_freely():
    with jax.numpy_rank_promotion("allow"):
        yield


def keras_twin(config, weights, features):
    regularizer = keras.regularizers.L1L2(config.penalty.l1, config.penalty.l2)
    hidden = [
        keras.layers.Dense(n, "relu", kernel_regularizer=regularizer) for n in config.model.hidden
    ]
    model = keras.Sequential([keras.Input((features,)), *hidden, keras.layers.Dense(1, "sigmoid")])
    model.set_weights(in_keras_order(weights))
    kind = {"rmsprop": "RMSprop", "adam": "Adam", "sgd": "SGD"}[config.optimizer.name]
    extra = {"momentum": config.optimizer.momentum} if kind == "SGD" else {}
    optimizer = getattr(keras.optimizers, kind)(
        config.optimizer.learning_rate, weight_decay=config.optimizer.weight_decay or None, **extra
    )
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    model.compile(
        optimizer, "mse" if config.train.loss == "squared_error" else "binary_crossentropy"
    )
    return model


def in_keras_order(weights):
    return [
        weights[f"{layer}.{part}"] for layer in layers_of(weights) for part in ("kernel", "bias")
    ]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"optimizer.name": "adam"},
        {"penalty.l2": 0.01},
        {"optimizer.name": "adam", "optimizer.weight_decay": 0.5, "train.loss": "squared_error"},
        {"optimizer.name": "sgd", "optimizer.momentum": 0.9, "penalty.l1": 0.001},
    ],
    ids=str,
)
def test_fifty_steps_agree(changes):
    config = small_config({"optimizer.learning_rate": 1e-3, "train.batch_size": 70} | changes)
    problem = problem_for(config)
    x, y = problem.train.rows.dense(), problem.train.labels[:, None]
    engines = [make_engine([c], problem) for c in (config, override(config, {"backend": "numpy"}))]
    model = keras_twin(config, engines[0].weights(), x.shape[1])

    for epoch in range(10):
        plan = plan_epoch(0, epoch, len(x), 70)
        assert plan.batches.shape == (5, 70) and plan.batches[-1, -1] < 0  # a partial last batch
        outputs = [
            engine.start_epoch(plan, np.full((1, 5), 1e-3, np.float32))() for engine in engines
        ]
        for batch in plan.batches:
            model.train_on_batch(x[batch[batch >= 0]], y[batch[batch >= 0]])

    for engine, output in zip(engines, outputs, strict=True):
        for ours, theirs in zip(in_keras_order(engine.weights()), model.get_weights(), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)
        assert output.penalty[0] == pytest.approx(float(sum(model.losses)), abs=1e-4)


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
def test_softmax_agrees(loss):
    shared = {"optimizer.learning_rate": 1e-3, "train.batch_size": 70, "train.loss": loss}
    config, (texts, _) = small_config(shared | {"train.class_weight": "balanced"}), reviews()
    data = load_arrays(config, texts=texts, labels=[len(text) % 7 % 4 for text in texts])
    x, y = data.train.rows.dense(), keras.utils.to_categorical(data.train.labels)
    row_weights = compute_sample_weight("balanced", data.train.labels)
    engines = [make_engine([c], data) for c in (config, override(config, {"backend": "numpy"}))]
    layers = [keras.layers.Dense(16, "relu") for _ in range(2)] + [keras.layers.Dense(4, "softmax")]
    model = keras.Sequential([keras.Input(x.shape[1:]), *layers])
    model.set_weights(in_keras_order(engines[0].weights()))
    model.compile("rmsprop", "mse" if loss == "squared_error" else "categorical_crossentropy")

    for epoch in range(10):
        plan = plan_epoch(0, epoch, len(x), 70)
        outputs = [
            engine.start_epoch(plan, np.full((1, 5), 1e-3, np.float32))() for engine in engines
        ]
        for padded in plan.batches:
            batch = padded[padded >= 0]
            model.train_on_batch(x[batch], y[batch], sample_weight=row_weights[batch])

    for engine, output in zip(engines, outputs, strict=True):
        for ours, theirs in zip(in_keras_order(engine.weights()), model.get_weights(), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)
        probabilities = data.task.probabilities(output.scored_logits[0])
        np.testing.assert_allclose(probabilities, model(data.validation.rows.dense()), atol=1e-4)


losses = st.lists(st.integers(0, 12).map(lambda n: 0.3 + n * 6e-5), min_size=1, max_size=25)


@settings(max_examples=300)
@given(losses, st.integers(1, 4), st.integers(1, 8))
def test_plateau_and_early_stop_act_on_the_same_epochs(losses, plateau, patience):
    model = SimpleNamespace(optimizer=SimpleNamespace(learning_rate=1.0), stop_training=False)
    cutter = keras.callbacks.ReduceLROnPlateau(patience=plateau, mode="min")
    stopper = keras.callbacks.EarlyStopping(patience=patience, mode="min")
    for callback in (cutter, stopper):
        callback.set_model(model)
        callback.on_train_begin()
    trial = Trial(
        small_config({"train.plateau": plateau, "train.early_stop": patience, "train.epochs": 99})
    )

    for epoch, loss in enumerate(losses):
        for callback in (cutter, stopper):
            callback.on_epoch_end(epoch, {"val_loss": loss})
        trial.record({"val_loss": loss})
        assert trial.rate_scale == pytest.approx(model.optimizer.learning_rate, rel=1e-5, abs=0)
        assert trial.best_epoch == stopper.best_epoch + 1
        assert trial.running != model.stop_training
        if not trial.running:
            break
