"""Every config field, with its default, its meaning and the values it accepts."""

import dataclasses
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from imdb_jax.errors import UserError

IN_MEMORY = "<texts given in Python>"  # stands in data.source


@dataclass(frozen=True)
class Rule:
    """What a value must be. For a tuple, the rule holds for each element."""

    wording: str
    holds: Callable[[Any], bool]
    takes_code: bool = False


def between(low: int, high: int) -> Rule:
    return Rule(f"from {low:,} to {high:,}", lambda value: low <= value <= high)


def one_of(*names: str) -> Rule:
    return Rule("one of " + ", ".join(filter(None, names)), lambda value: value in names)


def factory_or(*names: str) -> Rule:
    return Rule(
        ", ".join([*names, "or a factory"]) if any(names) else "a factory",
        lambda value: value in names or ":" in value,
        takes_code=True,
    )


POSITIVE = Rule("above 0", lambda value: value > 0)
NON_NEGATIVE = Rule("0 or more", lambda value: value >= 0)
FRACTION = Rule("at least 0 and below 1", lambda value: 0 <= value < 1)
OPEN_FRACTION = Rule("above 0 and below 1", lambda value: 0 < value < 1)
SEED = between(0, 2**32 - 1)
SIZE = Rule(
    "a fraction below 1 or a whole number of rows",
    lambda value: 0 < value < 1 or (value >= 1 and value == int(value)),
)
HEADER = Rule(
    "yes, no or a number from 1",
    lambda value: re.fullmatch(r"(?i)|yes|no|true|false|[1-9]\d*", value) is not None,
)
DELIMITER = Rule(
    "comma, semicolon, tab, bar, none or one character",
    lambda value: re.fullmatch(r"|comma|semicolon|tab|bar|none|[\t !#-\[\]-~]", value) is not None,
)
QUOTING = Rule(
    "standard, backslash, spaced or none",
    lambda value: value in ("", "standard", "backslash", "spaced", "none"),
)


def field(default: Any, meaning: str, rule: Rule | None = None) -> Any:
    return dataclasses.field(default=default, metadata={"meaning": meaning, "rule": rule})


def added(
    default: Any, meaning: str, rule: Rule | None = None, *, before: object = None, since: int = 3
) -> Any:
    """A field that formats older than `since` lack. What they stored keeps its meaning.

    `before` is the value that gives what they did, where that is not the default. A stored config
    that lacks the field is read with that value, and at that value no hash takes the field in.
    """
    before = default if before is None else before
    unhashed = default if since == 2 else before  # as format 2 hashed its own new fields
    metadata = {"meaning": meaning, "rule": rule, "before": before, "unhashed": unhashed}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class DataConfig:
    source: str = field("imdb", "`imdb`, or the path of a labelled file, folder or glob.")
    train_split: str = field("train", "Rows to train on: a split or slice, like `train[:60%]`.")
    validation: str = field("", "A split, slice or file to validate on. Empty holds rows out.")
    validation_size: float = field(0.2, "Size of the held-out part.", SIZE)
    test: str = field("test", "A split, slice or file to test on. Empty scores no test.")
    split_seed: int = field(0, "Chooses the held-out rows, and those of `label_noise`.", SEED)
    fold: int = added(0, "Which part is held out, from 0. Parts do not overlap.", NON_NEGATIVE)
    group_column: str = added("", "A column, such as the author, whose rows stay on one side.")
    group_by: str = added(
        "auto",
        "Which texts stay on one side. `auto` is `near_copies`, but `exact` on IMDB.",
        one_of("auto", "exact", "near_copies", "similar"),
        before="exact",
        since=2,
    )
    time_column: str = added("", "A column of dates or numbers. The latest rows are held out.")
    date_order: str = added(
        "",
        "How to read a date such as `03/04/2025`. Empty finds out.",
        one_of("", "dmy", "mdy", "ymd"),
    )
    weight_column: str = added("", "A column with each row's weight in the loss.")
    extra_columns: tuple[str, ...] = added((), "Columns that reach a step as `batch.extras`.")
    train_size: int = field(0, "Train on this many rows only. 0 keeps all.", NON_NEGATIVE)
    label_noise: float = added(0.0, "Share of training labels changed at random.", FRACTION)
    text_column: str = field(
        "", "The text column's name or number from 1; `a,b` joins two. Empty finds it."
    )
    label_column: str = field("", "The label column's name or number. Empty finds it.")
    labels: tuple[str, ...] = field(
        (), "The classes; of two, the negative first. `+` groups values, as in `1+2,4+5`."
    )
    numeric_labels: bool = added(
        False,
        "Labels of equal value are one class, as `1.1` and `1.10`, or `7` and `007`.",
        before=True,
    )
    task: str = added(
        "auto",
        "`classes` takes each label for one class, even if it looks like several or a measurement.",
        one_of("auto", "classes"),
    )
    encoding: str = field("", "Encoding of text files. Empty detects it.")
    header: str = added("", "Whether a table has a header, or its line. Empty finds out.", HEADER)
    delimiter: str = added("", "What parts a file's columns. Empty finds it.", DELIMITER)
    quoting: str = added("", "How a file quotes its cells. Empty finds out.", QUOTING)


