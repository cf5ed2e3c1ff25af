"""From a table or two lists to examples, with an account of every row."""

import contextlib
import dataclasses
import functools
import itertools
import operator
import string
import sys
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import hashing, labels, matching
from imdb_jax.data.examples import Examples
from imdb_jax.data.overlap import count_repeats
from imdb_jax.data.readers import columns
from imdb_jax.data.readers.reader import open_table
from imdb_jax.data.readers.table import Cells, Notes, Table, cell_text
from imdb_jax.display.phrases import counted, listed, quoted
from imdb_jax.errors import UserError

Names = tuple[str, ...]
Labelled = tuple[Examples, Names, list[str]]  # the last holds notes

_NO_TEXT, _NO_LABEL, _NO_CLASS = -1, -2, -3  # stand for the class of a row that is left out


@dataclasses.dataclass(frozen=True)
class Columns:
    """What training needs of a file or of two lists. Each sequence has an item for each row."""

    notes: Notes
    places: Sequence[int]
    texts: list[str]
    labels: list[str]
    groups: Sequence[str] = ()  # empty without `data.group_column`
    class_names: Names = ()  # in the file's own order, if it declares them
    description: str = ""  # the path, its format and the columns that were chosen


def read_labelled(path: Path, config: DataConfig, names: Names | None = None) -> Labelled:
    """Reads rows in file order. Without `names`, the file's own labels are the classes."""
    found = read_columns(path, config)
    examples, names, notes = _label(found, config.labels, names)
    summary = f"Read {counted(len(examples), 'row')} from {found.description}."
    return examples, names, [summary, *found.notes, *notes]


def read_columns(path: Path, config: DataConfig) -> Columns:
    table = open_table(path, config, labelled=True)
    parts, label, group = _choose_columns(table, config)
    places, texts, given, groups = array("q"), [], [], []
    text_of = joiner(parts)
    bare = functools.cache(labels.unwrapped)  # also keeps one string for each value
    for place, cells in table.read([label, *parts, *group]):
        places.append(place)
        texts.append(text_of(cells))
        given.append(bare(cells[label]))
        if group:
            groups.append(sys.intern(cells[group[0]]))
    description = f"{table.describe(parts)}, labels in {table.mention(label)}"
    return Columns(table.notes, places, texts, given, groups, table.class_names, description)


def joiner(parts: list[int]) -> Callable[[Cells], str]:
    """A function from a row to its text, which these columns make up."""
    pick = operator.itemgetter(*parts)
    return pick if len(parts) == 1 else lambda cells: "\n".join(pick(cells))


def _choose_columns(table: Table, config: DataConfig) -> tuple[list[int], int, list[int]]:
    """The columns of the text, of the label and, if there is one, of the group."""
    if len(table.header) < 2 or table.header == ["file", "text"]:
        remedy = "It needs a column of labels, or a folder per class, such as neg/ and pos/."
        raise table.notes.error(f"has only one column, so no labels. {remedy}")
    texts = columns.find_texts(table, config)
    label = columns.find_label(table, config, texts)
    if label in texts:
        raise UserError("data.text_column and data.label_column name the same column.")
    group = [columns.find_named(table, config.group_column, "group")] if config.group_column else []
    columns.note_unused_text(table, texts, [label, *group])
    return texts, label, group


def read_like(path: Path, config: DataConfig, names: Names) -> tuple[Examples, list[str]]:
    """Reads a file to score on, with the classes `names`. It need not have the group column."""
    if config.group_column:
        with contextlib.suppress(UserError):
            return read_labelled(path, config, names)[::2]
    return read_labelled(path, dataclasses.replace(config, group_column=""), names)[::2]


