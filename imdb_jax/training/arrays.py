"""A data set as the numbers that a trial trains on."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from imdb_jax.config import factories
from imdb_jax.config.loading import ConfigLike
from imdb_jax.config.schema import Config, FeatureConfig
from imdb_jax.data.dataset import Loader
from imdb_jax.data.examples import Dataset, Examples
from imdb_jax.errors import UserError
from imdb_jax.features import kinds
from imdb_jax.features.featurizer import Featurizer, Rows
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.scoring import tasks
from imdb_jax.scoring.task import Task
from imdb_jax.storage.tensor_file import Arrays
from imdb_jax.training.inputs import (
    Extras,
    Labels,
    Overrides,
    PerRow,
    Texts,
    given_rows,
    resolve_config,
)


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """The training, validation or test rows of `load_arrays`, or of a `train.extras` factory.

    It has `features`, `labels`, `texts`, `ids`, `weights` and `extras`, each with an item a row.

    Args:
        rows: The features, as the featurizer gives them.
        examples: The texts, and all that they carry.

    >>> texts = [f"{word} film {n}" for n in range(20) for word in ("poor", "fine")]
    >>> train = load_arrays("baseline", texts=texts, labels=["bad", "good"] * 20).train
    >>> [texts[number] for number in train.ids] == train.texts
    True
    """

    rows: Rows
    examples: Examples

    @cached_property
    def features(self) -> Any:
        """float32 [rows, features]: a SciPy CSR array, or for vectors alone a NumPy array."""
        from scipy.sparse import csr_array

        if not isinstance(rows := self.rows, SparseRows):
            return rows.dense()
        return csr_array((rows.values, rows.columns, rows.starts), (len(rows), rows.width))

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's label. A class is an index into `label_names`."""
        labels = self.examples.labels
        return labels.astype(np.int32) if np.issubdtype(labels.dtype, np.integer) else labels

    @property
    def texts(self) -> list[str]:
        return self.examples.texts

    @property
    def ids(self) -> np.ndarray:
        """Each row's number in its source, from 0."""
        return self.examples.ids

    @cached_property
    def weights(self) -> np.ndarray | None:
        """The rows' own weights, scaled to a mean of 1. None if the data has none."""
        given = self.examples.weights
        return None if given is None else (given / given.mean()).astype(np.float32)

    @property
    def extras(self) -> Mapping[str, np.ndarray]:
        return self.examples.extras

    def __repr__(self) -> str:
        return f"Split(rows={len(self.rows):_}, features={self.rows.width:_})"


@dataclass(frozen=True, eq=False, repr=False)
class TrainingData:
    featurizer: Featurizer
    task: Task
    train: Split
    validation: Split | None  # None when refitting
    flipped: np.ndarray  # the training rows whose labels `data.label_noise` changed
    test: Split | None = None  # only from `load_arrays`: training never sees it
    class_sizes: tuple[int, ...] = ()  # as in `Dataset`

    @property
    def label_names(self) -> tuple[str, ...]:
        return self.task.names

    @cached_property
    def feature_names(self) -> list[str]:
        """The term in each column."""
        return [self.featurizer.name(column) for column in range(self.featurizer.width)]

    @property
    def fingerprint(self) -> str:
        """Of the training rows and their features."""
        return self.train.examples.fingerprint + self.featurizer.fingerprint

    @cached_property
    def scored_rows(self) -> Rows:
        """What is scored after each epoch: the validation rows, and then the flipped ones."""
        flipped = self.train.rows.take(self.flipped)
        if self.validation is None:
            return flipped
        return self.validation.rows.followed_by(flipped) if len(flipped) else self.validation.rows

    def row_weights(self, config: Config, split: Split) -> np.ndarray:
        """Each row's weight in the loss: its label's times its own. An unknown label has 0."""
        balanced = config.train.class_weight == "balanced"
        weights = self.task.row_weights(split.labels, balanced=balanced)
        return weights if split.weights is None else weights * split.weights

    def extras(self, config: Config) -> dict[str, np.ndarray]:
        """What `batch.extras` holds of the training rows. A factory is shown no other rows."""
        extras, name = dict(self.train.extras), config.train.extras
        if not name:
            return extras
        factory = factories.find(name)
        asked = factories.asked_for(factory, outputs=self.task.outputs)
        made = factory(config, self.train, **asked)
        rows = len(self.train.rows)
        if not isinstance(made, Mapping) or any(np.shape(a)[:1] != (rows,) for a in made.values()):
            raise UserError(
                f"{name} must return a dictionary of arrays, each with a row for each of the "
                f"{rows:,} training rows."
            )
        return extras | {key: np.asarray(array) for key, array in made.items()}

    def with_prior_bias(self, config: Config, params: Arrays) -> Arrays:
        """Applies `model.prior_bias`. Refuses before training what calibration would after it."""
        has_layer = params.keys() >= {"output.kernel", "output.bias"}
        shape = params["output.bias"].shape if has_layer else ()
        if (config.model.prior_bias or config.train.calibrate) and shape != (self.task.outputs,):
            raise UserError(
                "model.prior_bias and train.calibrate need a last layer named `output`, with a "
                f"bias and a width of {self.task.outputs}. A factory with a parameter named "
                "`outputs` is told that width. Or set both fields to false."
            )
        if not config.model.prior_bias:
            return params
        return params | {"output.bias": self.task.prior_logits().astype(np.float32)}

    def __repr__(self) -> str:
        return f"TrainingData(train={self.train}, validation={self.validation}, test={self.test})"


