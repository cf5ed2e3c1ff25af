"""Dealing a source's rows, and any further files, into training, validation and test."""

from dataclasses import dataclass

import numpy as np

from imdb_jax.config.schema import DataConfig
from imdb_jax.config.values import is_split
from imdb_jax.data import holdout, specs
from imdb_jax.data.examples import Dataset, Examples
from imdb_jax.data.overlap import rows_also_in
from imdb_jax.data.reading import read_labelled
from imdb_jax.data.source import Selection, Source
from imdb_jax.data.wording import counted, quoted
from imdb_jax.errors import UserError
from imdb_jax.files import typed_path

_HASH_ORDER = "Slices take rows in the order of their texts' hashes, not in file or TFDS order."
_OPTIMISTIC = "The test split chooses the best epoch here, so its figure is optimistic."


@dataclass(frozen=True)
class Part:
    examples: Examples
    origin: Selection  # a separate file counts as a split named by its path

    def shares_rows(self, other: "Part | None") -> bool:
        return other is not None and any(
            np.isin(rows, other.origin.get(split, ())).any() for split, rows in self.origin.items()
        )


@dataclass(frozen=True)
class Rows:
    """All that the folds of a source share: everything but the choice of held-out rows."""

    pool: Examples
    validation: Examples | None  # None if rows of the pool are to be held out
    test: Examples | None
    label_names: tuple[str, ...]
    notes: tuple[str, ...]


def gather(source: Source, config: DataConfig) -> Rows:
    notes = source.notes
    pool = read_part(source, config, "train_split")
    if pool is None:
        raise UserError(f"data.train_split is {quoted(config.train_split)}. {source.without_test}")
    given = read_part(source, config, "validation") if config.validation else None
    test = read_part(source, config, "test") if config.test else None
    _refuse_shared_rows(pool, {"validation": given, "test": test}, config)
    _require_all_classes(pool.examples, source.label_names, config)

    if config.test and not test and config.source == "imdb":
        notes.append(source.without_test)
    if given and (("test" in given.origin and not test) or given.shares_rows(test)):
        notes.append(_OPTIMISTIC)
    if config.validation and not given:
        notes.append("There is no test split to validate on, so rows are held out instead.")
    for name, part in (("validation", given), ("test", test)):
        # The corpus's own few repeats are the same in every run; `inspect` counts them.
        is_corpus = source.in_tfds_order and part and part.origin.keys() <= source.splits.keys()
        if part and not is_corpus and (shared := rows_also_in(pool.examples, part.examples)):
            notes.append(
                f"The {name} rows include the text of {counted(shared, 'training row')}, "
                f"which flatters the {name} figures."
            )
    validation, test_rows = (part.examples if part else None for part in (given, test))
    return Rows(pool.examples, validation, test_rows, source.label_names, tuple(notes))


def split(rows: Rows, config: DataConfig) -> Dataset:
    notes, seed = list(rows.notes), config.split_seed
    if rows.validation:
        train, validation = rows.pool, rows.validation
        if config.validation_size != DataConfig.validation_size:
            notes.append("data.validation is given, so data.validation_size holds nothing out.")
    else:
        is_held = holdout.hold_out(rows.pool, config.validation_size, seed, config.fold)
        train, validation = (rows.pool.take(np.flatnonzero(side)) for side in (~is_held, is_held))

    if config.train_size > len(train):
        notes.append(
            f"data.train_size is {config.train_size:,}, but there are only "
            f"{len(train):,} training rows: all are kept."
        )
    elif config.train_size:
        train = train.take(holdout.subset(train, config.train_size, seed))
    flipped = np.arange(0)
    if config.label_noise:
        train, flipped = holdout.flip_labels(train, config.label_noise, len(rows.label_names), seed)
        notes.append(f"Changed the labels of {counted(len(flipped), 'training row')} at random.")
    return Dataset(train, validation, rows.test, rows.label_names, tuple(notes), flipped)


def read_part(source: Source, config: DataConfig, field: str) -> Part | None:
    """The rows that a field names, or None if the source lacks their split."""
    value = getattr(config, field)
    if field != "train_split" and not is_split(value):
        return _read_file(source, config, field)
    slices = specs.parse(value, field)
    if not source.has(slices):
        return None
    if "[" in value and not source.in_tfds_order and _HASH_ORDER not in source.notes:
        source.notes.append(_HASH_ORDER)
    selection = source.select(slices)
    examples = source.take(selection)
    if not examples:
        raise UserError(f"data.{field} is {quoted(value)}, which selects no rows.")
    return Part(examples, selection)


def _read_file(source: Source, config: DataConfig, field: str) -> Part:
    path = typed_path(getattr(config, field))
    if not path.exists():
        raise UserError(
            f"data.{field} is {quoted(str(path), 200)}, which is neither a file nor a split "
            "such as test or train[80%:]."
        )
    examples, _, notes = read_labelled(path, config, source.label_names)
    source.notes.extend(notes)
    is_source = path.resolve() == typed_path(config.source).resolve()
    name = "train" if is_source else str(path.resolve())
    return Part(holdout.in_hash_order(examples), {name: np.arange(len(examples))})


def _refuse_shared_rows(pool: Part, others: dict[str, Part | None], config: DataConfig) -> None:
    for field, part in others.items():
        if pool.shares_rows(part):
            raise UserError(
                f"data.train_split ({quoted(config.train_split)}) and data.{field} "
                f"({quoted(getattr(config, field))}) share rows. Keep them apart, as "
                f"train[:60%] and train[60%:] are, or leave data.{field} empty."
            )


def _require_all_classes(train: Examples, names: tuple[str, ...], config: DataConfig) -> None:
    for name, count in zip(names, np.bincount(train.labels, minlength=len(names)), strict=True):
        if not count:
            raise UserError(
                f"data.train_split ({quoted(config.train_split)}) has no row labelled "
                f"{quoted(name)}. Training needs all classes: take more rows."
            )
