"""From a `DataConfig` to training, validation and test examples."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from imdb_jax.config.schema import IN_MEMORY, DataConfig
from imdb_jax.config.values import is_split
from imdb_jax.data import earlier_splits
from imdb_jax.data.examples import Dataset, Examples
from imdb_jax.data.imdb import corpus, packaged
from imdb_jax.data.in_memory import InMemory
from imdb_jax.data.overlap import Seen
from imdb_jax.data.parts import read_parts
from imdb_jax.data.reading import read_labelled
from imdb_jax.data.source import in_memory, open_source
from imdb_jax.data.splits import Rows, gather, split
from imdb_jax.display.phrases import listed, quoted
from imdb_jax.errors import UserError
from imdb_jax.paths import typed_path

_FILE_FIELDS = (
    *("text_column", "label_column", "group_column", "encoding"),
    *("weight_column", "time_column", "extra_columns"),
)
_SPLIT_FIELDS = ("fold", "split_seed", "validation_size", "train_size", "label_noise")


class Loader:
    """Reads and groups a source once, however many folds, sizes and seeds are taken from it.

    `given` stands in the place of `data.source`.
    """

    def __init__(self, given: InMemory | None = None, *, quiet: bool = False) -> None:
        self._given, self._quiet = given, quiet
        self._rows: dict[DataConfig, Rows] = {}

    def load(self, config: DataConfig) -> Dataset:
        return split(self.rows(config), config)

    def rows(self, config: DataConfig) -> Rows:
        """The same object for all configs that differ only in how they split it."""
        config = dataclasses.replace(config, **{n: getattr(DataConfig, n) for n in _SPLIT_FIELDS})
        if config not in self._rows:
            self._rows[config] = self._gather(config)
        return self._rows[config]

    def _gather(self, config: DataConfig) -> Rows:
        if self._given:
            _refuse_without_file(config, _FILE_FIELDS, "texts in memory")
            source = in_memory(*self._given.labelled(config), config)
            return gather(source, dataclasses.replace(config, source=""))
        if config.source == "imdb":
            _refuse_without_file(config, (*_FILE_FIELDS, "labels"), "the IMDB corpus")
        return gather(open_source(config, quiet=self._quiet), config)


def load_dataset(config: DataConfig, *, quiet: bool = False) -> Dataset:
    """Reads and splits the data. `quiet` silences the progress of a download."""
    return Loader(quiet=quiet).load(config)


def load_with_test(config: DataConfig, seen: Seen) -> Dataset:
    """A trained model's data, to score its test split. Refuses data that has changed since."""
    remedy = "Evaluate on a labelled file with --input FILE."
    if not config.test:
        raise UserError(f"data.test is empty, so there is no test split. {remedy}")
    # Whatever the labels look like, they were classes to this model.
    config = dataclasses.replace(config, task="classes")
    dataset = load_dataset(config)
    # A split may have come since: the packaged copy of IMDB has no test split.
    now = {name: value for name, value in dataset.fingerprints.items() if value}
    fingerprints = seen.fingerprints
    changed = [name for name in now if fingerprints.get(name) not in (None, now[name])]
    if changed and (as_it_was := earlier_splits.with_its_test(dataset, config, seen)):
        dataset = as_it_was
    elif changed:
        paths = [config.source, config.validation, config.test]
        if "train" not in changed:
            paths = [getattr(config, name) for name in changed]
        files = [quoted(path, 200) for path in paths if path and not is_split(path)]
        raise UserError(
            f"The {listed(changed)} rows have changed since training: "
            f"{' or '.join(files) or quoted(config.source, 200)} is not as it was, or an earlier "
            f"release cut it into other slices. {remedy}"
        )
    if not fingerprints and "train" in config.test and config.source != "imdb":
        raise UserError(
            f"This model file does not record its rows, so data.test ({quoted(config.test)}) may "
            f"now take in rows that it was trained on. Give its run's folder. Or: {remedy}"
        )
    if not dataset.test:
        cause = "There is no test split."
        if dataset.whole_test:
            cause = "Every test row copies or nearly copies a training row."
        elif config.source == "imdb":
            cause = dataset.notes[-1]
        raise UserError(f"{cause} {remedy}")
    return dataset


def training_rows(config: DataConfig, seen: Seen) -> Examples | None:
    """The rows that a model was trained or validated on. None if they are no longer there."""
    if config.source == "imdb" and not (corpus.is_prepared() or packaged.find()):
        return None
    config = dataclasses.replace(config, test="")
    try:
        pool, given, _ = read_parts(open_source(config, quiet=True), config)
    except UserError:
        return None
    return seen.rows_of(pool.examples + given.examples if given else pool.examples)


def split_again(examples: Examples, label_names: tuple[str, ...], config: DataConfig) -> Dataset:
    """How `config` would split these rows if they were its source."""
    config = dataclasses.replace(config, source="", test="")
    return split(gather(in_memory(examples, label_names, [], config), config), config)


def load_labelled(
    path: Path, config: DataConfig, label_names: tuple[str, ...]
) -> tuple[Examples, tuple[str, ...]]:
    """A file's rows in its own order, labelled as a model with `label_names` is, and notes."""
    examples, _, notes = read_labelled(typed_path(path), config, label_names)
    return examples, tuple(notes)


def examples_from_texts(
    texts: Sequence[str],
    labels: Sequence[object],
    label_names: tuple[str, ...],
    config: DataConfig | None = None,
) -> Examples:
    """Like `load_labelled`, for lists."""
    return InMemory.of(texts, labels).labelled(config or DataConfig(), label_names)[0]


def _refuse_without_file(config: DataConfig, fields: Sequence[str], source: str) -> None:
    if any(part and not is_split(part) for part in (config.validation, config.test)):
        return
    for name in fields:
        if getattr(config, name) not in ("", (), IN_MEMORY):
            raise UserError(
                f"data.{name} describes a file and does not apply to {source}. "
                "Remove it, or name the file with --config.data.source=PATH."
            )
