"""Where a data set's named splits come from: TFDS, the packaged copy or a user's files."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from imdb_jax.config.schema import IN_MEMORY, DataConfig
from imdb_jax.data import grouping
from imdb_jax.data.examples import Examples
from imdb_jax.data.holdout import in_hash_order
from imdb_jax.data.imdb import corpus, packaged
from imdb_jax.data.matching import UnlabelledError
from imdb_jax.data.overlap import is_imdb_split
from imdb_jax.data.readers.listing import named_splits
from imdb_jax.data.reading import read_labelled, read_test
from imdb_jax.data.specs import Slice
from imdb_jax.errors import UserError
from imdb_jax.paths import typed_path

Selection = dict[str, np.ndarray]  # row numbers, by split


@dataclass(frozen=True)
class Source:
    splits: dict[str, Callable[[], Examples | None]]  # each is read when first needed
    label_names: tuple[str, ...]
    group_by: str  # `data.group_by`, but never `auto`
    notes: list[str] = field(default_factory=list)  # reading a split may add to these
    in_tfds_order: bool = False  # or else in hash order
    without_test: str = "There is no test split. Training takes one from --config.data.test=FILE."

    def select(self, slices: Sequence[Slice]) -> tuple[Examples, Selection] | None:
        """The rows in hash order, and where they come from. None if a split is missing."""
        parts, selection = [], dict[str, np.ndarray]()
        for part in slices:
            examples = self.splits[part.split]() if part.split in self.splits else None
            if examples is None:
                return None
            if part.split != "train":
                examples = examples.numbered_after(cast(Examples, self.splits["train"]()))
            start, stop = part.bounds(len(examples))
            rows = np.arange(start, stop)
            if len(rows) < len(examples):
                if not self.in_tfds_order:
                    rows = _whole_groups(grouping.group(examples, self.group_by), start, stop)
                examples = examples.take(rows)
            parts.append(examples)
            selection[part.split] = np.concatenate([selection.get(part.split, rows[:0]), rows])
        if len(parts) == 1 and not self.in_tfds_order:
            return parts[0], selection
        return in_hash_order(sum(parts[1:], parts[0])), selection


def open_source(config: DataConfig, *, quiet: bool) -> Source:
    if config.source == "imdb":
        return _open_imdb(_group_by(config, is_imdb=True), quiet)
    if config.source == IN_MEMORY:
        raise UserError("This run's texts were given in Python. Give them, or a file, again.")
    if not config.source:
        raise UserError("data.source is empty. Give imdb, or the path of a file or folder.")
    path = typed_path(config.source)
    parts = named_splits(path) or {"train": path}
    train, names, notes = read_labelled(parts.pop("train"), config)
    source = in_memory(train, names, notes, config)

    def test_split() -> Examples | None:
        try:
            test, test_notes = read_test(parts["test"], config, names)
        except UnlabelledError as error:  # as the test splits of many public sets are
            notes.append(f"{error} There is no test score.")
            return None
        notes.extend(test_notes)
        return in_hash_order(test)

    if "test" in parts:
        source.splits["test"] = functools.cache(test_split)
    if "validation" in parts and not config.validation:
        notes.append(f"To validate on {parts['validation']}, give it as --config.data.validation.")
    return source


def in_memory(
    train: Examples, label_names: tuple[str, ...], notes: list[str], config: DataConfig
) -> Source:
    # Texts are quickest to go through while they are in the order in which they lie in memory.
    ordered = in_hash_order(train.replace(normalized_hashes=train.normalized_hashes))
    group_by = _group_by(config, is_imdb=is_imdb_split(ordered))
    return Source({"train": lambda: ordered}, label_names, group_by, notes)


def _group_by(config: DataConfig, *, is_imdb: bool) -> str:
    if config.group_by != "auto":
        return config.group_by
    return "exact" if is_imdb else "near_copies"


def _open_imdb(group_by: str, quiet: bool) -> Source:
    if not corpus.is_prepared():
        if copy := packaged.find():
            return Source(
                {"train": functools.cache(lambda: in_hash_order(packaged.load(copy)))},
                corpus.LABEL_NAMES,
                group_by,
                ["IMDB reviews from the packaged copy of the training split."],
                without_test="The packaged copy has no test split: `imdb-jax prepare` gets it.",
            )
        corpus.prepare(quiet=quiet)
    load = functools.cache(corpus.load_split)
    return Source(
        {split: functools.partial(load, split) for split in corpus.SPLITS},
        corpus.LABEL_NAMES,
        group_by,
        [f"IMDB reviews from TFDS imdb_reviews, prepared in {corpus.data_folder()}."],
        in_tfds_order=True,
    )


def _whole_groups(examples: Examples, start: int, stop: int) -> np.ndarray:
    """A slice of the rows in the order of their groups. Its bounds move back, to part no group."""
    order = np.argsort(examples.groups)
    groups = examples.groups[order]
    first, last = (
        row if row == len(groups) else np.searchsorted(groups, groups[row]) for row in (start, stop)
    )
    return np.sort(order[first:last])