def task_of(dataset: Dataset, train: Examples) -> Task:
    return tasks.named(dataset.task).fit(dataset.label_names, train.labels, train.weights)


def training_data(
    config: FeatureConfig, dataset: Dataset, *, refit: bool = False, cache: bool = True
) -> TrainingData:
    """With `refit`, the validation rows are training rows too."""
    train = dataset.train + dataset.untested_validation if refit else dataset.train
    held_out = None if refit else dataset.validation
    # A refit has subwords if the model that was validated has them.
    featurizer, rows = kinds.fit(config, train, held_out, disk=cache, deciding=len(dataset.train))
    validation = Split(rows[1], held_out) if held_out else None
    return TrainingData(
        featurizer,
        task_of(dataset, train),
        Split(rows[0], train),
        validation,
        dataset.flipped,
        class_sizes=dataset.class_sizes,
    )


def load_arrays(
    config: ConfigLike = "baseline",
    *,
    overrides: Overrides = None,
    texts: Texts = None,
    labels: Labels = None,
    weights: PerRow = None,
    groups: PerRow = None,
    times: PerRow = None,
    extras: Extras = None,
) -> TrainingData:
    """The splits that a run of this config sees, for a training loop of your own.

    `train`, `validation` and `test` each have `features` (a SciPy CSR array), `labels` (indices
    into `label_names`) and `texts`. `test` is None where the data has no test split.
    `feature_names` has the term in each column.

    Args:
        config: A shipped config's name, a path, or a config from `load_config`.
        overrides: Fields to change, as in `{"features.vocab_size": 500}`.
        texts: Texts to use in place of `data.source`.
        labels: A label for each of the texts.
        weights: Each text's weight in the loss, as in `data.weight_column`.
        groups: Texts with equal values stay on one side of a split, as in `data.group_column`.
        times: A date or a number for each text, as in `data.time_column`.
        extras: Arrays by name, with a row for each text, which reach a step as `batch.extras`.

    >>> texts = [f"{word} film {n}" for n in range(20) for word in ("poor", "fine")]
    >>> data = load_arrays("baseline", texts=texts, labels=["bad", "good"] * 20)
    >>> data.train.features.shape[0], len(data.validation.texts), data.label_names
    (32, 8, ('bad', 'good'))
    >>> data.feature_names[4]  # the commonest word, after Keras's four reserved columns
    'film'
    """
    given = given_rows(texts, labels, weights, groups, times, extras)
    resolved = resolve_config(config, overrides, given)
    dataset = Loader(given, quiet=False).load(resolved.data)
    data = training_data(resolved.features, dataset, cache=False)
    test = (
        Split(data.featurizer.transform(dataset.test.texts), dataset.test) if dataset.test else None
    )
    return dataclasses.replace(data, test=test)
