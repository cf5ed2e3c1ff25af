"""Matching a file's labels, or a second model's classes, with the classes that a model has."""

from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from imdb_jax.data.labels import (
    POLARITY,
    Labelling,
    Values,
    canonical,
    classes_of,
    is_number,
    members,
)
from imdb_jax.display.phrases import listed, quoted
from imdb_jax.errors import UserError

_HIDDEN = "-1"  # how public test sets mark a label that they withhold
_ALL_HIDDEN = "Every label is -1, which is a class here. If it means 'unknown', ignore the scores."


class UnlabelledError(UserError):
    """No row of a file has a label."""


def for_model(values: Values, chosen: Sequence[str], names: tuple[str, ...]) -> Labelling:
    """Maps values onto the classes called `names`. `chosen` is `data.labels`."""
    found, classes = set(values.counts), _classes_by_name(names)
    if chosen:
        given = classes_of(chosen)
        if found <= given.keys() or _count_classes(given, found) >= 2:
            order = class_order(chosen, names)
            if order is None:
                raise UserError(f"data.labels has {len(chosen)} entries, but {_the(names)}.")
            given = {value: order[entry] for value, entry in given.items()}
            return Labelling(names, given, reading(chosen, [names[label] for label in order]))
        if given != classes:  # or else it only named the training file's classes
            raise UserError(f"{values}, which data.labels does not fit.")
    if found <= classes.keys():
        return Labelling(names, classes, (_ALL_HIDDEN,) * (found == {_HIDDEN}))
    # Beside 1 or "positive", -1 is the negative class. Beside 0, or alone, it is no label.
    labelled = found
    if _HIDDEN not in classes and {POLARITY.get(value) for value in found - {_HIDDEN}} != {1}:
        labelled = found - {_HIDDEN}
    if not labelled:
        raise UnlabelledError(
            f"Every label in {values.where} is -1, so its rows are unlabelled. "
            "They can be predicted, but not scored."
        )
    if labelled <= classes.keys() or _has_extra_classes(labelled, classes, names):
        return Labelling(names, classes)
    sides = {POLARITY[value]: value for value in sorted(found) if value in POLARITY}
    if len(sides) == len(found) and (order := by_polarity(names)):
        classes = {value: order[side] for side, value in sides.items()}
        own = [values.name(value) for value in classes]
        return Labelling(names, classes, reading(own, [names[n] for n in classes.values()]))
    raise UserError(
        f"{values}, but {_the(names)}. Say which is which by giving the file's labels in that "
        "order, as in --config.data.labels=FIRST,SECOND."
    )


def class_order(own: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """The class among `names` for each of `own`: by name where that is equal, else by place."""
    classes = _classes_by_name(names)
    matches = [{classes[value] for value in members(name) if value in classes} for name in own]
    by_name = {entry: min(match) for entry, match in enumerate(matches) if len(match) == 1}
    if len(set(by_name.values())) < len(by_name):
        by_name = {}
    if len(by_name) < len(own):
        if len(own) != len(names):
            return None
        # Numbers are codes: in 1 and 2 against 0 and 1, the two 1s are different classes.
        by_name = {e: label for e, label in by_name.items() if not is_number(members(own[e])[-1])}
    rest = iter(sorted(set(range(len(names))) - set(by_name.values())))
    return [by_name[entry] if entry in by_name else next(rest) for entry in range(len(own))]


def by_polarity(names: Sequence[str]) -> list[int] | None:
    """The negative class and the positive, where their names tell, as `neg` and `pos` do."""
    sides = [POLARITY.get(canonical(name), -1) for name in names]
    return sides if sorted(sides) == [0, 1] else None


def reading(own: Sequence[str], names: Sequence[str], whose: str = "") -> tuple[str, ...]:
    """A note on the labels that are taken for classes of another name, if there are any."""
    pairs = [pair for pair in zip(own, names, strict=True) if len({*map(canonical, pair)}) > 1]
    taken = [f"{quoted(value)} as {quoted(name)}" for value, name in pairs]
    phrase = " and ".join(taken) if len(taken) == 2 else listed(taken)
    return (f"Taking {whose}{phrase}.",) if taken else ()


def _classes_by_name(names: Sequence[str]) -> dict[str, int]:
    parts = {value: label for label, name in enumerate(names) for value in members(name)}
    return parts | {canonical(name): label for label, name in enumerate(names)}


def _has_extra_classes(found: set[str], classes: Mapping[str, int], names: Sequence[str]) -> bool:
    """Whether the unknown values are further classes, and not other codes for the known ones."""
    if _count_classes(classes, found) < 2:
        return False
    # A model of 1+2 against 4+5 was trained without the 3s, and is scored without them.
    if len(classes) > len(names) or not all(map(is_number, found)):
        return True
    is_shifted = any(
        all(str(Decimal(value) + step) in classes for value in found) for step in (-1, 1)
    )
    return not is_shifted and 3 * len(found - classes.keys()) <= len(names)


def _count_classes(classes: Mapping[str, int], values: Collection[str]) -> int:
    return len({classes[value] for value in values if value in classes})


def _the(names: Sequence[str]) -> str:
    return f"the {len(names)} classes are {listed(map(quoted, names))}"
