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
# Meant as numbers, whether or not they can be read: lists, 1,234.5, 50% and $5.
_NUMERIC = re.compile(
    r"[\[({]+ *(-?\.?\d|nan|[\])}]).*|-?[$€£]? ?\d+([.,]\d{3})*([.,]\d+)? ?[%€]?", re.I | re.S
)
_SQUARE_BRACKETS = str.maketrans("(){}", "[][]", '"')
_ITEM = re.compile(r"(?!true|false)(?<![^\s,\[])([^\s,\[\]]+)")
_GAP = re.compile(r'(?<=["\]])\s+(?=["\[])')  # where NumPy prints no comma
_SAMPLE = 1_000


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
            extras[name] = _narrowed(cells)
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
    names = [
        text for text in sample if _parsed(text) is None and not _NUMERIC.fullmatch(text.strip())
    ]
    return 2 * len(names) >= len(sample)


def _narrowed(cells: _Cells) -> np.ndarray:
    """In 32 bits. Whole numbers can then serve as indices, unless Python gave them as floats."""
    numbers = _numbers(cells)
    first = np.asarray(cells.items[0])
    is_whole = first.dtype.kind != "f" and (numbers % 1 == 0).all()
    limit = np.iinfo(np.int32).max if is_whole else np.finfo(np.float32).max
    sizes = np.abs(numbers).reshape(len(numbers), -1).max(axis=1)
    if sizes.max() > limit:
        raise cells.refusal_at(
            int(sizes.argmax()), "does not fit in 32 bits. Scale it, or number it from 0"
        )
    return numbers.astype(np.int32 if is_whole else np.float32)


def _numbers(cells: _Cells) -> np.ndarray:
    """float64 [rows], or [rows, ...] if each item is a list."""
    try:
        numbers = np.array(cells.items, np.float64)
    except (TypeError, ValueError):
        numbers = _one_by_one(cells)
    if not numbers.size:
        raise cells.refusal_at(0, "holds no number")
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
    """A number, a truth value, or a list of numbers as JSON, Python, NumPy or SQL writes one."""
    text = text.strip().lower()
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    try:
        if text.startswith(("[", "(", "{")):
            # With its numbers in quotes, JSON leaves `1.` and `nan` for NumPy to read.
            items = _ITEM.sub(r'"\1"', text.translate(_SQUARE_BRACKETS))
            return np.array(json.loads(_GAP.sub(",", items)), np.float64)
        return np.array(json.loads(text) if text in ("true", "false") else float(text), np.float64)
    except (TypeError, ValueError):
        return None
