"""One training step. Copy `train_step` or `loss_fn`, change it, and name it in `train.step`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx, struct

from imdb_jax.config.schema import Config
from imdb_jax.models import objectives
from imdb_jax.models.device_rows import Features
from imdb_jax.models.functional import PureModule, Tree
from imdb_jax.models.mlp import Dropout
from imdb_jax.scoring.task import Task


class Batch(NamedTuple):
    """The rows of one step. An epoch's last batch is filled up with empty rows of weight 0."""

    features: Features  # [rows, features]: a `SparseBatch`, or for vectors alone a `DenseBatch`
    labels: jax.Array  # float32: [rows] of 0 or 1 for two classes, or one-hot [rows, classes]
    weights: jax.Array  # [rows]: `(weights * losses).sum()` is the mean loss, with class weights
    # The defaults are for a batch that is built by hand.
    ids: Any = None  # int32 [rows]: numbers in the source; out of bounds for the empty rows
    extras: Any = None  # [rows, ...] by name, from `data.extra_columns` and `train.extras`


def loss_fn(params: Tree, state: "TrainState", batch: Batch, key: jax.Array) -> tuple[Any, Any]:
    """The batch's mean loss plus the penalty, and beside it `(logits, batch_stats)`.

    Args:
        params: The parameters to differentiate, by names such as `hidden.0.kernel`.
        state: The `TrainState`, for its model and settings.
        batch: A `Batch`.
        key: A JAX random key, for dropout.

    >>> import imdb_jax
    >>> def doubled(params, state, batch, key):
    ...     loss, aux = loss_fn(params, state, batch, key)
    ...     return 2 * loss, aux
    >>> texts, labels = [f"{w} film {n}" for n in range(20) for w in ("poor", "fine")], [0, 1] * 20
    >>> step = {"train.step": lambda config: Step(loss=doubled)}
    >>> len(imdb_jax.fit("baseline", overrides=step, texts=texts, labels=labels).history)
    20
    """
    logits, batch_stats = state.apply_fn(params, batch.features, key)
    loss = jnp.sum(batch.weights * state.row_losses(logits, batch.labels))
    return loss + state.penalty(params), (logits, batch_stats)


def train_step(
    state: "TrainState", batch: Batch, key: jax.Array, loss_fn: Callable = loss_fn
) -> tuple["TrainState", dict[str, jax.Array]]:
    """Returns the new state, and metrics: `logits`, and any scalars for the history.

    Args:
        state: The `TrainState` before the step.
        batch: A `Batch`.
        key: A JAX random key, new at each step.
        loss_fn: What to minimize, with the arguments and results of `imdb_jax.loss_fn`.

    >>> import imdb_jax
    >>> def step(state, batch, key):
    ...     state, metrics = train_step(state, batch, key)
    ...     return state, metrics | {"bias": state.params["output.bias"][0]}
    >>> texts, labels = [f"{w} film {n}" for n in range(20) for w in ("poor", "fine")], [0, 1] * 20
    >>> own = {"train.step": lambda config: step}
    >>> "bias" in imdb_jax.fit("baseline", overrides=own, texts=texts, labels=labels).history[0]
    True
    """
    grad_fn = jax.value_and_grad(loss_fn, has_aux=True)
    (_, (logits, batch_stats)), grads = grad_fn(state.params, state, batch, key)
    state = state.apply_gradients(grads=grads, batch_stats=batch_stats)
    return state, {"logits": logits}


class TrainState(struct.PyTreeNode):
    """What a step works on, as in `flax.training.train_state`. `replace` gives a changed copy."""

    params: Tree  # by dotted name
    opt_state: optax.OptState
    batch_stats: Tree  # the module's variables that are not trained
    extra: Any  # whatever `Step.init` returned
    model: PureModule = struct.field(pytree_node=False)
    tx: optax.GradientTransformation = struct.field(pytree_node=False)
    task: Task = struct.field(pytree_node=False)
    config: Config = struct.field(pytree_node=False)  # with this step's learning rate
    grads: Tree | None = None  # those that this step has applied

    def apply_fn(
        self,
        params: Tree,
        features: Any,
        key: jax.Array | None = None,
        first_layer: Callable[[jax.Array], jax.Array] | None = None,
    ) -> tuple[jax.Array, Tree]:
        """Returns the logits and the new `batch_stats`.

        Args:
            params: The parameters to use.
            features: A batch's `features`, or dense rows.
            key: For dropout. With none, the module is in evaluation mode.
            first_layer: Changes the first layer's output, [rows, width], before its activation.
        """
        if first_layer:
            features = features.with_hook(lambda _, output: first_layer(output))
        dropout = Dropout(key, self.config.model.dropout_rates)
        outputs, batch_stats = self.model.apply(params, self.batch_stats, features, dropout)
        return self.task.logits(outputs), batch_stats

    def module(self, params: Tree) -> nnx.Module:
        """The Flax module itself, holding `params`, for calling its layers one by one."""
        return self.model.merge(params, self.batch_stats, training=True)

    def row_losses(self, logits: jax.Array, labels: jax.Array) -> jax.Array:
        """The config's loss for each row. `labels` may lie between 0 and 1."""
        return objectives.row_losses(self.config, self.task, logits, labels)

    def penalty(self, params: Tree) -> jax.Array:
        """The config's penalty on `params`."""
        return objectives.penalty(self.config, params, self.model.regularized)

    def apply_gradients(self, *, grads: Tree, **changes: Any) -> "TrainState":
        """One step of the optimizer along `grads`. `changes` replace other fields."""
        updates, opt_state = self.tx.update(grads, self.opt_state, self.params)
        params = optax.apply_updates(self.params, updates)
        return self.replace(params=params, opt_state=opt_state, grads=grads, **changes)


class Step(NamedTuple):
    """What a `train.step` factory returns when a step function alone is not enough.

    Args:
        train: Replaces `train_step`.
        loss: Replaces `loss_fn` in the built-in step. Only this works with `optimizer.sparse`.
        init: From the initial parameters to the first `state.extra`.
        eval_params: From the state to the parameters that are validated and saved.

    >>> keeps_the_start = Step(init=lambda params: params, eval_params=lambda state: state.extra)
    """

    train: Callable | None = None
    loss: Callable = loss_fn
    init: Callable[[Tree], Any] = lambda params: ()
    eval_params: Callable[[TrainState], Tree] = lambda state: state.params
