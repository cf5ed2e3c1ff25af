"""A user's label values: their spellings, and the classes that training makes of them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from imdb_jax.display.phrases import counted, quoted
from imdb_jax.errors import UserError
from imdb_jax.scoring.tasks import MOST_CLASSES

_NUMBER = re.compile(r"[+-]?\d{1,20}([.,]\d{1,20})?(e[+-]0\d)?")  # NumPy saves 1 as 1.0e+00
_MEASURED = re.compile(rf"[$€£]?{_NUMBER.pattern}(e[+-]?\d+)? ?[%€]?")
_ITEM = r""""[^"]*"|'[^']*'|-?\d+"""  # of a list, as JSON, Python or NumPy writes one
_NEGATIVE = "0 -1 - neg negative false no n bad dislike rotten negativ negativo négatif"
_POSITIVE = "1 + pos positive true yes y good like fresh positiv positivo positif"
POLARITY = dict.fromkeys(_NEGATIVE.split(), 0) | dict.fromkeys(_POSITIVE.split(), 1)
# How R, pandas, SQL and spreadsheets write a value that is not there.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})
_SHOWN = 10
_LONGEST_SCALE = 21  # 0 to 10 in half steps
_OTHER_COLUMN = "If these are not the labels, use --config.data.label_column=NAME."


@dataclass(frozen=True)
class Labelling:
    names: tuple[str, ...]  # of two, the first is negative and the second positive
    classes: dict[str, int]  # by canonical value; rows with any other value are left out
    notes: tuple[str, ...] = ()


def canonical(label: str) -> str:
    """One spelling for labels that differ in case, surrounding space or as 1 and 1.0 do."""
    label = unicodedata.normalize("NFKC", label.strip().casefold()).replace("−", "-")
    if _NUMBER.fullmatch(label):
        return f"{Decimal(label.replace(',', '.')).normalize() + 0:f}"
    return label


def unwrapped(label: str) -> str:
    """`["spam"]` and `__label__spam` are `spam`, and `[]` is no label."""
    if len(items := _items(label)) == 1 or label == "[]":
        return "".join(items)
    return label.removeprefix("__label__")


def _items(label: str) -> set[str]:
    is_list = re.fullmatch(rf"\[(({_ITEM})[, ]*)++\]", label)
    return {item.strip("'\"") for item in re.findall(_ITEM, label)} if is_list else set()


def is_number(label: str) -> bool:
    return _NUMBER.fullmatch(canonical(label)) is not None


class Values:
    """The different labels in some rows, with their counts and usual spellings."""

    def __init__(
        self,
        spellings: Mapping[str, int],
        where: str,
        locate: Callable[[str], str],
        classes: Sequence[str],
    ) -> None:
        """A value such as NA is missing, unless it is in one of the `classes` that are named."""
        self.where, self._locate = where, locate
        self.of_spelling = {spelling: canonical(spelling) for spelling in spellings}
        self.counts: Counter[str] = Counter()
        self._usual: dict[str, str] = {}
        for spelling, count in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
            value = self.of_spelling[spelling]
            self.counts[value] += count
            self._usual.setdefault(value, spelling)
        missing = MISSING.difference(*map(members, classes))
        # Beside a single other label, NA may well be a class.
        for value in missing if len(self.counts.keys() - MISSING) >= 2 else [""]:
            del self.counts[value]

    def name(self, value: str) -> str:
        return value if is_number(value) else self._usual[value].strip()

    def __str__(self) -> str:
        found = self.tally([value for value, _ in self.counts.most_common(_SHOWN + 1)])
        return f"{self.where} has {counted(len(self.counts), 'label')}: {found}"

    def tally(self, values: Sequence[str]) -> str:
        """Names and counts. A label that occurs once may be a slip, so its place is given."""
        shown = []
        for value in values[:_SHOWN]:
            count = self.counts[value]
            place = f", {self._locate(self._usual[value])}" if count == 1 else ""
            shown.append(f"{quoted(self.name(value))} ({count:,}{place})")
        return ", ".join(shown) + (" and more" if len(values) > _SHOWN else "")


