"""The classes that training makes of a file's labels, or why it can make none."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels, tags
from imdb_jax.data.labels import Labelling, Values
from imdb_jax.display.phrases import quoted
from imdb_jax.errors import UserError
from imdb_jax.scoring.classification import MOST_CLASSES

_MEASURED = re.compile(rf"[$€£]?{labels.NUMBER.pattern}(e[+-]?\d+)? ?[%€]?")
_BARE_NUMBER = re.compile(r"-?\d+(\.\d{1,4})?")  # no unit, and no long fraction
_LONGEST_SCALE = 21  # 0 to 10 in half steps
_FULL_SCALE = 2 / 3  # of its steps occur
_OTHER_COLUMN = "If these are not the labels, use --config.data.label_column=NAME."
_THEY_ARE_CLASSES = "If each really is one class, say --config.data.task=classes."


def for_training(values: Values, config: DataConfig, declared: Sequence[str]) -> Labelling:
    """`declared` is the order of classes that the file states."""
    if config.labels:
        return _as_listed(values, config.labels)
    if config.task == "auto":
        refuse_several(values, values.counts)
        _refuse_measurements(values)
    _refuse_too_few_or_many(values)
    kept, notes = _without_slips(values)
    places = {labels.canonical(name): place for place, name in enumerate(declared)}
    key = _positivity if len(kept) == 2 else _usual_order
    order = sorted(kept, key=lambda value: (*key(value, places), _alphabet(value, values)))
    classes = {value: label for label, value in enumerate(order)}
    return Labelling(tuple(map(values.name, order)), values.by_spelling(classes), notes)


def refuse_several(values: Values, suspects: Collection[str], known: Sequence[str] = ()) -> None:
    """Stops if one of the `suspects` holds several labels, be they the file's or `known` ones."""
    cells = {values.name(value): value for value in values.counts}
    found = [cells[cell] for cell in tags.several([*cells, *known]) if cells.get(cell) in suspects]
    if found:
        raise UserError(
            f"Rows of {values.where} have several labels, such as {values.tally(found[:3])}. "
            "A model gives each text one class. Keep one label in each row, or list the "
            f"classes in data.labels, which leaves the other rows out. {_THEY_ARE_CLASSES}"
        )


def _as_listed(values: Values, chosen: Sequence[str]) -> Labelling:
    classes = values.matched(labels.classes_of(chosen))
    present = set(classes.values())
    for label, name in enumerate(chosen):
        if label not in present:
            raise UserError(f"data.labels names {quoted(name)}, but {values}.")
    return Labelling(tuple(name.strip() for name in chosen), values.by_spelling(classes))


def _single(values: Values) -> list[str]:
    return sorted(value for value, count in values.counts.items() if count == 1)


def _without_slips(values: Values) -> tuple[list[str], tuple[str, ...]]:
    """The values that become classes, and a note on those that have a single row."""
    every, single = list(values.counts), _single(values)
    if len(every) == 2 or not single:
        return every, ()
    if len(every) - len(single) == 2:  # a slip must not turn two classes into three
        note = (
            f"A label with a single row is taken for a slip: {values.tally(single)}. "
            "To make it a class, list all classes in data.labels."
        )
        return [value for value in every if values.counts[value] > 1], (note,)
    note = (
        "A class with a single row is trained on, but cannot be validated: "
        f"{values.tally(single)}. To leave it out, list the others in data.labels."
    )
    return every, (note,)


def _refuse_too_few_or_many(values: Values) -> None:
    if len(values.counts) < 2:
        raise UserError(f"Training needs at least two classes, but {values}.")
    if len(values.counts) > 2 and _are_ids(values):
        raise UserError(
            f"{values}. Most rows have a label of their own, as in a column of ids, and a class "
            f"needs several rows. {_OTHER_COLUMN}"
        )
    if len(values.counts) > MOST_CLASSES:
        raise UserError(
            f"{values}. A model has at most {MOST_CLASSES:,} classes. List or group them in "
            f"data.labels, as in --config.data.labels=a+b,c,d. {_OTHER_COLUMN}"
        )


def _are_ids(values: Values) -> bool:
    return 2 * len(_single(values)) > values.counts.total()


def _refuse_measurements(values: Values) -> None:
    """Many numbers may also be codes. Those have no unit, recur, and leave gaps between them."""
    found = values.counts.keys()
    if len(found) <= _LONGEST_SCALE or not all(map(_MEASURED.fullmatch, found)):
        return
    are_whole = all(value.lstrip("-").isdecimal() for value in found)
    if are_whole and _are_ids(values):
        return
    many_are_single = 4 * len(_single(values)) > len(found)
    look_like_codes = are_whole or (
        all(map(_BARE_NUMBER.fullmatch, found)) and not _fill_a_scale(found)
    )
    if many_are_single or not look_like_codes:
        raise UserError(
            f"{values}. They look like measurements, and training needs classes. Round them "
            f"into a few, or list the classes in data.labels. {_THEY_ARE_CLASSES} {_OTHER_COLUMN}"
        )


def _fill_a_scale(found: Collection[str]) -> bool:
    """As ratings of 6.9, 7.0 and 7.1 do, and the sections 1.1 to 1.9 and 2.1 to 2.9 do not."""
    numbers = sorted(set(map(Decimal, found)))
    if len(numbers) < len(found) or all(number % 1 for number in numbers):
        return False
    step = min(high - low for low, high in itertools.pairwise(numbers))
    return step < 1 and len(numbers) >= _FULL_SCALE * float((numbers[-1] - numbers[0]) / step)


def _positivity(value: str, places: Mapping[str, int]) -> tuple[float, ...]:
    """Sorts a negative label before a positive one."""
    if labels.is_number(value):
        return 0.5 if float(value) > 0 else 0, float(value), 0
    is_negated = re.match(r"(not|non|no)[ _-]", value) is not None
    return labels.POLARITY.get(value, 0.25 if is_negated else 0.5), 0, places.get(value, 0)


def _usual_order(value: str, places: Mapping[str, int]) -> tuple[float, ...]:
    """As the file declares, or else numbers by size and then names."""
    return places.get(value, len(places)), float(value if labels.is_number(value) else "inf")


def _alphabet(value: str, values: Values) -> str:
    """Breaks ties. Stored runs have numbered their classes by this very key."""
    return labels.folded(values.name(value))