def from_lists(
    texts: Sequence[str], given: Sequence[object], chosen: Sequence[str], names: Names | None = None
) -> Labelled:
    texts, given = _as_list(texts, "texts"), _as_list(given, "labels")
    if len(texts) != len(given):
        raise UserError(
            f"There are {counted(len(texts), 'text')} but {counted(len(given), 'label')}."
        )
    for index, (text, label) in enumerate(zip(texts, given, strict=True)):
        if not isinstance(text, str):
            raise UserError(f"texts[{index}] is {quoted(repr(text))}, not a string.")
        if not _is_label(label):
            raise UserError(f"labels[{index}] is {quoted(repr(label))}, not a name or a number.")
    found = Columns(
        Notes("the data", "item"), range(len(texts)), texts, list(map(cell_text, given))
    )
    return _label(found, chosen, names)


def _is_label(label: Any) -> bool:
    if isinstance(label, str | bytes):
        return bool(label.strip())
    is_scalar = getattr(label, "ndim", isinstance(label, Iterable)) == 0
    return is_scalar and cell_text(label).casefold() not in labels.MISSING


def _as_list(items: Any, name: str) -> list[Any]:
    if isinstance(items, str | bytes | dict | set) or not isinstance(items, Iterable):
        raise UserError(f"{name} must be a list, one item a row, not a {type(items).__name__}.")
    return list(items)


def _label(found: Columns, chosen: Sequence[str], names: Names | None) -> Labelled:
    # Here `map` and `compress` keep the loops over rows out of the interpreter.
    texts = list(map(str.strip, found.texts, itertools.repeat(string.whitespace)))
    has_text = np.fromiter(map(bool, map(str.strip, texts)), bool, len(texts))
    values = labels.Values(
        Counter(itertools.compress(found.labels, has_text.tolist())),
        found.notes.name,
        lambda label: f"{found.notes.unit} {found.places[found.labels.index(label)]}",
        [*chosen, *(names or ())],
    )
    if not values.counts:
        raise matching.UnlabelledError(
            f"There is no row with both a text and a label in {found.notes.name}."
        )
    if names is None:
        labelling = labels.for_training(values, chosen, found.class_names)
    else:
        labelling = matching.for_model(values, chosen, names)

    class_of = {
        spelling: labelling.classes.get(value, _NO_CLASS if value in values.counts else _NO_LABEL)
        for spelling, value in values.of_spelling.items()
    }
    classes = np.fromiter(map(class_of.get, found.labels, itertools.repeat(_NO_TEXT)), np.int16)
    classes[~has_text] = _NO_TEXT
    examples = Examples(texts, classes.astype(np.min_scalar_type(len(labelling.names) - 1)))
    if found.groups:
        examples = examples.replace(groups=_groups(examples, found.groups))
    if classes.min() < 0:
        examples = examples.take(classes >= 0)

    notes = _describe(examples, labelling)
    unused = (quoted(values.name(v)) for v in values.counts if v not in labelling.classes)
    in_no_class = f"a label that is not among the classes ({listed(unused, 5)})"
    for mark, reason in {
        _NO_TEXT: "no text",
        _NO_LABEL: "no label",
        _NO_CLASS: in_no_class,
    }.items():
        if lost := [found.places[row] for row in np.flatnonzero(classes == mark).tolist()]:
            notes.append(
                f"Left out {counted(len(lost), 'row')} with {reason}: "
                f"{found.notes.unit}{'s' * (len(lost) > 1)} {listed(lost, 5)}."
            )
    if names is None and (missing := {*values.of_spelling.values()} - {"", *values.counts}):
        spelled = quoted(values.name(min(missing)))
        notes.append(f"If {spelled} is a class, list all classes in data.labels.")
    return examples, labelling.names, notes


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
        f"{quoted(name)} ({counted(count, 'row')})"
        for name, count in zip(labelling.names, counts, strict=True)
    ]
    if len(sizes) == 2:
        notes = [f"The positive label is {sizes[1]}, the negative {sizes[0]}."]
    else:
        notes = [f"There are {len(sizes):,} classes: {listed(sizes, 6)}."]
    notes += labelling.notes
    repeats = count_repeats(examples)
    if repeats.rows:
        notes.append(
            f"Kept {counted(repeats.rows, 'duplicate row')}; "
            f"{counted(repeats.conflicts, 'text')} with conflicting labels."
        )
    return notes
