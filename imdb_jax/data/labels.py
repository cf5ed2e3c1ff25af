"""Deciding which of a user's label values are negative and which are positive."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from imdb_jax.data.wording import counted, listed, quoted
from imdb_jax.errors import UserError

_NUMBER = re.compile(r"[+-]?\d{1,20}([.,]\d{1,20})?")
_NEGATIVE = "0 -1 - neg negative false no n bad dislike rotten negativ negativo négatif"
_POSITIVE = "1 + pos positive true yes y good like fresh positiv positivo positif"
POLARITY = dict.fromkeys(_NEGATIVE.split(), 0) | dict.fromkeys(_POSITIVE.split(), 1)
# How R, pandas, SQL and spreadsheets write a value that is not there.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})
_SHOWN = 10
_FLAG = "--config.data.labels=NEGATIVE,POSITIVE"


@dataclass(frozen=True)
class Labelling:
    names: tuple[str, str]  # negative, positive
    classes: dict[str, int]  # by canonical value; rows with any other value are left out
    note: str = ""


def canonical(label: str) -> str:
    """One spelling for labels that differ in case, surrounding space or as 1 and 1.0 do."""
    label = unicodedata.normalize("NFKC", label.strip().casefold()).replace("−", "-")
    if _NUMBER.fullmatch(label):
        return f"{Decimal(label.replace(',', '.')).normalize() + 0:f}"
    return label


def is_number(label: str) -> bool:
    return _NUMBER.fullmatch(canonical(label)) is not None


class Values:
    """The different labels in some rows, with their counts and usual spellings."""

    def __init__(
        self, spellings: Mapping[str, int], where: str, locate: Callable[[str], str]
    ) -> None:
        self._where, self._locate = where, locate
        self._spellings: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.names: dict[str, str] = {}
        for spelling, count in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
            value = canonical(spelling)
            self.counts[value] += count
            self._spellings.setdefault(value, spelling)
            self.names.setdefault(value, value if is_number(value) else spelling.strip())
        # Beside a single other label, NA may well be a class.
        for value in MISSING if len(self.counts.keys() - MISSING) >= 2 else [""]:
            del self.counts[value]

    def __str__(self) -> str:
        found = [self._tally(value, count) for value, count in self.counts.most_common(_SHOWN)]
        more = " and more" if len(self.counts) > _SHOWN else ""
        return f"{self._where} has {counted(len(self.counts), 'label')}: {', '.join(found)}{more}"

    def _tally(self, value: str, count: int) -> str:
        # A label that occurs once is likely to be a slip, which the user will want to find.
        place = f", {self._locate(self._spellings[value])}" if count == 1 else ""
        return f"{quoted(self.names[value])} ({count:,}{place})"


def for_training(values: Values, chosen: Sequence[str], declared: Sequence[str]) -> Labelling:
    """`chosen` is `data.labels`; `declared` is the order of classes that the file states."""
    if chosen:
        classes = _classes(chosen)
        for label, name in enumerate(chosen):
            if all(classes.get(value) != label for value in values.counts):
                raise UserError(f"data.labels names {quoted(name)}, but {values}. Use {_FLAG}.")
        return Labelling((chosen[0].strip(), chosen[1].strip()), classes)
    if len(values.counts) < 2:
        raise UserError(f"Training needs two classes, but {values}.")
    if len(values.counts) > 2:
        raise UserError(
            f"{values}. Keep two with {_FLAG}, or group them, as in --config.data.labels=1+2,4+5. "
            "If these are not the labels, use --config.data.label_column=NAME."
        )
    order = [canonical(name) for name in declared]
    negative, positive = sorted(values.counts, key=lambda value: _positivity(value, order))
    return Labelling((values.names[negative], values.names[positive]), {negative: 0, positive: 1})


def for_model(values: Values, chosen: Sequence[str], names: tuple[str, str]) -> Labelling:
    """Maps values onto the classes of a model, or of training data, called `names`."""
    found = values.counts.keys()
    classes = _classes(names)
    if chosen:
        given = _classes(chosen)
        if found <= given.keys() or _has_both(given, values):
            return Labelling(names, given, _reading(chosen, names))
        if given != classes:  # or else it only named the training file's classes
            raise UserError(f"{values}, which data.labels does not fit. Use {_FLAG}.")
    # A model of 1+2 against 4+5 was trained without the 3s, and is scored without them.
    if found <= classes.keys() or (len(classes) > 2 and _has_both(classes, values)):
        return Labelling(names, classes)
    sides = {POLARITY[value]: value for value in found if value in POLARITY}
    if len(sides) == len(found) and [POLARITY.get(canonical(n)) for n in names] == [0, 1]:
        classes = {value: label for label, value in sides.items()}
        own = [values.names[sides[label]] if label in sides else names[label] for label in (0, 1)]
        return Labelling(names, classes, _reading(own, names))
    raise UserError(
        f"{values}, but the classes are {quoted(names[0])} and {quoted(names[1])}. "
        f"Say which is which with {_FLAG}."
    )


def named_values(names: Sequence[str]) -> set[str]:
    """The canonical values that `data.labels` mentions."""
    return set(_classes(names))


def _classes(names: Sequence[str]) -> dict[str, int]:
    if len(names) != 2 or not all(name.strip() for name in names):
        raise UserError(f"data.labels needs exactly two entries: {_FLAG}.")
    # A plus sign at either end or next to another, as in +1 and C++, is part of the label.
    negative, positive = (
        {canonical(part) for part in (name, *re.split(r"(?<=[^+])\+(?=[^+])", name.strip()))}
        for name in names
    )
    if negative & positive:
        both = listed(map(quoted, sorted(negative & positive)))
        raise UserError(f"data.labels puts {both} in both classes.")
    return dict.fromkeys(negative, 0) | dict.fromkeys(positive, 1)


def _has_both(classes: Mapping[str, int], values: Values) -> bool:
    return {classes.get(value) for value in values.counts} >= {0, 1}


def _positivity(value: str, declared: list[str]) -> tuple[float, float, int, str]:
    """Sorts a negative label before a positive one, and by the alphabet if nothing else tells."""
    if is_number(value):
        return 0.5 if float(value) > 0 else 0, float(value), 0, value
    is_negated = re.match(r"(not|non|no)[ _-]", value) is not None
    place = declared.index(value) if value in declared else 0
    return POLARITY.get(value, 0.25 if is_negated else 0.5), 0, place, value


def _reading(own: Sequence[str], names: tuple[str, str]) -> str:
    pairs = [pair for pair in zip(own, names, strict=True) if len({*map(canonical, pair)}) > 1]
    return " and ".join(f"{quoted(value)} as {quoted(name)}" for value, name in pairs)
