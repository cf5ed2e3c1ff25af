"""The NumPy baseline's derivatives against finite differences."""

import numpy as np
import pytest

from imdb_jax.baseline import network, penalties
from imdb_jax.baseline.losses import LOSSES, add_penalty_gradients
from imdb_jax.config.schema import PenaltyConfig
from imdb_jax.randomness import dropout_mask
from imdb_jax.scoring import classification
from tests.reviews import problem_for, small_config


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("hidden", [(), (3,), (4, 3, 2)])
@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_gradients_match_finite_differences(loss, hidden, classes):
    train = problem_for(
        small_config({"features.vocab_size": 12, "features.weighting": "tfidf"})
    ).train
    rows, labels = train.rows.take(np.arange(20)), np.arange(20) % len(classes)
    task = classification.for_classes(classes)
    random, penalty = np.random.default_rng(0), PenaltyConfig(l1=0.01, l2=0.02)
    shapes = network.initial_weights(0, 12, hidden, task.outputs)
    weights = {name: random.normal(0, 0.4, array.shape) for name, array in shapes.items()}
    masks = [dropout_mask(1, layer, np.empty((20, n)), 0.3) for layer, n in enumerate(hidden)]

    def objective():
        outputs, _ = network.forward(weights, rows, masks)
        return LOSSES[loss](task, task.logits(outputs), labels)[0].mean() + penalties.l1_l2(
            weights, penalties.regularized(weights).penalized, penalty
        )

    outputs, inputs = network.forward(weights, rows, masks)
    gradients = network.backward(
        weights, inputs, LOSSES[loss](task, task.logits(outputs), labels)[1] / 20, masks
    )
    add_penalty_gradients(gradients, weights, penalty)
    for name, array in weights.items():
        for index in np.ndindex(array.shape):
            array[index] += 1e-6
            above = objective()
            array[index] -= 2e-6
            slope = (above - objective()) / 2e-6
            array[index] += 1e-6
            assert gradients[name][index] == pytest.approx(slope, abs=1e-7)


@pytest.mark.parametrize("rate", [0.0, 0.2, 0.9])
def test_dropout_masks_are_unbiased_and_independent(rate):
    like = np.empty((1000, 100), np.float32)
    masks = [dropout_mask(key, layer, like, rate) for key, layer in ((1, 0), (2, 0), (1, 1))]
    assert (masks[0] == 0).mean() == pytest.approx(rate, abs=0.005)
    assert masks[0].mean() == pytest.approx(1, abs=0.03)
    for other in (*masks[1:], np.roll(masks[0], 1)):
        assert ((masks[0] == 0) & (other == 0)).mean() == pytest.approx(rate**2, abs=0.005)


def test_backward_takes_dense_rows_with_dropout():
    random = np.random.default_rng(0)
    weights = {n: w.astype(float) for n, w in network.initial_weights(0, 7, (4, 3)).items()}
    x, masks = random.random((5, 7)), [2.0 * random.integers(2, size=(5, n)) for n in (4, 3)]
    weights["hidden.1.bias"] += 0.1  # away from ReLU's kink, for rows that lose every unit
    z, inputs = network.forward(weights, x, masks)
    slope = network.backward(weights, inputs, np.ones_like(z), masks)["hidden.0.kernel"].sum()
    weights["hidden.0.kernel"] += 1e-7
    nudged = (network.forward(weights, x, masks)[0] - z).sum() / 1e-7
    assert slope != 0 and slope == pytest.approx(nudged, rel=1e-4)
