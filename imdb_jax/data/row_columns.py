"""What a row may carry beside its text and label: a weight, a time and extras."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imdb_jax.data import times
from imdb_jax.data.examples import Examples
from imdb_jax.data.labels import MISSING
from imdb_jax.data.readers.table import cell_text
from imdb_jax.display.phrases import counted, quoted
from imdb_jax.errors import UserError

_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_THOUSANDS_COMMA = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_SAMPLE = 1_000
_LARGEST_INTEGER = 2**31 - 1


@dataclass(frozen=True)
class Column:
    """A file's cells or Python's values, with an item for each row of the source."""

    title: str  # for messages
    items: Sequence[Any] | np.ndarray


@dataclass(frozen=True)
class RowColumns:
    weights: Column | None = None
    times: Column | None = None
    extras: Mapping[str, Column] = field(default_factory=dict)


def attach(
    examples: Examples, columns: RowColumns, date_order: str, place: Callable[[int], str]
) -> tuple[Examples, list[str]]:
    """Reads the items of the rows that `examples` has, and gives notes. `place` names an id."""
    notes, ids = [], examples.ids
    if columns.weights:
        weights = _weights(_Cells(columns.weights, ids, place))
        examples = examples.replace(weights=weights)
        if zeros := int(np.count_nonzero(weights == 0)):
            notes.append(f"Left out {counted(zeros, 'row')} with a weight of 0.")
            examples = examples.take(weights > 0)
    if columns.times:
        cells = _Cells(columns.times, examples.ids, place)
        examples = examples.replace(times=times.parse(cells.texts(), date_order, cells.refusal))
    extras, extra_names = {}, {}
    for name, column in columns.extras.items():
        cells = _Cells(column, examples.ids, place)
        if _holds_names(cells):
            texts = np.array([text.strip() for text in cells.texts()], object)
            names, numbers = np.unique(texts, return_inverse=True)
            extras[name], extra_names[name] = numbers.astype(np.int32), names.tolist()
        else:
            extras[name] = _narrowed(_numbers(cells))
    return examples.replace(extras=extras, extra_names=extra_names), notes


class _Cells:
    """A column's items for some rows."""

    def __init__(self, column: Column, ids: np.ndarray, place: Callable[[int], str]) -> None:
        self.title, self._ids, self._place = column.title, ids, place
        items = column.items
        self.items = items[ids] if isinstance(items, np.ndarray) else [items[i] for i in ids]

    def texts(self) -> list[str]:
        texts = list(map(cell_text, self.items))
        for text in dict.fromkeys(texts):
            if text.strip().casefold() in MISSING:
                raise self.refusal(text, "stands for no value. Fill it in, or remove the row")
        return texts

    def refusal(self, cell: str, fault: str) -> UserError:
        return self.refusal_at(list(map(cell_text, self.items)).index(cell), fault)

    def refusal_at(self, row: int, fault: str) -> UserError:
        where, cell = self._place(int(self._ids[row])), quoted(cell_text(self.items[row]))
        return UserError(f"{self.title}, {where}: {cell} {fault}.")


def _weights(cells: _Cells) -> np.ndarray:
    weights = _numbers(cells)
    if weights.ndim != 1:
        raise UserError(f"{cells.title} needs one number for each row.")
    if (weights < 0).any():
        raise cells.refusal_at(int(weights.argmin()), "is below 0, which no weight can be")
    if not weights.any():
        raise UserError(f"{cells.title} gives every row a weight of 0.")
    return weights


def _holds_names(cells: _Cells) -> bool:
    """Among mostly numbers, any other cell is a slip, which must not turn them into names."""
    if not all(isinstance(item, str) for item in cells.items):
        return False
    sample = cells.items[:_SAMPLE]
    return 2 * sum(_parsed(text) is None for text in sample) >= len(sample)


def _narrowed(numbers: np.ndarray) -> np.ndarray:
    """Whole numbers can then serve as indices."""
    is_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() <= _LARGEST_INTEGER
    return numbers.astype(np.int32 if is_whole else np.float32)


def _numbers(cells: _Cells) -> np.ndarray:
    """float64 [rows], or [rows, ...] if each item is a list."""
    try:
        numbers = np.array(cells.items, np.float64)
    except (TypeError, ValueError):
        numbers = _one_by_one(cells)
    is_finite = np.isfinite(numbers).reshape(len(numbers), -1).all(axis=1)
    if not is_finite.all():
        raise cells.refusal_at(int(is_finite.argmin()), "is no finite number")
    return numbers


def _one_by_one(cells: _Cells) -> np.ndarray:
    texts = [text.strip() for text in cells.texts()]
    with_comma = list(filter(_DECIMAL_COMMA.fullmatch, texts))
    if with_comma and all(map(_THOUSANDS_COMMA.fullmatch, with_comma)):
        raise cells.refusal_at(
            texts.index(with_comma[0]), "could have decimals or thousands. Write it without a comma"
        )
    values: list[np.ndarray] = []
    for row, value in enumerate(map(_parsed, texts)):
        if value is None:
            raise cells.refusal_at(row, "is no number")
        if values and value.shape != values[0].shape:
            raise cells.refusal_at(row, "has another length than the first row's")
        values.append(value)
    return np.array(values)


def _parsed(text: str) -> np.ndarray | None:
    """A number, a truth value, or a list of numbers in brackets."""
    text = text.strip().lower()
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    try:
        is_json = text.startswith("[") or text in ("true", "false")
        return np.array(json.loads(text) if is_json else float(text), np.float64)
    except (TypeError, ValueError):
        return None
