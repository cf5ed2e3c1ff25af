"""Where a data set's named splits come from: TFDS, the packaged copy or a user's files."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from imdb_jax.config.schema import IN_MEMORY, DataConfig
from imdb_jax.data.examples import Examples
from imdb_jax.data.holdout import in_hash_order
from imdb_jax.data.imdb import corpus, packaged
from imdb_jax.data.readers import folders
from imdb_jax.data.reading import read_labelled
from imdb_jax.data.specs import Slice
from imdb_jax.errors import UserError
from imdb_jax.files import typed_path

Selection = dict[str, np.ndarray]  # row numbers, by split


@dataclass(frozen=True)
class Source:
    splits: dict[str, Callable[[], Examples]]  # each is read when first needed
    label_names: tuple[str, ...]
    notes: list[str] = field(default_factory=list)  # reading a split may add to these
    in_tfds_order: bool = False  # or else in hash order
    without_test: str = "There is no test split. Training takes one from --config.data.test=FILE."

    def has(self, slices: Sequence[Slice]) -> bool:
        return all(part.split in self.splits for part in slices)

    def select(self, slices: Sequence[Slice]) -> Selection:
        selection: Selection = {}
        for part in slices:
            examples = self.splits[part.split]()
            bounds = part.bounds(len(examples))
            if not self.in_tfds_order:
                bounds = _first_copy(examples, bounds[0]), _first_copy(examples, bounds[1])
            earlier = selection.get(part.split, np.arange(0))
            selection[part.split] = np.concatenate([earlier, np.arange(*bounds)])
        return selection

    def take(self, selection: Selection) -> Examples:
        parts = [self.splits[split]().take(rows) for split, rows in selection.items()]
        return in_hash_order(sum(parts[1:], parts[0]))


def open_source(config: DataConfig, *, quiet: bool) -> Source:
    if config.source == "imdb":
        return _open_imdb(quiet)
    if config.source == IN_MEMORY:
        raise UserError("This run's texts were given in Python. Give them, or a file, again.")
    if not config.source:
        raise UserError("data.source is empty. Give imdb, or the path of a file or folder.")
    path = typed_path(config.source)
    parts = folders.named_splits(path) or {"train": path}
    train, names, notes = read_labelled(parts.pop("train"), config)
    source = in_memory(train, names, notes)

    def read_test() -> Examples:
        test, _, test_notes = read_labelled(parts["test"], config, names)
        notes.extend(test_notes)
        return in_hash_order(test)

    if "test" in parts:
        source.splits["test"] = functools.cache(read_test)
    if "validation" in parts and not config.validation:
        notes.append(f"To validate on {parts['validation']}, give it as --config.data.validation.")
    return source


def in_memory(train: Examples, label_names: tuple[str, ...], notes: list[str]) -> Source:
    ordered = in_hash_order(train)
    return Source({"train": lambda: ordered}, label_names, notes)


def _open_imdb(quiet: bool) -> Source:
    if not corpus.is_prepared():
        if copy := packaged.find():
            return Source(
                {"train": functools.cache(lambda: in_hash_order(packaged.load(copy)))},
                corpus.LABEL_NAMES,
                ["IMDB reviews from the packaged copy of the training split."],
                without_test="The packaged copy has no test split: `imdb-jax prepare` gets it.",
            )
        corpus.prepare(quiet=quiet)
    load = functools.cache(corpus.load_split)
    return Source(
        {split: functools.partial(load, split) for split in corpus.SPLITS},
        corpus.LABEL_NAMES,
        [f"IMDB reviews from TFDS imdb_reviews, prepared in {corpus.data_folder()}."],
        in_tfds_order=True,
    )


def _first_copy(examples: Examples, row: int) -> int:
    """Moves a slice's bound back, so that it does not part the copies of a text."""
    if row == len(examples):
        return row
    return int(np.searchsorted(examples.hashes, examples.hashes[row]))
