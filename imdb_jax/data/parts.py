"""The rows that `data.train_split`, `data.validation` and `data.test` name."""

from dataclasses import dataclass, replace

import numpy as np

from imdb_jax.config.schema import DataConfig
from imdb_jax.config.values import is_split
from imdb_jax.data import holdout, specs
from imdb_jax.data.examples import Examples
from imdb_jax.data.readers.listing import matches
from imdb_jax.data.reading import read_like, read_test
from imdb_jax.data.source import Selection, Source
from imdb_jax.display.phrases import quoted
from imdb_jax.errors import UserError
from imdb_jax.paths import typed_path

_HASH_ORDER = "Slices take rows in the order of their texts' hashes, not in file or TFDS order."


@dataclass(frozen=True)
class Part:
    examples: Examples
    origin: Selection  # a separate file counts as a split named by its path
    is_corpus: bool = False  # IMDB's splits and slices are scored whole, as others score them

    def shares_rows(self, other: "Part | None") -> bool:
        return other is not None and any(
            np.isin(rows, other.origin.get(split, ())).any() for split, rows in self.origin.items()
        )


def read_parts(source: Source, config: DataConfig) -> tuple[Part, Part | None, Part | None]:
    """Training, validation and test."""
    pool = _read_part(source, config, "train_split")
    if pool is None:
        raise UserError(f"data.train_split is {quoted(config.train_split)}. {source.without_test}")
    validation, test = (_read_part(source, config, field) for field in ("validation", "test"))
    if validation and not is_split(config.validation):
        validation = replace(validation, examples=validation.examples.numbered_after(pool.examples))
    _refuse_shared_rows(pool, {"validation": validation, "test": test}, config)
    _require_all_classes(pool.examples, source.label_names, config)
    if config.test and not test and config.source == "imdb":
        source.notes.append(source.without_test)
    if config.validation and not validation:
        source.notes.append("There is no test split to validate on, so rows are held out instead.")
    return pool, validation, test


def _read_part(source: Source, config: DataConfig, field: str) -> Part | None:
    """The rows that a field names, or None if it is empty or the source lacks their split."""
    value = getattr(config, field)
    if field != "train_split" and not is_split(value):
        return _read_file(source, config, field) if value else None
    selected = source.select(specs.parse(value, field))
    if selected is None:
        return None
    if not selected[0]:
        raise UserError(f"data.{field} is {quoted(value)}, which selects no rows.")
    if "[" in value and not source.in_tfds_order and _HASH_ORDER not in source.notes:
        source.notes.append(_HASH_ORDER)
    return Part(*selected, is_corpus=config.source == "imdb")


def _read_file(source: Source, config: DataConfig, field: str) -> Part:
    path = typed_path(getattr(config, field))
    if not matches(path):
        raise UserError(
            f"data.{field} is {quoted(str(path), 200)}, which is neither a file nor a split "
            "such as test or train[80%:]."
        )
    read = read_test if field == "test" else read_like
    examples, notes = read(path, config, source.label_names)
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
