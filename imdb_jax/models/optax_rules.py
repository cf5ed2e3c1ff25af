"""Optax optimizers set up to match Keras's. Each is a factory, as a researcher's own would be."""

import jax
import jax.numpy as jnp
import optax

from imdb_jax.baseline import penalties
from imdb_jax.baseline.optimizers import ADAM_MEAN_DECAY, ADAM_SQUARE_DECAY, EPSILON, RMSPROP_DECAY
from imdb_jax.config import factories, fields
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.models.functional import Tree, is_key
from imdb_jax.native import fusion

Update = tuple[Tree, optax.OptState]


def rmsprop(config: Config) -> optax.GradientTransformation:
    return optax.rmsprop(config.optimizer.learning_rate, decay=RMSPROP_DECAY, eps=EPSILON)


def sgd(config: Config) -> optax.GradientTransformation:
    return optax.sgd(config.optimizer.learning_rate, config.optimizer.momentum or None)


def adam(config: Config) -> optax.GradientTransformation:
    """Keras adds epsilon before the bias correction and Optax after, so ours is corrected too."""

    def with_epsilon(epsilon: float | jax.Array) -> optax.GradientTransformation:
        rate = config.optimizer.learning_rate
        return optax.adam(rate, ADAM_MEAN_DECAY, ADAM_SQUARE_DECAY, epsilon)

    def update(gradients: Tree, state: optax.OptState, params: Tree | None = None) -> Update:
        step = optax.tree_utils.tree_get(state, "count") + 1
        epsilon = EPSILON / jnp.sqrt(1 - ADAM_SQUARE_DECAY**step)
        return with_epsilon(epsilon).update(gradients, state, params)

    return optax.GradientTransformation(with_epsilon(EPSILON).init, update)


def build(config: Config, held_back: penalties.Regularized) -> optax.GradientTransformation:
    """The config's rule, with its weight decay and its rate for biases."""
    rule, settings = _rule(config), config.optimizer

    def update(gradients: Tree, state: optax.OptState, params: Tree, **extra: object) -> Update:
        updates, state = rule.update(gradients, state, params, **extra)
        for name in sorted(updates.keys() & held_back.decayed):
            updates[name] -= settings.learning_rate * settings.weight_decay * params[name]
        for name in filter(penalties.is_bias, updates) if settings.bias_rate != 1 else ():
            updates[name] *= settings.bias_rate
        return updates, state

    if "optimizer.name" in custom_factories(config):
        return optax.GradientTransformation(rule.init, update)
    return optax.GradientTransformation(rule.init, fusion.built_in(fusion.OPTIMIZER, update))


def _rule(config: Config) -> optax.GradientTransformation:
    name, built_in = config.optimizer.name, {"rmsprop": rmsprop, "adam": adam, "sgd": sgd}
    rule = factories.find(name, built_in)(config)
    if not isinstance(rule, optax.GradientTransformation | optax.MultiSteps):
        raise UserError(f"{name} must return an Optax GradientTransformation.")
    return rule if name in built_in else _with_plain_keys(rule)


def _with_plain_keys(rule: optax.GradientTransformation) -> optax.GradientTransformation:
    """Keeps the random keys in a rule's state as integers, which a checkpoint can hold."""

    def plain(state: optax.OptState) -> optax.OptState:
        return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if is_key(leaf) else leaf, state)

    def update(gradients: Tree, state: optax.OptState, params: Tree, **extra: object) -> Update:
        state = jax.tree.map(
            lambda like, leaf: jax.random.wrap_key_data(leaf) if is_key(like) else leaf,
            jax.eval_shape(rule.init, params),
            state,
        )
        updates, state = rule.update(gradients, state, params, **extra)
        return updates, plain(state)

    return optax.GradientTransformation(lambda params: plain(rule.init(params)), update)


def require_usable(config: Config, params: Tree) -> None:
    """Tries a researcher's rule at a rate of NaN, which must reach its results.

    Schedules, plateau cuts and sweeps all act through the config's rate at each step.
    """
    name = config.optimizer.name

    @jax.jit
    def ignores_rate(params: Tree) -> jax.Array | bool:
        poisoned = fields.substitute(config, {"optimizer.learning_rate": jnp.float32(jnp.nan)})
        rule, state = _rule(poisoned), _rule(config).init(params)
        _refuse_lookahead(name, state)
        try:
            results = rule.update(optax.tree.ones_like(params), state, params)
        except (TypeError, ValueError) as error:
            if config.train.step:  # which may pass what is missing
                return False
            raise UserError(
                f"{name} cannot make an update from gradients and parameters alone ({error}). To "
                "give it more, write a train.step that calls, for example, "
                "state.tx.update(grads, state.opt_state, state.params, value=loss)."
            ) from error
        return ~jnp.array([jnp.isnan(leaf).any() for leaf in jax.tree.leaves(results)]).any()

    if ignores_rate(params):
        raise UserError(
            f"{name} ignores config.optimizer.learning_rate. Pass that straight to Optax, without "
            "inject_hyperparams. If the rule finds its own rate, return "
            "optax.chain(rule, optax.scale(config.optimizer.learning_rate)), and set that to 1."
        )


def _refuse_lookahead(name: str, state: optax.OptState) -> None:
    def is_lookahead(part: object) -> bool:
        return isinstance(part, optax.LookaheadState)

    if any(map(is_lookahead, jax.tree.leaves(state, is_leaf=is_lookahead))):
        raise UserError(
            f"{name} uses optax.lookahead, which needs a second set of parameters. Return only the "
            "fast optimizer, and write a train.step that keeps the slow parameters in state.extra, "
            "as configs/ema.py keeps its average."
        )
