"""Takes the texts and labels from a table, or from two lists."""

import contextlib
import dataclasses
import functools
import operator
import sys
from array import array
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labelling, labels
from imdb_jax.data.examples import Examples
from imdb_jax.data.labelling import Columns, Labelled, Names
from imdb_jax.data.readers import columns
from imdb_jax.data.readers.reader import open_table
from imdb_jax.data.readers.table import Cells, Notes, Table, cell_text
from imdb_jax.display.phrases import counted, quoted
from imdb_jax.errors import UserError


def read_labelled(path: Path, config: DataConfig, names: Names | None = None) -> Labelled:
    """Reads rows in file order. Without `names`, the file's own labels are the classes."""
    found = read_columns(path, config)
    examples, names, notes = labelling.label(found, config, names)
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
    texts: Sequence[str], given: Sequence[object], config: DataConfig, names: Names | None = None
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
    found = Columns(Notes("the data", "item"), range(len(texts)), texts, list(map(_spelled, given)))
    return labelling.label(found, config, names)


def _spelled(label: object) -> str:
    """Nobody typed the `.0` of a float."""
    text = cell_text(label)
    return text.removesuffix(".0") if isinstance(label, np.floating) else text


def _is_label(label: Any) -> bool:
    if isinstance(label, str | bytes):
        return bool(label.strip())
    is_scalar = getattr(label, "ndim", isinstance(label, Iterable)) == 0
    return is_scalar and cell_text(label).casefold() not in labels.MISSING


def _as_list(items: Any, name: str) -> list[Any]:
    if isinstance(items, str | bytes | dict | set) or not isinstance(items, Iterable):
        raise UserError(f"{name} must be a list, one item a row, not a {type(items).__name__}.")
    return list(items)
