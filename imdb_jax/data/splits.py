"""Dealing a source's rows into training, validation and test, and scoring only unseen rows."""

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import grouping, holdout, timeline
from imdb_jax.data.copies import Copies
from imdb_jax.data.examples import Dataset, Examples
from imdb_jax.data.near_copies import CHANCE
from imdb_jax.data.overlap import also_in, is_official
from imdb_jax.data.parts import Part, read_parts
from imdb_jax.data.pool import HeldOut, Pool
from imdb_jax.data.source import Source
from imdb_jax.display.phrases import counted
from imdb_jax.errors import UserError

OPTIMISTIC = "The test split chooses the best epoch here, so its figure is optimistic."
# New texts often resemble old ones, and a test file without those would be harder than real use.
# So the words that a test row shares must be rarer: its `chance` is this over the number of texts.
_TEST_CHANCE = 0.01


@dataclass
class Rows:
    """All that the folds of a source share: everything but the choice of held-out rows."""

    pool: Examples
    label_names: tuple[str, ...]
    notes: list[str]
    validation: Examples | None = None  # None if rows of the pool are to be held out
    compared: Pool | None = None  # the pool, if they are
    test: Examples | None = None  # this and the rest are as in `Dataset`
    left_out: dict[str, int] = field(default_factory=dict)
    whole_test: Examples | None = None
    validates_on_test: bool = False
    unscored: Examples | None = None


def gather(source: Source, config: DataConfig) -> Rows:
    pool, given, test = read_parts(source, config)
    rows = Rows(pool.examples, source.label_names, source.notes)
    if given:
        _add_validation(rows, given, config)
    if rows.validation and rows.validation.unknown_classes:
        _require_a_known_class(rows.validation, rows.label_names)
    if test:
        _add_test(rows, test, given, config)
    if rows.validates_on_test or (given and "test" in given.origin and not test):
        rows.notes.append(OPTIMISTIC)
    _note_shared_groups(rows)
    if not rows.validation:
        rows.compared = Pool(rows.pool, source.group_by)
        rows.pool = rows.compared.examples
        if rows.pool.times is None:
            rows.notes += grouping.describe(rows.pool, source.group_by, config.group_column)
    return rows


def _require_a_known_class(validation: Examples, names: tuple[str, ...]) -> None:
    if validation.labels.min() >= len(names):
        raise UserError(
            "Each row of data.validation copies a training row or has a class that training "
            "lacks, so there is no loss to choose an epoch by. Give other rows."
        )


def split(rows: Rows, config: DataConfig) -> Dataset:
    rows = dataclasses.replace(rows, notes=list(rows.notes), left_out=dict(rows.left_out))
    notes, seed = rows.notes, config.split_seed
    if rows.compared:
        train, validation = _hold_out(rows, rows.compared, config)
    else:
        train, validation = rows.pool, cast(Examples, rows.validation)
        for name in ("validation_size", "fold", "time_column"):
            if getattr(config, name) != getattr(DataConfig, name):
                notes.append(f"data.validation is given, so data.{name} holds nothing out.")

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
        unscored=rows.unscored,
    )


def _hold_out(rows: Rows, pool: Pool, config: DataConfig) -> tuple[Examples, Examples]:
    """The training rows, and the held-out rows that can be scored."""
    if pool.examples.times is not None:
        held = pool.hold_out_latest(config.validation_size, config.fold)
        rows.notes.append(f"The latest {counted(held.is_held.sum(), 'row')} are held out.")
        timeline.require_usable(held.examples, held.is_train, held.has_score)
    else:
        held = _fold(pool, config)
    is_left_out = held.is_held & ~held.is_scored
    if not held.has_score:
        remedy = "Add different texts"
        if config.group_column:
            remedy = "The groups share their texts: leave data.group_column out"
        raise UserError(
            "Too few held-out rows can be scored, as they copy or nearly copy training rows. "
            f"{remedy}, or give a validation file with --config.data.validation=FILE."
        )
    if is_left_out.any():
        rows.unscored = held.examples.take(is_left_out)
        _count_left_out(rows, "validation", len(rows.unscored), int(held.is_held.sum()))
    if held.templated:
        rows.notes.append(
            "The texts are so alike that too few would be left to validate on, so the score "
            f"includes {counted(held.templated, 'row')} that training nearly copies. It holds for "
            "more texts of the same patterns, and is too high for any others."
        )
    return held.examples.take(held.is_train), held.examples.take(held.is_scored)


