"""From columns of text to labelled examples, with an account of every row."""

import itertools
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import classes, hashing, labels, matching, row_columns
from imdb_jax.data.examples import Examples
from imdb_jax.data.overlap import count_repeats
from imdb_jax.data.readers.table import Notes
from imdb_jax.data.row_columns import RowColumns
from imdb_jax.display.phrases import counted, listed, quoted
from imdb_jax.errors import UserError

Names = tuple[str, ...]
Labelled = tuple[Examples, Names, list[str]]  # the last holds notes

_NO_TEXT, _NO_LABEL, _NO_CLASS = -1, -2, -3  # stand for the class of a row that is left out


@dataclass(frozen=True)
class Columns:
    """What training needs of a file or of two lists. Each sequence has an item for each row."""

    notes: Notes
    places: Sequence[int]
    texts: list[str]
    labels: list[str]
    groups: Sequence[str] = ()  # empty without `data.group_column`
    class_names: Names = ()  # in the file's own order, if it declares them
    description: str = ""  # the path, its format and the columns that were chosen
    carried: RowColumns = field(default_factory=RowColumns)


def label(found: Columns, config: DataConfig, names: Names | None) -> Labelled:
    """With a model's class `names`, these are rows to score. Without, they make the classes."""
    # Here `map` and `compress` keep the loops over rows out of the interpreter.
    texts = list(map(str.strip, found.texts, itertools.repeat(string.whitespace)))
    has_text = np.fromiter(map(bool, map(str.strip, texts)), bool, len(texts))
    values = _values(found, has_text, config, names or ())
    if names is None:
        labelling = classes.for_training(values, config, found.class_names)
    else:
        labelling = matching.for_model(values, config, names)

    numbers = _class_numbers(found, has_text, values, labelling)
    is_listed_for_model = names is not None and bool(config.labels)
    examples = Examples(
        texts,
        numbers.astype(np.min_scalar_type(len(labelling.names + labelling.unknown) - 1)),
        unknown_classes=labelling.unknown,
        unlisted=int(np.count_nonzero(numbers == _NO_CLASS)) if is_listed_for_model else 0,
    )
    if found.groups:
        examples = examples.replace(groups=_groups(examples, found.groups))
    if numbers.min() < 0:
        examples = examples.take(numbers >= 0)
    examples, dropped = row_columns.attach(
        examples,
        found.carried,
        config.date_order,
        lambda id: f"{found.notes.unit} {found.places[id]}",
    )
    if names is None and found.carried.weights:
        _require_weight_in_each_class(examples, labelling.names)

    notes = [
        *_describe(examples, labelling),
        *_left_out(found, numbers, values, labelling),
        *dropped,
    ]
    if names is None and (missing := {*values.of_spelling.values()} - {"", *values.counts}):
        spelled = quoted(values.name(min(missing)))
        notes.append(f"If {spelled} is a class, list all classes in data.labels.")
    return examples, labelling.names, notes


def _values(
    found: Columns, has_text: np.ndarray, config: DataConfig, names: Names
) -> labels.Values:
    values = labels.Values(
        Counter(itertools.compress(found.labels, has_text.tolist())),
        found.notes.name,
        lambda spelling: f"{found.notes.unit} {found.places[found.labels.index(spelling)]}",
        [*config.labels, *names],
        config.numeric_labels,
    )
    if not values.counts:
        raise matching.UnlabelledError(
            f"There is no row with both a text and a label in {found.notes.name}."
        )
    return values


def _class_numbers(
    found: Columns, has_text: np.ndarray, values: labels.Values, labelling: labels.Labelling
) -> np.ndarray:
    """Each row's class, or the reason why it is left out."""
    without_class = {
        spelling: _NO_CLASS if value in values.counts else _NO_LABEL
        for spelling, value in values.of_spelling.items()
    }
    number_of = without_class | labelling.classes
    numbers = np.fromiter(map(number_of.get, found.labels, itertools.repeat(_NO_TEXT)), np.int16)
    numbers[~has_text] = _NO_TEXT
    return numbers


def _require_weight_in_each_class(examples: Examples, names: Names) -> None:
    counts = np.bincount(examples.labels, minlength=len(names))
    if not counts.all():
        raise UserError(
            f"Every row of the class {quoted(names[counts.argmin()])} has a weight of 0, so there "
            "is nothing to learn it from. Remove those rows, or give some a weight."
        )


def _groups(examples: Examples, cells: Sequence[str]) -> np.ndarray:
    """An id for each cell of `data.group_column`. A row whose cell is empty belongs to no other."""
    names = list(map(str.strip, cells))
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    of_row = np.fromiter(map(numbers.__getitem__, names), np.intp, len(names))
    is_missing = np.array([name.casefold() in labels.MISSING for name in numbers])
    return np.where(is_missing[of_row], examples.hashes, hashing.exact(list(numbers))[of_row])


def _describe(examples: Examples, labelling: labels.Labelling) -> list[str]:
    counts = np.bincount(examples.labels, minlength=len(labelling.names)).tolist()
    sizes = [
        f"{quoted(name)} ({counted(counts[number], 'row')})"
        for number, name in enumerate(labelling.names)
    ]
    if len(sizes) == 2:
        notes = [f"The positive label is {sizes[1]}, the negative {sizes[0]}."]
    else:
        notes = [f"There are {len(sizes):,} classes: {listed(sizes, 6)}."]
    if labelling.unknown:
        notes.append(f"Further classes, not in training: {listed(map(quoted, labelling.unknown))}.")
    notes += labelling.notes
    repeats = count_repeats(examples)
    if repeats.rows:
        notes.append(
            f"Kept {counted(repeats.rows, 'duplicate row')}; "
            f"{counted(repeats.conflicts, 'text')} with conflicting labels."
        )
    return notes


def _left_out(
    found: Columns, numbers: np.ndarray, values: labels.Values, labelling: labels.Labelling
) -> list[str]:
    """A note for each reason, with the places of its rows."""
    used = {values.of_spelling[spelling] for spelling in labelling.classes}
    unused = [quoted(values.name(value)) for value in values.counts if value not in used]
    reasons = {
        _NO_TEXT: "no text",
        _NO_LABEL: "no label",
        _NO_CLASS: f"a label that is not among the classes ({listed(unused, 5)})",
    }
    notes = []
    for mark, reason in reasons.items():
        if places := [found.places[row] for row in np.flatnonzero(numbers == mark).tolist()]:
            unit = found.notes.unit if len(places) == 1 else f"{found.notes.unit}s"
            rows = counted(len(places), "row")
            notes.append(f"Left out {rows} with {reason}: {unit} {listed(places, 5)}.")
    return notes
