"""Takes the texts and labels from a table, with what else its rows carry."""

import dataclasses
import functools
import operator
import sys
from array import array
from collections.abc import Callable
from pathlib import Path

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labelling, labels
from imdb_jax.data.examples import Examples
from imdb_jax.data.labelling import Columns, Labelled, Names
from imdb_jax.data.readers import columns
from imdb_jax.data.readers.reader import open_table
from imdb_jax.data.readers.table import Cells, Table
from imdb_jax.data.row_columns import Column, RowColumns
from imdb_jax.display.phrases import counted
from imdb_jax.errors import UserError

_TOTALS = ("total", "totals", "grand total", "sum", "count", "average")


def read_labelled(path: Path, config: DataConfig, names: Names | None = None) -> Labelled:
    """Reads rows in file order. Without `names`, the file's own labels are the classes."""
    found = read_columns(path, config)
    examples, names, notes = labelling.label(found, config, names)
    summary = f"Read {counted(len(examples), 'row')} from {found.description}."
    return examples, names, [summary, *found.notes, *notes]


def read_columns(path: Path, config: DataConfig) -> Columns:
    table = open_table(path, config, labelled=True)
    named = _named_columns(table, config)
    parts, label = _choose_columns(table, config, list(named.values()))
    places, texts, given = array("q"), [], []
    others: dict[int, list[str]] = {column: [] for column in named.values()}
    text_of = joiner(parts)
    bare = functools.cache(labels.unwrapped)  # also keeps one string for each value
    for place, cells in table.read([label, *parts, *others]):
        places.append(place)
        texts.append(text_of(cells))
        given.append(bare(cells[label]))
        if others:  # even an empty loop would slow short rows by a tenth
            for column, own in others.items():
                own.append(sys.intern(cells[column]))
    if _ends_with_a_total(texts, given):
        table.notes.add("Skipped a row of totals", places.pop())
        for items in (texts, given, *others.values()):
            items.pop()
    description = f"{table.describe(parts)}, labels in {table.mention(label)}"
    found = {
        name: Column(f"{table.notes.name}, {table.mention(column)}", others[column])
        for name, column in named.items()
    }
    groups = others[named[config.group_column]] if config.group_column else ()
    carried = RowColumns(
        found.get(config.weight_column),
        found.get(config.time_column),
        {name: found[name] for name in config.extra_columns},
    )
    return Columns(
        table.notes, places, texts, given, groups, table.class_names, description, carried
    )


def _ends_with_a_total(texts: list[str], given: list[str]) -> bool:
    """A spreadsheet's last row may sum up the labels, or count them."""
    return (
        len(texts) > 1
        and texts[-1].strip(" :\n").casefold() in _TOTALS
        and labels.is_number(given[-1])
        and given.count(given[-1]) == 1
    )


def joiner(parts: list[int]) -> Callable[[Cells], str]:
    """A function from a row to its text, which these columns make up."""
    pick = operator.itemgetter(*parts)
    return pick if len(parts) == 1 else lambda cells: "\n".join(pick(cells))


def _named_columns(table: Table, config: DataConfig) -> dict[str, int]:
    """The columns beside the text and the label, by the names that the config gives them."""
    uses = {
        config.group_column: "group",
        config.weight_column: "weight",
        config.time_column: "time",
    }
    uses |= dict.fromkeys(config.extra_columns, "extra")
    return {name: columns.find_named(table, name, use) for name, use in uses.items() if name}


def _choose_columns(table: Table, config: DataConfig, taken: list[int]) -> tuple[list[int], int]:
    """The columns of the text and of the label. A guess passes over those that are `taken`."""
    if len(table.header) < 2 or table.header == ["file", "text"]:
        remedy = "It needs a column of labels, or a folder per class, such as neg/ and pos/."
        raise table.notes.error(f"has only one column, so no labels. {remedy}")
    texts = columns.find_texts(table, config, taken)
    label = columns.find_label(table, config, [*texts, *taken])
    if label in texts:
        raise UserError("data.text_column and data.label_column name the same column.")
    columns.note_unused_text(table, texts, [label, *taken])
    return texts, label


def read_like(path: Path, config: DataConfig, names: Names) -> tuple[Examples, list[str]]:
    """Reads a file to score on, with the classes `names`. It may lack the other named columns."""
    config = dataclasses.replace(config, time_column="")
    if config.group_column or config.weight_column or config.extra_columns:
        table = open_table(path, config, labelled=True)

        def has(name: str) -> bool:
            return bool(name and columns.named(table, name))

        config = dataclasses.replace(
            config,
            group_column=config.group_column if has(config.group_column) else "",
            weight_column=config.weight_column if has(config.weight_column) else "",
            extra_columns=tuple(filter(has, config.extra_columns)),
        )
    examples, _, notes = read_labelled(path, config, names)
    return examples, notes


def read_test(path: Path, config: DataConfig, names: Names) -> tuple[Examples, list[str]]:
    """Test rows are never trained on and all count the same, so they carry nothing."""
    return read_like(path, dataclasses.replace(config, weight_column="", extra_columns=()), names)
