"""Matching a file's labels, or a second model's classes, with the classes that a model has."""

import functools
from collections.abc import Mapping, Sequence

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.classes import refuse_several
from imdb_jax.data.labels import (
    POLARITY,
    Labelling,
    Values,
    canonical,
    classes_of,
    is_number,
    loosely,
    members,
)
from imdb_jax.display.phrases import listed, quoted
from imdb_jax.errors import UserError
from imdb_jax.scoring.classification import MOST_CLASSES

_HIDDEN = "-1"  # how public test sets mark a label that they withhold
_ALL_HIDDEN = "Every label is -1, which is a class here. If it means 'unknown', ignore the scores."


class UnlabelledError(UserError):
    """No row of a file has a label."""


def for_model(values: Values, config: DataConfig, names: tuple[str, ...]) -> Labelling:
    """Maps values onto the classes called `names`: as `data.labels` says, by name or by polarity.

    Further classes are unknown ones, whose rows count as mistakes. With `data.labels` they are
    left out, as they were in training.
    """
    found, by_name = set(values.counts), _classes_by_name(names)
    if config.labels:
        given = classes_of(config.labels)
        entries = values.matched(given)
        if entries.keys() == found or len(set(entries.values())) >= 2:
            return _as_listed(values, entries, config.labels, names)
        if given != by_name:  # or else it only named the training file's classes
            raise UserError(f"{values}, which data.labels does not fit.")
    classes = values.matched(by_name)
    labelled = found if _HIDDEN in classes else _without_hidden(values)
    extra = labelled - classes.keys()
    if extra and config.task == "auto" and not config.labels:
        refuse_several(values, extra, names)
    if not extra or _has_extra_classes(labelled, classes, names):
        return _by_name(values, classes, names, [] if config.labels else sorted(extra))
    sides = {POLARITY[value]: value for value in sorted(found) if value in POLARITY}
    if len(sides) == len(found) and (order := by_polarity(names)):
        return _by_name(values, {value: order[side] for side, value in sides.items()}, names, [])
    raise UserError(
        f"{values}, but {_the(names)}. Say which is which by giving the file's labels in that "
        "order, as in --config.data.labels=FIRST,SECOND."
    )


def _as_listed(
    values: Values, entries: Mapping[str, int], chosen: Sequence[str], names: tuple[str, ...]
) -> Labelling:
    order = class_order(chosen, names)
    if order is None:
        raise UserError(f"data.labels has {len(chosen)} entries, but {_the(names)}.")
    classes = values.by_spelling({value: order[entry] for value, entry in entries.items()})
    return Labelling(names, classes, taking(chosen, [names[label] for label in order]))


def _by_name(
    values: Values, classes: Mapping[str, int], names: tuple[str, ...], unknown: Sequence[str]
) -> Labelling:
    if len(unknown) > MOST_CLASSES:
        raise UserError(f"{values}, but {_the(names)}. Is that the column of labels?")
    renamed = [value for value, label in classes.items() if value not in members(names[label])]
    notes = taking(list(map(values.name, renamed)), [names[classes[value]] for value in renamed])
    if classes.keys() == values.counts.keys() == {_HIDDEN}:
        notes += (_ALL_HIDDEN,)
    numbers = {value: number for number, value in enumerate(unknown, len(names))}
    # A model may have two classes whose names a file would not tell apart, such as A and a.
    exact = {name: label for label, name in enumerate(names)}
    spelled = values.by_spelling({**classes, **numbers})
    spelled = {spelling: exact.get(spelling, label) for spelling, label in spelled.items()}
    return Labelling(names, spelled, notes, tuple(map(values.name, unknown)))


def _without_hidden(values: Values) -> set[str]:
    """Beside 1 or "positive", -1 is the negative class. Beside 0, or alone, it is no label."""
    others = values.counts.keys() - {_HIDDEN}
    if not others:
        raise UnlabelledError(
            f"Every label in {values.where} is -1, so its rows are unlabelled. "
            "They can be predicted, but not scored."
        )
    are_positive = all(POLARITY.get(value) == 1 for value in others)
    return set(values.counts) if are_positive else others


def are_the_same(own: Sequence[str], names: Sequence[str]) -> bool:
    """Whether these are the same classes in the same order, however they are spelled."""
    return list(map(loosely, own)) == list(map(loosely, names))


def class_order(own: Sequence[str], names: tuple[str, ...]) -> list[int] | None:
    """The class among `names` for each of `own`: by name where that is equal, else by place."""
    matches = [_classes_called(name, names) for name in own]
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


def taking(own: Sequence[str], names: Sequence[str], whose: str = "") -> tuple[str, ...]:
    """A note on the labels that are taken for classes of another name, if there are any."""
    pairs = [pair for pair in zip(own, names, strict=True) if len({*map(canonical, pair)}) > 1]
    taken = [f"{quoted(value)} as {quoted(name)}" for value, name in pairs]
    phrase = " and ".join(taken) if len(taken) == 2 else listed(taken)
    return (f"Taking {whose}{phrase}.",) if taken else ()


@functools.lru_cache(maxsize=1)
def _classes_by_name(names: tuple[str, ...]) -> dict[str, int]:
    parts = {value: label for label, name in enumerate(names) for value in members(name)}
    return parts | {canonical(name): label for label, name in enumerate(names)}


def _classes_called(name: str, names: tuple[str, ...]) -> set[int]:
    """Those of this very name, or else of a part of it, or else of another spelling of it."""
    classes = _classes_by_name(names)
    if canonical(name) in classes:
        return {classes[canonical(name)]}
    parts = {classes[value] for value in members(name) if value in classes}
    return parts or {label for label, other in enumerate(names) if are_the_same([name], [other])}


def _has_extra_classes(found: set[str], classes: Mapping[str, int], names: tuple[str, ...]) -> bool:
    """Whether the unknown values are further classes, and not other codes for the known ones."""
    if len(set(classes.values())) < 2:
        return False
    own = _classes_by_name(names)
    # A model of 1+2 against 4+5 was trained without the 3s.
    if len(own) > len(names) or not all(value.removeprefix("-").isdecimal() for value in found):
        return True
    is_shifted = any(all(str(int(value) + step) in own for value in found) for step in (-1, 1))
    return not is_shifted and 3 * len(found - classes.keys()) <= len(names)


def _the(names: Sequence[str]) -> str:
    return f"the {len(names)} classes are {listed(map(quoted, names))}"
