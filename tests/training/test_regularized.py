"""Which parameters of a researcher's module the penalties and weight decay act on."""

import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import imdb_jax
from imdb_jax import UserError
from imdb_jax.baseline import penalties
from imdb_jax.models import functional
from imdb_jax.training.loop import make_engine
from tests.reviews import problem_for, small_config, train_cohort


class Zoo(nnx.Module):
    """Only `output` meets the data, so nothing but regularization moves the rest."""

    def __init__(self, config, features, rngs):
        self.embed = nnx.Embed(5, 4, rngs=rngs)
        self.conv = nnx.Conv(4, 4, 3, rngs=rngs)
        self.cell = nnx.OptimizedLSTMCell(4, 4, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(2, 4, bias_init=nnx.initializers.ones, rngs=rngs)
        self.norm = nnx.LayerNorm(4, rngs=rngs)
        self.table = nnx.Param(jnp.ones((2, 3)))
        self.output = imdb_jax.SparseLinear(features, 1, rngs=rngs)

    def __call__(self, x):
        return self.output(x)


class Choosy(Zoo):
    def is_regularized(self, name):
        return name.startswith(("embed.", "norm.scale"))


class Vector(nnx.Module):
    def __init__(self, config, features, rngs):
        self.w = nnx.Param(jnp.zeros(features))

    def __call__(self, x):
        return x @ self.w[...]


HIDDEN = {"embed.embedding", "conv.kernel", "cell.dense_i.kernel", "cell.dense_h.kernel", "table"}
HIDDEN |= {f"attention.{part}.kernel" for part in ("query", "key", "value", "out")}
RATE, STEPS = 0.1, 5


def config_of(module, **changes):
    sgd = {"optimizer.name": "sgd", "optimizer.learning_rate": RATE, "train.epochs": 1}
    return small_config(sgd | {"model.factory": f"{__file__}:{module}"} | changes)


def test_weights_are_told_by_their_shape():
    state = nnx.state(nnx.eval_shape(lambda: Zoo(None, 9, nnx.Rngs(0))), nnx.Param)
    params = {".".join(path): param.get_value() for path, param in nnx.to_flat_state(state)}
    penalized, decayed = map(set, penalties.regularized(params))
    assert (penalized, decayed) == (HIDDEN, HIDDEN | {"output.kernel"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "expected"), [("Zoo", HIDDEN), ("Choosy", {"embed.embedding", "norm.scale"})]
)
def test_penalty_and_decay_shrink_the_documented_weights(module, expected):
    config = config_of(module, **{"penalty.l2": 0.25, "optimizer.weight_decay": 0.2})
    _, start, _ = functional.build(config, problem_for(config).train.rows.width, 1)
    engine, (trial,) = train_cohort([config])
    end = engine.weights()
    for name in start.keys() - {"output.kernel", "output.bias"}:
        factor = (1 - RATE * (2 * 0.25 + 0.2)) ** STEPS if name in expected else 1
        np.testing.assert_allclose(end[name], factor * start[name], rtol=1e-5, err_msg=name)
    squares = sum((end[name] ** 2).sum() for name in expected)
    assert trial.history[0]["penalty"] == pytest.approx(0.25 * squares, rel=1e-4)


@pytest.mark.slow
def test_the_sparse_update_spares_what_the_dense_one_spares():
    configs = (
        config_of("Zoo", **{"penalty.l2": 0.25, "optimizer.sparse": sparse})
        for sparse in (False, True)
    )
    dense, sparse = (train_cohort([config])[0].weights()["output.kernel"] for config in configs)
    np.testing.assert_allclose(sparse, dense, atol=1e-6)


@pytest.mark.parametrize("field", ["penalty.l1", "penalty.l2", "optimizer.weight_decay"])
def test_regularizing_nothing_is_refused_for_any_trial_of_a_cohort(field):
    configs = [config_of("Vector", **{field: strength}) for strength in (0.0, 0.1)]
    with pytest.raises(UserError, match=f"{field} is set, but would act on no parameter"):
        make_engine(configs, problem_for(configs[0]))
