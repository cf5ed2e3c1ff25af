"""Refuses combinations in which a field would be ignored or a result would mislead."""

from imdb_jax.config.schema import Config
from imdb_jax.config.values import is_split
from imdb_jax.errors import UserError

MOST_LAYERS = 100


def custom_factories(config: Config) -> dict[str, str]:
    """The fields that name the user's own JAX code."""
    factories = {
        "model.factory": config.model.factory,
        "optimizer.name": config.optimizer.name,
        "optimizer.schedule": config.optimizer.schedule,
        "penalty.factory": config.penalty.factory,
        "train.loss": config.train.loss,
        "train.step": config.train.step,
    }
    return {name: value for name, value in factories.items() if ":" in value}


def refuse_conflicts(config: Config) -> None:
    model, features, train = config.model, config.features, config.train
    if config.backend == "numpy" and (custom := custom_factories(config)):
        raise UserError(f"The numpy backend cannot run a custom {min(custom)}. Use backend=jax.")
    if len(model.hidden) > MOST_LAYERS:
        raise UserError(f"model.hidden has more than {MOST_LAYERS} layers.")
    if len(model.dropout_rates) != len(model.hidden):
        raise UserError(
            f"model.dropout has {len(model.dropout_rates)} rates for {len(model.hidden)} hidden "
            "layers. Give one rate for all, or one for each."
        )
    if model.dropout and not model.hidden:
        raise UserError("model.dropout needs a hidden layer. Use model.input_dropout instead.")
    if config.optimizer.momentum and config.optimizer.name in ("rmsprop", "adam"):
        raise UserError(f"optimizer.momentum applies to sgd, not to {config.optimizer.name}.")
    plain_sgd = config.optimizer.name == "sgd" and not config.optimizer.momentum
    if config.optimizer.sparse and not (plain_sgd and config.penalty.factory == "l1_l2"):
        raise UserError(
            "optimizer.sparse needs optimizer.name=sgd, no momentum and the built-in penalty: "
            "anything else moves every weight at every step. Set optimizer.sparse=false for those."
        )
    if not (features.terms or features.encoder):
        raise UserError("features.terms=false leaves no features. Give a features.encoder.")
    if features.encoder_share < 1 and not (features.terms and features.encoder):
        raise UserError("features.encoder_share below 1 needs features.terms and features.encoder.")
    only_last_will_do = max(features.encoder_layers, default=-1) == -1
    if features.encoder_function and (features.encoder_tokens or not only_last_will_do):
        raise UserError(
            "features.encoder_tokens and features.encoder_layers cannot apply to a function. "
            "Set them to 0 and ()."
        )
    if len(set(features.encoder_layers)) < len(features.encoder_layers):
        raise UserError("features.encoder_layers has a layer twice.")
    if not features.terms and (features.length or features.vocabulary_file):
        raise UserError("features.length and features.vocabulary_file need features.terms.")
    if features.punctuation and features.tokenizer != "unicode":
        raise UserError("features.punctuation needs features.tokenizer=unicode.")
    if features.sublinear and features.weighting == "binary":
        raise UserError("features.sublinear needs a features.weighting other than binary.")
    if features.vocabulary_file and features.min_documents > 1:
        raise UserError("features.min_documents cannot apply to a features.vocabulary_file.")
    if train.refit and is_split(config.data.validation) and "test" in config.data.validation:
        raise UserError("train.refit would train on the test split, which is data.validation here.")
    if train.extras and not train.step:
        raise UserError("train.extras is for a train.step of your own, and there is none.")
    if train.refit and train.continue_from:
        raise UserError(
            "train.refit starts from scratch, so it cannot go with train.continue_from."
        )
