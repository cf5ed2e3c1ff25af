"""From a table or two lists to examples, with an account of every row."""

import string
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.examples import Examples
from imdb_jax.data.overlap import count_repeats
from imdb_jax.data.readers.reader import read_columns
from imdb_jax.data.readers.table import cell_text
from imdb_jax.data.wording import counted, listed, quoted
from imdb_jax.errors import UserError

Names = tuple[str, str]
Labelled = tuple[Examples, Names, list[str]]  # the last holds notes

_LEFT_OUT = -1


def read_labelled(path: Path, config: DataConfig, names: Names | None = None) -> Labelled:
    """Reads rows in file order. Without `names`, the file's own two labels are the classes."""
    found = read_columns(path, config)
    rows = zip(found.places, found.texts, found.labels, strict=True)
    examples, names, notes = _label(
        rows, found.name, found.unit, config.labels, names, found.class_names
    )
    summary = f"Read {counted(len(examples), 'row')} from {found.description}."
    return examples, names, [summary, *found.notes, *notes]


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
    spellings = map(cell_text, given)
    rows = zip(range(len(texts)), texts, spellings, strict=True)
    return _label(rows, "the data", "item", chosen, names, ())


def _is_label(label: Any) -> bool:
    if isinstance(label, str | bytes):
        return bool(label.strip())
    is_scalar = getattr(label, "ndim", isinstance(label, Iterable)) == 0
    return is_scalar and cell_text(label).casefold() not in labels.MISSING


def _as_list(items: Any, name: str) -> list[Any]:
    if isinstance(items, str | bytes | dict | set) or not isinstance(items, Iterable):
        raise UserError(f"{name} must be a list, one item a row, not a {type(items).__name__}.")
    return list(items)


def _label(
    rows: Iterable[tuple[int, str, str]],
    where: str,
    unit: str,
    chosen: Sequence[str],
    names: Names | None,
    declared: Sequence[str],
) -> Labelled:
    left_out: dict[str, list[int]] = defaultdict(list)  # places, by reason
    places, texts, spellings = array("q"), [], []
    for place, text, spelling in rows:
        if not text or text.isspace():
            left_out["no text"].append(place)
            continue
        places.append(place)
        texts.append(text.strip(string.whitespace))
        spellings.append(sys.intern(spelling))

    tally = Counter(spellings)
    values = labels.Values(tally, where, lambda label: f"{unit} {places[spellings.index(label)]}")
    if not values.counts:
        raise UserError(f"There is no row with both a text and a label in {where}.")
    if names is None:
        labelling = labels.for_training(values, chosen, declared)
    else:
        labelling = labels.for_model(values, chosen, names)

    value_of = {spelling: labels.canonical(spelling) for spelling in tally}
    class_of = {s: labelling.classes.get(value, _LEFT_OUT) for s, value in value_of.items()}
    classes = np.fromiter(map(class_of.__getitem__, spellings), np.int8, len(spellings))
    for row in np.flatnonzero(classes == _LEFT_OUT).tolist():
        is_label = value_of[spellings[row]] in values.counts
        left_out["a label in neither class" if is_label else "no label"].append(places[row])
    examples = Examples(texts, classes.view(np.uint8)).take(np.flatnonzero(classes != _LEFT_OUT))

    notes = _describe(examples, labelling)
    unused = [quoted(values.names[v]) for v in values.counts if v not in labelling.classes]
    for reason, lost in left_out.items():
        which = f" ({listed(unused, 5)})" if reason.endswith("class") else ""
        notes.append(
            f"Left out {counted(len(lost), 'row')} with {reason}{which}: "
            f"{unit}{'s' * (len(lost) > 1)} {listed(lost, 5)}."
        )
    return examples, labelling.names, notes


def _describe(examples: Examples, labelling: labels.Labelling) -> list[str]:
    (negative, positive), (negatives, positives) = labelling.names, examples.counts
    notes = [
        f"The positive label is {quoted(positive)} ({counted(positives, 'row')}), "
        f"the negative {quoted(negative)} ({counted(negatives, 'row')})."
    ]
    if labelling.note:
        notes.append(f"Taking {labelling.note}.")
    repeats = count_repeats(examples)
    if repeats.rows:
        notes.append(
            f"Kept {counted(repeats.rows, 'duplicate row')}; "
            f"{counted(repeats.conflicts, 'text')} with conflicting labels."
        )
    return notes
