"""Rows that are given in Python, as a list or an array for each column."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labelling, labels
from imdb_jax.data.labelling import Columns, Labelled, Names
from imdb_jax.data.readers.table import Notes, cell_text
from imdb_jax.data.row_columns import Column, RowColumns
from imdb_jax.display.phrases import counted, quoted
from imdb_jax.errors import UserError

Values = ArrayLike | Sequence[object]  # an item for each text


class Numbered(list[int]):
    """Labels that are places in `names`. Unlike a file's, these names are taken exactly."""

    def __init__(self, places: Sequence[int], names: tuple[str, ...]) -> None:
        super().__init__(places)
        self.names = names


@dataclass(frozen=True, eq=False)
class InMemory:
    texts: list[str]
    labels: list[object]
    groups: list[str]
    carried: RowColumns
    exact_names: Names = ()  # of `Numbered` labels

    @classmethod
    def of(
        cls,
        texts: Iterable[str],
        given: Iterable[object],
        weights: Values | None = None,
        groups: Values | None = None,
        times: Values | None = None,
        extras: Mapping[str, Values] | None = None,
    ) -> "InMemory":
        """Checks each argument, and goes through it only once."""
        listed = _as_list(texts, "texts")
        for index, text in enumerate(listed):
            if not isinstance(text, str):
                raise UserError(f"texts[{index}] is {quoted(repr(text))}, not a string.")
        own_labels = _as_list(given, "labels")
        if len(listed) != len(own_labels):
            raise UserError(
                f"There are {counted(len(listed), 'text')} but {counted(len(own_labels), 'label')}."
            )
        for index, label in enumerate(own_labels):
            if not _is_label(label):
                raise UserError(
                    f"labels[{index}] is {quoted(repr(label))}, not a name or a number."
                )
        if not (extras is None or hasattr(extras, "items")):
            raise UserError("extras must be a dictionary with an array for each name.")

        def column(values: object, name: str) -> Column:
            items = np.asarray(values) if hasattr(values, "__array__") else _as_list(values, name)
            if getattr(items, "ndim", 1) == 0 or len(items) != len(listed):
                raise UserError(f"{name} needs an item for each of the {len(listed):,} texts.")
            # A Series of arrays is an array of objects, which NumPy would not stack.
            return Column(
                name, list(items) if getattr(items, "dtype", None) == np.object_ else items
            )

        carried = RowColumns(
            None if weights is None else column(weights, "weights"),
            None if times is None else column(times, "times"),
            {
                str(name): column(values, f"extras[{name!r}]")
                for name, values in ({} if extras is None else extras).items()
            },
        )
        cells = [] if groups is None else list(map(cell_text, column(groups, "groups").items))
        names = given.names if isinstance(given, Numbered) else ()
        return cls(listed, own_labels, cells, carried, names)

    def labelled(self, config: DataConfig, names: Names | None = None) -> Labelled:
        """With a model's class `names`, these are rows to score. Without, they make the classes."""
        if self.exact_names:
            config = dataclasses.replace(
                config, labels=tuple(map(str, range(len(self.exact_names))))
            )
        found = Columns(
            Notes("the data", "item"),
            range(len(self.texts)),
            self.texts,
            list(map(_spelled, self.labels)),
            self.groups,
            carried=self.carried,
        )
        examples, names, notes = labelling.label(found, config, names)
        return examples, self.exact_names or names, notes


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
