"""A user's label values: which spellings are one label, and what `data.labels` names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from imdb_jax.data import tags
from imdb_jax.display.phrases import counted, quoted
from imdb_jax.errors import UserError
from imdb_jax.scoring.classification import MOST_CLASSES

NUMBER = re.compile(r"[+-]?\d{1,20}([.,]\d{1,20})?(e[+-]0\d)?")  # NumPy saves 1 as 1.0e+00
# In a code, a zero at either end counts: 007 is not 7, and 1.10 is not 1.1.
_CODE = re.compile(r"0\d+([.,]\d+)?|\d+[.,]0*[1-9]\d*0")
_NEGATIVE = "0 -1 - neg negative false no n bad dislike rotten negativ negativo négatif"
_POSITIVE = "1 + pos positive true yes y good like fresh positiv positivo positif"
POLARITY = dict.fromkeys(_NEGATIVE.split(), 0) | dict.fromkeys(_POSITIVE.split(), 1)
# How R, pandas, SQL and spreadsheets write a value that is not there.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})
_SHOWN = 10


@dataclass(frozen=True)
class Labelling:
    """The class of each spelling in a file. Rows with any other spelling are left out."""

    names: tuple[str, ...]  # of two, the first is negative and the second positive
    classes: dict[str, int]
    notes: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()  # classes that a model lacks, numbered after `names`


def folded(label: str) -> str:
    """Without case and surrounding space."""
    return unicodedata.normalize("NFKC", label.strip().casefold()).replace("−", "-")


def canonical(label: str) -> str:
    """The value of a label: one spelling for those that differ in case or as 1 and 1.0 do.

    >>> [canonical(label) for label in (" Spam", "İYİ", "1.0", "3,5", "1.10", "007")]
    ['spam', 'iyi', '1', '3.5', '1.10', '007']
    """
    label = folded(label).replace("i\u0307", "i")  # folding leaves the dot of an İ behind
    if _CODE.fullmatch(label):
        return label.replace(",", ".")
    return _plain_number(label)


def loosely(label: str) -> str:
    """Also equal for what may be one label as two programs write it, such as 0.5 and 0.50."""
    return _plain_number(canonical(label)).replace("ı", "i")


def _plain_number(label: str) -> str:
    if NUMBER.fullmatch(label):
        return f"{Decimal(label.replace(',', '.')).normalize() + 0:f}"
    return label


def is_number(label: str) -> bool:
    return NUMBER.fullmatch(canonical(label)) is not None


def unwrapped(label: str) -> str:
    """`["spam"]` and `__label__spam` are `spam`, and `[]` is no label."""
    items = tags.list_items(label)
    if items is not None and len(items) <= 1:
        return "".join(items)
    return label.removeprefix("__label__")


class Values:
    """The different labels in some rows, with their counts and usual spellings."""

    def __init__(
        self,
        spellings: Mapping[str, int],
        where: str,
        locate: Callable[[str], str],
        classes: Sequence[str],
        numeric: bool,
    ) -> None:
        """A value such as NA is missing, unless it is in one of the `classes` that are named.

        `numeric` is `data.numeric_labels`.
        """
        self.where, self._locate = where, locate
        self.of_spelling = _values_of(list(spellings), numeric)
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
        """As most rows spell it."""
        return self._usual[value].strip()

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

    def matched(self, classes: Mapping[str, int]) -> dict[str, int]:
        """The class of each value here that has one, given those of values from elsewhere.

        A value that is not here at all may be here in another spelling, as 0.5 may be 0.50.
        """
        absent: dict[str, set[int]] = {}
        for value in classes.keys() - self.counts.keys():
            absent.setdefault(loosely(value), set()).add(classes[value])
        found = {}
        for value in self.counts:
            candidates = {classes[value]} if value in classes else absent.get(loosely(value), set())
            if len(candidates) == 1:
                found[value] = min(candidates)
        return found

    def by_spelling(self, classes: Mapping[str, int]) -> dict[str, int]:
        spellings = self.of_spelling.items()
        return {spelling: classes[value] for spelling, value in spellings if value in classes}


def _values_of(spellings: Sequence[str], numeric: bool) -> dict[str, str]:
    values = {spelling: canonical(spelling) for spelling in spellings}
    if numeric:
        values = {spelling: _plain_number(value) for spelling, value in values.items()}
    # In Turkish, I is the capital of ı. So KIRIK is kırık, if that is among the labels.
    present = set(values.values())
    for spelling in spellings:
        if "I" in spelling and (turkish := canonical(spelling.replace("I", "ı"))) in present:
            values[spelling] = turkish
    return values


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