def _fold(pool: Pool, config: DataConfig) -> HeldOut:
    """The first fold settles how the rows are grouped, so that the others do not overlap it."""
    size, seed = config.validation_size, config.split_seed
    wanted = holdout.wanted_rows(pool.examples, size)
    every_class = pool.group_by != "exact"  # whose rows never change between releases

    def choose(examples: Examples, fold: int = config.fold) -> np.ndarray:
        return holdout.hold_out(examples, size, seed, fold, every_class=every_class)

    if pool.group_by == "exact":
        return pool.hold_out(choose, wanted)
    held = pool.hold_out(functools.partial(choose, fold=0), wanted)
    if config.fold:
        held = pool.check(held.examples, choose(held.examples), held.is_exempt)
        if not held.has_score:
            held = pool.hold_out(choose, wanted)
    return pool.or_with_margin(held, choose)


def _add_validation(rows: Rows, given: Part, config: DataConfig) -> None:
    rows.validation = examples = given.examples
    if given.is_corpus:
        return
    is_seen = _seen(examples, rows.pool, config, CHANCE)
    rows.validation = _leave_out(rows, "validation", examples, is_seen)
    if rows.validation and is_seen.any():
        rows.unscored = examples.take(is_seen)


def _add_test(rows: Rows, test: Part, given: Part | None, config: DataConfig) -> None:
    """Leaves out what the model sees, unless the config validates on the test rows on purpose."""
    rows.test = rows.whole_test = examples = test.examples
    rows.validates_on_test = test.shares_rows(given)
    trained_on = [] if test.is_corpus else [rows.pool]
    if given and rows.validation and not (given.is_corpus and test.is_corpus):
        validation = given.examples
        is_new = ~also_in(examples, rows.pool)
        rows.validates_on_test |= bool(is_new.any() and also_in(examples, validation)[is_new].all())
        if rows.validates_on_test:
            validation = validation.take(~also_in(validation, examples))
        trained_on.append(validation)  # by a refit
    if trained_on := [part for part in trained_on if part]:
        is_seen = seen_in_test(examples, sum(trained_on[1:], trained_on[0]), config)
        rows.test = _leave_out(rows, "test", examples, is_seen)


def seen_in_test(test: Examples, training: Examples, config: DataConfig) -> np.ndarray:
    return _seen(test, training, config, _TEST_CHANCE / (len(training) + len(test)))


def _seen(examples: Examples, training: Examples, config: DataConfig, chance: float) -> np.ndarray:
    """Marks the rows of another file or slice that copy or nearly copy training rows."""
    is_copy = also_in(examples, training)
    if is_official(examples, is_copy):
        return np.zeros(len(examples), bool)
    if config.group_by == "exact":
        return is_copy
    both = training + examples
    is_training = np.arange(len(both)) < len(training)
    return Copies(both, "near_copies", chance).near(is_training)[~is_training]


def _leave_out(rows: Rows, name: str, examples: Examples, is_seen: np.ndarray) -> Examples | None:
    if is_seen.all():
        outcome = "there is no test score" if name == "test" else "rows are held out instead"
        rows.notes.append(
            f"Every {name} row copies or nearly copies a training row, so {outcome}. "
            "With --config.data.group_by=exact, only whole copies count."
        )
        return None
    if not is_seen.any():
        return examples
    _count_left_out(rows, name, int(is_seen.sum()), len(examples))
    return examples.take(~is_seen)


def _count_left_out(rows: Rows, name: str, count: int, total: int) -> None:
    rows.left_out[name] = count
    rows.notes.append(
        f"Left out of the score {count:,} of {total:,} {name} rows, which copy or nearly copy "
        "training rows."
    )


def _note_shared_groups(rows: Rows) -> None:
    """Two files may each number their groups from 1, so these rows are not left out."""
    for name, examples in (("validation", rows.validation), ("test", rows.test)):
        named = examples.groups[examples.groups != examples.hashes] if examples else ()
        if len(named) and (shared := int(np.isin(named, rows.pool.groups).sum())):
            rows.notes.append(
                f"The group of {counted(shared, f'{name} row')} is also in the training data. "
                f"If it is the same group, that flatters the {name} scores."
            )
