"""Dealing a source's rows into training, validation and test, with no text on two sides."""

from dataclasses import dataclass, field

import numpy as np

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import grouping, holdout
from imdb_jax.data.examples import Dataset, Examples
from imdb_jax.data.overlap import also_in, unless_official
from imdb_jax.data.parts import Part, read_parts
from imdb_jax.data.source import Source
from imdb_jax.display.phrases import counted

OPTIMISTIC = "The test split chooses the best epoch here, so its figure is optimistic."


@dataclass
class Rows:
    """All that the folds of a source share: everything but the choice of held-out rows."""

    pool: Examples
    label_names: tuple[str, ...]
    notes: list[str]
    validation: Examples | None = None  # None if rows of the pool are to be held out
    test: Examples | None = None  # this and the rest are as in `Dataset`
    left_out: dict[str, int] = field(default_factory=dict)
    whole_test: Examples | None = None
    validates_on_test: bool = False


def gather(source: Source, config: DataConfig) -> Rows:
    pool, given, test = read_parts(source, config)
    rows = Rows(pool.examples, source.label_names, source.notes)
    if given:
        _add_validation(rows, given, config)
    if test:
        _add_test(rows, test, given)
    if rows.validates_on_test or (given and "test" in given.origin and not test):
        rows.notes.append(OPTIMISTIC)
    _note_shared_groups(rows)
    if not rows.validation:
        rows.pool = grouping.group(rows.pool, source.group_by)
        rows.notes += grouping.describe(rows.pool, source.group_by, config.group_column)
    return rows


def split(rows: Rows, config: DataConfig) -> Dataset:
    notes, seed = list(rows.notes), config.split_seed
    if rows.validation:
        train, validation = rows.pool, rows.validation
        for name in ("validation_size", "fold"):
            if getattr(config, name) != getattr(DataConfig, name):
                notes.append(f"data.validation is given, so data.{name} holds nothing out.")
    else:
        is_held = holdout.hold_out(rows.pool, config.validation_size, seed, config.fold)
        train, validation = rows.pool.take(~is_held), rows.pool.take(is_held)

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
    return Dataset(
        train,
        validation,
        rows.test,
        rows.label_names,
        tuple(notes),
        flipped,
        rows.left_out,
        rows.whole_test,
        rows.validates_on_test,
        class_sizes=rows.pool.counts,
    )


def _add_validation(rows: Rows, given: Part, config: DataConfig) -> None:
    rows.validation = given.examples
    if given.is_corpus:
        return
    is_seen = also_in(given.examples, rows.pool)
    # Format 1's runs have `exact`, and resume only if the same rows choose their epoch.
    if config.group_by != "exact":
        rows.validation = _leave_out(rows, "validation", given.examples, is_seen)
    elif is_seen.any():
        rows.notes.append(
            f"Training sees the text of {counted(is_seen.sum(), 'validation row')} too, which "
            "flatters the validation scores. --config.data.group_by=auto leaves them out."
        )


def _add_test(rows: Rows, test: Part, given: Part | None) -> None:
    """Leaves out what the model sees, unless the config validates on the test rows on purpose."""
    examples = rows.whole_test = test.examples
    is_seen = np.zeros(len(examples), bool) if test.is_corpus else also_in(examples, rows.pool)
    rows.validates_on_test = test.shares_rows(given)
    if given and rows.validation and not (given.is_corpus and test.is_corpus):
        in_either = is_seen | also_in(examples, rows.validation)
        rows.validates_on_test |= bool(in_either.all() and not is_seen.all())
        is_seen = is_seen if rows.validates_on_test else in_either
    rows.test = _leave_out(rows, "test", examples, unless_official(examples, is_seen))


def _leave_out(rows: Rows, name: str, examples: Examples, is_seen: np.ndarray) -> Examples | None:
    count = int(is_seen.sum())
    if count == len(examples):
        outcome = "there is no test score" if name == "test" else "rows are held out instead"
        rows.notes.append(f"Training sees the text of every {name} row, so {outcome}.")
        return None
    if count:
        rows.left_out[name] = count
        rows.notes.append(
            f"Left out {count:,} of {len(examples):,} {name} rows, whose texts training sees too "
            "(apart from case, spacing and punctuation)."
        )
    return examples.take(~is_seen) if count else examples


def _note_shared_groups(rows: Rows) -> None:
    """Two files may each number their groups from 1, so these rows are not left out."""
    for name, examples in (("validation", rows.validation), ("test", rows.test)):
        named = examples.groups[examples.groups != examples.hashes] if examples else ()
        if len(named) and (shared := int(np.isin(named, rows.pool.groups).sum())):
            rows.notes.append(
                f"The group of {counted(shared, f'{name} row')} is also in the training data. "
                f"If it is the same group, that flatters the {name} scores."
            )