@dataclass(frozen=True)
class FeatureConfig:
    tokenizer: str = field(
        "unicode",
        "How text is cut into tokens.",
        one_of("unicode", "characters", "keras", "text_vectorization"),
    )
    punctuation: bool = field(False, "Keep punctuation and emoji as tokens (`unicode` only).")
    strip_html: bool = field(False, "Remove tags and decode entities first.")
    html_tags: str = added(
        "known",
        "What `strip_html` removes: real tags, or `any` text from `<x` to `>`.",
        one_of("known", "any"),
        before="any",
        since=2,
    )
    fold_dotless_i: bool = added(
        True, "Read the Turkish `ı` as `i`, since the capital of both is `I`.", before=False
    )
    ngrams: int = field(1, "Longest run of tokens that is a term.", between(1, 6))
    subwords_below: int = added(
        0,
        "Add character n-grams within words if the training rows have fewer tokens than this.",
        NON_NEGATIVE,
    )
    vocab_size: int = field(10_000, "Most columns for terms, reserved ids included.", POSITIVE)
    min_documents: int = field(1, "A term must occur in this many training texts.", POSITIVE)
    vocabulary_file: str = field("", "A file of terms, one per line, to use instead of learning.")
    weighting: str = field(
        "binary",
        "Value of a term in a text.",
        one_of("binary", "count", "tfidf", "tfidf_bayes", "naive_bayes"),
    )
    sublinear: bool = field(False, "Count a term that occurs n times as `1 + log(n)`.")
    ngram_weight: float = field(
        1.0, "A term's value is multiplied by this for each token after its first.", POSITIVE
    )
    normalize: bool = field(False, "Scale each text's values to unit Euclidean length.")
    length: bool = field(False, "Add the text's length in bytes, standardized on training rows.")
    encoder: str = added(
        "",
        "A BERT on Hugging Face or in a folder, or a function. Its vectors join the terms.",
        Rule("a name, a folder or a function", lambda value: True, takes_code=True),
    )
    encoder_tokens: int = added(
        0,
        "Most tokens that the encoder reads of a text, from both ends. 0 is its own limit.",
        Rule("0, or 16 or more", lambda value: value == 0 or value >= 16),
    )
    encoder_layers: tuple[int, ...] = added(
        (),
        "The encoder's layers whose vectors lie side by side. `()` and -1 are the last.",
        Rule("above or below 0", lambda value: value != 0),
    )
    encoder_weight: float = added(1.0, "Multiplies the standardized vector.", POSITIVE)
    encoder_share: float = added(
        1.0,
        "Encode only about this share of texts: those that the terms leave most in doubt.",
        Rule("above 0 and at most 1", lambda value: 0 < value <= 1),
    )
    terms: bool = added(True, "Use the terms. Without them, a text is its encoder's vector alone.")

    @property
    def encoder_function(self) -> str:
        """The encoder if it is the user's code. A folder's path may have a colon too."""
        return self.encoder if re.search(r":[^/\\]+$", self.encoder) else ""

    @property
    def pretrained_encoder(self) -> str:
        """The encoder if it is a name on the hub or a folder."""
        return "" if self.encoder_function else self.encoder


@dataclass(frozen=True)
class ModelConfig:
    factory: str = field("mlp", "The network.", factory_or("mlp"))
    hidden: tuple[int, ...] = field(
        (16, 16), "Widths of the ReLU layers. `()` is a linear model.", between(1, 65_536)
    )
    dropout: float | tuple[float, ...] = field(
        0.0, "Dropout after the hidden layers: one rate for all, or one for each.", FRACTION
    )
    input_dropout: float = field(0.0, "Dropout on the features.", FRACTION)
    prior_bias: bool = added(False, "Start the output bias at the classes' shares, not at 0.")

    @property
    def is_built_in(self) -> bool:
        """Whether this is the MLP, which NumPy can run from its weights alone."""
        return self.factory == "mlp"

    @property
    def dropout_rates(self) -> tuple[float, ...]:
        """One rate for each hidden layer."""
        if isinstance(self.dropout, tuple):
            return self.dropout
        return (self.dropout,) * len(self.hidden)


