"""The step for `optimizer.sparse`: plain SGD on only the batch's rows of the first kernel.

That kernel's gradient is `x.T @ d_output`. Differentiating zeros that are added to the layer's
output gives `d_output`, and the product then goes straight into the kernel.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from imdb_jax.baseline import penalties
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.models.device_rows import Features
from imdb_jax.models.functional import Tree
from imdb_jax.training.step import Batch, TrainState

_REMEDY = "so optimizer.sparse would give it a wrong gradient. Set optimizer.sparse=false."


def sparse_step(
    state: TrainState, batch: Batch, key: jax.Array, loss_fn: Callable
) -> tuple[TrainState, dict[str, jax.Array]]:
    (name,), x, others = state.model.sparse_kernels, batch.features, dict(state.params)
    kernel = others.pop(name)

    def loss_of(others: Tree, offset: jax.Array) -> Any:
        def add_offset(seen: Features, output: jax.Array) -> jax.Array:
            if list(map(id, jax.tree.leaves(seen))) != list(map(id, jax.tree.leaves(x))):
                raise UserError(f"The batch is changed before it reaches {name}, {_REMEDY}")
            return output + offset

        hooked = batch._replace(features=x.with_hook(add_offset))
        return loss_fn(others | {name: kernel}, state, hooked, key)

    zeros = jnp.zeros((x.shape[0], kernel.shape[1]))
    grad_fn = jax.grad(loss_of, argnums=(0, 1), has_aux=True)
    (grads, d_output), (logits, batch_stats) = grad_fn(others, zeros)
    new = state.replace(params=others).apply_gradients(grads=grads, batch_stats=batch_stats)
    stepped = x.add_transposed_times(kernel, -state.config.optimizer.learning_rate * d_output)
    if state.config.train.layer_stats:
        grads |= {name: x.add_transposed_times(jnp.zeros_like(kernel), d_output)}
    return new.replace(params=new.params | {name: stepped}, grads=grads), {"logits": logits}


def shrinks(config: Config) -> bool:
    """Whether `end_epoch` has work to do. It is a pass over the whole kernel."""
    strengths = config.penalty.l1, config.penalty.l2, config.optimizer.weight_decay
    return config.optimizer.sparse and any(strengths)


def end_epoch(state: TrainState, rates: jax.Array) -> TrainState:
    """Applies the penalty and decay that the steps left out."""
    (name,) = state.model.sparse_kernels
    shrunk = penalties.shrink_for_epoch(
        state.params, name, state.model.regularized, rates, state.config
    )
    return state.replace(params=state.params | {name: shrunk})


def lost_gradient(state: TrainState, batch: Batch, loss_fn: Callable) -> jax.Array:
    """How much of the first kernel's gradient bypasses its layer, and would be lost."""
    (name,) = state.model.sparse_kernels
    cut = batch.features.with_hook(lambda _, output: jax.lax.stop_gradient(output))
    grad_fn = jax.grad(loss_fn, has_aux=True)
    grads, _ = grad_fn(state.params, state, batch._replace(features=cut), jax.random.key(0))
    return jnp.abs(grads[name]).max()


def refuse_lost_gradient(lost: float, name: str) -> None:
    if lost > 0:
        raise UserError(f"The loss also reads {name} outside its layer, {_REMEDY}")