def for_training(values: Values, chosen: Sequence[str], declared: Sequence[str]) -> Labelling:
    """`chosen` is `data.labels`; `declared` is the order of classes that the file states."""
    if chosen:
        classes = classes_of(chosen)
        present = {classes.get(value) for value in values.counts}
        for label, name in enumerate(chosen):
            if label not in present:
                raise UserError(f"data.labels names {quoted(name)}, but {values}.")
        return Labelling(tuple(name.strip() for name in chosen), classes)
    _refuse_several(values)
    if len(values.counts) < 2:
        raise UserError(f"Training needs at least two classes, but {values}.")
    kept, notes = list(values.counts), []
    if len(kept) > 2:
        _refuse_unless_classes(values)
        single = sorted(value for value in kept if values.counts[value] == 1)
        if len(kept) - len(single) == 2:  # a slip must not turn two classes into three
            kept = [value for value in kept if values.counts[value] > 1]
            notes.append(
                f"A label with a single row is taken for a slip: {values.tally(single)}. "
                "To make it a class, list all classes in data.labels."
            )
        elif single:
            notes.append(
                "A class with a single row is trained on, but cannot be validated: "
                f"{values.tally(single)}. To leave it out, list the others in data.labels."
            )
    places = {canonical(name): place for place, name in enumerate(declared)}
    key = _positivity if len(kept) == 2 else _usual_order
    order = sorted(kept, key=lambda value: key(value, places))
    classes = {value: label for label, value in enumerate(order)}
    return Labelling(tuple(map(values.name, order)), classes, tuple(notes))


def named_values(names: Sequence[str]) -> set[str]:
    """The canonical values that `data.labels` mentions."""
    return set(classes_of(names))


def classes_of(names: Sequence[str]) -> dict[str, int]:
    """The class of each value that the entries of `data.labels` mention."""
    if not 2 <= len(names) <= MOST_CLASSES or not all(name.strip() for name in names):
        raise UserError(
            f"data.labels needs from two entries to {MOST_CLASSES:,}, one for each class, "
            "as in --config.data.labels=NEGATIVE,POSITIVE."
        )
    classes: dict[str, int] = {}
    for label, name in enumerate(names):
        for value in members(name):
            if classes.setdefault(value, label) != label:
                raise UserError(f"data.labels puts {quoted(value)} in two classes.")
    return classes


def members(name: str) -> list[str]:
    """The canonical values in a class called `name`: itself, and each part between plus signs."""
    # A plus sign at either end or next to another, as in +1 and C++, is part of the label.
    parts = re.split(r"(?<=[^+])\+(?=[^+])", name.strip())
    return [*dict.fromkeys(map(canonical, (name, *parts)))]


def _refuse_several(values: Values) -> None:
    for value in values.counts:
        parts = {part.strip(" '\"") for part in re.split("[,;|]", value.strip("[](){}"))}
        if len(_items(value)) > 1 or (len(parts) > 1 and parts <= values.counts.keys()):
            raise UserError(
                f"Rows of {values.where} have several labels, such as {values.tally([value])}. "
                "A model gives each text one class. Keep one label in each row, or list the "
                "classes in data.labels, which leaves the other rows out."
            )


def _refuse_unless_classes(values: Values) -> None:
    counts = values.counts
    once = sum(count == 1 for count in counts.values())
    if len(counts) > _LONGEST_SCALE and all(map(_MEASURED.fullmatch, counts)):
        is_ragged = 4 * once > len(counts) and 2 * once <= counts.total()
        if is_ragged or not all(value.lstrip("-").isdecimal() for value in counts):
            raise UserError(
                f"{values}. They look like measurements, and training needs classes. Round them "
                f"into a few, or list the classes in data.labels. {_OTHER_COLUMN}"
            )
    if 2 * once > counts.total():
        raise UserError(
            f"{values}. Most rows have a label of their own, as in a column of ids, and a class "
            f"needs several rows. {_OTHER_COLUMN}"
        )
    if len(counts) > MOST_CLASSES:
        raise UserError(
            f"{values}. A model has at most {MOST_CLASSES:,} classes. List or group them in "
            f"data.labels, as in --config.data.labels=a+b,c,d. {_OTHER_COLUMN}"
        )


def _positivity(value: str, places: Mapping[str, int]) -> tuple:
    """Sorts a negative label before a positive one, and by the alphabet if nothing else tells."""
    if is_number(value):
        return 0.5 if float(value) > 0 else 0, float(value), 0, value
    is_negated = re.match(r"(not|non|no)[ _-]", value) is not None
    return POLARITY.get(value, 0.25 if is_negated else 0.5), 0, places.get(value, 0), value


def _usual_order(value: str, places: Mapping[str, int]) -> tuple:
    """As the file declares, or else numbers by size and then names by the alphabet."""
    return places.get(value, len(places)), float(value if is_number(value) else "inf"), value