@dataclass(frozen=True)
class OptimizerConfig:
    name: str = field("rmsprop", "The update rule.", factory_or("rmsprop", "adam", "sgd"))
    learning_rate: float = field(1e-3, "Step size.", POSITIVE)
    schedule: str = field(
        "constant",
        "The rate over the steps. `linear` falls to 0.",
        factory_or("constant", "linear"),
    )
    momentum: float = field(0.0, "Momentum of `sgd`.", FRACTION)
    weight_decay: float = field(0.0, "Decoupled decay of all weight matrices.", NON_NEGATIVE)
    bias_rate: float = added(1.0, "Multiplies the biases' steps.", NON_NEGATIVE)
    sparse: bool = field(False, "Step only the batch's rows of the first kernel (plain `sgd`).")


@dataclass(frozen=True)
class PenaltyConfig:
    factory: str = field("l1_l2", "The term added to the loss.", factory_or("l1_l2"))
    l1: float = field(0.0, "Factor of the hidden weights' absolute values.", NON_NEGATIVE)
    l2: float = field(0.0, "Factor of the hidden weights' squares.", NON_NEGATIVE)


@dataclass(frozen=True)
class TrainConfig:
    epochs: int = field(20, "Most passes over the training rows.", between(1, 100_000))
    row_budget: int = added(
        0, "On large data, only as many epochs as it takes to see this many rows.", NON_NEGATIVE
    )
    batch_size: int = field(512, "Rows per step.", POSITIVE)
    step: str = added("", "A train step of your own. Empty is the built-in one.", factory_or(""))
    extras: str = added(
        "", "Works out more `batch.extras` from each fold's training rows.", factory_or("")
    )
    loss: str = field(
        "cross_entropy", "What training minimizes.", factory_or("cross_entropy", "squared_error")
    )
    class_weight: str = field(
        "none", "`balanced` gives every class the same total weight.", one_of("none", "balanced")
    )
    monitor: str = field(
        "loss",
        "What picks the best epoch and drives both patiences: validation loss, alone or penalized.",
        one_of("loss", "penalized_loss"),
    )
    early_stop: int = field(0, "Stop after this many epochs without gain. 0 is off.", NON_NEGATIVE)
    min_gain: float = added(0.0, "A gain no larger than this delays no early stop.", NON_NEGATIVE)
    plateau: int = field(0, "Cut the rate after this many such epochs. 0 is off.", NON_NEGATIVE)
    plateau_factor: float = field(0.1, "What a cut multiplies the rate by.", OPEN_FRACTION)
    refit: bool = field(False, "Train afresh on training and validation rows to the best epoch.")
    refit_below: int = added(0, "Refit only with fewer rows than this. 0 is any.", NON_NEGATIVE)
    calibrate: bool = added(False, "Correct the model's confidence on the validation rows.")
    threshold: str = added(
        "half",
        "Where two classes part. `auto` tunes a rare class's F1 on the validation rows.",
        one_of("half", "auto"),
    )
    continue_from: str = field(
        "", "A finished run to go on from, or the name of a shipped config to train first."
    )
    metrics: tuple[str, ...] = field((), "Extra validation metrics per epoch.", factory_or())
    layer_stats: bool = added(False, "Record each layer's norms and its share of dead units.")
    checkpoint_seconds: float = field(30.0, "Time between checkpoints.", NON_NEGATIVE)


@dataclass(frozen=True)
class Config:
    """A checked, immutable config. Factories receive one of these."""

    seed: int = field(0, "Drives initial weights, batch order and dropout.", SEED)
    backend: str = field("jax", "What does the arithmetic.", one_of("jax", "numpy"))
    data: DataConfig = DataConfig()
    features: FeatureConfig = FeatureConfig()
    model: ModelConfig = ModelConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    penalty: PenaltyConfig = PenaltyConfig()
    train: TrainConfig = TrainConfig()
    options: tuple[tuple[str, Any], ...] = field((), "Free fields for your own factories.")

    def option(self, name: str) -> Any:
        """The value of `config.options.<name>`."""
        if name not in dict(self.options):
            raise UserError(f"The config does not set config.options.{name}.")
        return dict(self.options)[name]
