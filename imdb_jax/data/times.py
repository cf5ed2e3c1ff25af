"""The cells of `data.time_column`, as numbers that sort as the times do."""

import contextlib
import re
import warnings
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime

import numpy as np

ORDERS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}

# Three numbers, whose order is not ISO's, and then perhaps a time of day.
_NUMERIC_DATE = re.compile(r"(\d{1,4})[./-] ?(\d{1,2})[./-] ?(\d{1,4})(?![\d:])\.?(.*)")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e\+?\d+)?", re.IGNORECASE)
_FIRST_SHORT_YEAR = 1969  # as in POSIX, 69 is 1969 and 68 is 2068
_NO_YEAR = datetime(4, 1, 1)  # fills in what a date leaves out

Refuse = Callable[[str, str], Exception]  # from a cell and what is wrong with it


def parse(cells: Sequence[str], order: str, refuse: Refuse) -> np.ndarray:
    """Plain numbers stay as they are, and dates become seconds. `order` is `data.date_order`."""
    distinct = list(dict.fromkeys(cells))
    if all(_NUMBER.fullmatch(cell.strip()) for cell in distinct):
        return np.array(cells, np.float64)
    matches = {cell: found for cell in distinct if (found := _NUMERIC_DATE.fullmatch(cell.strip()))}
    spelled = {cell: cell.strip() for cell in distinct} | _in_iso_order(matches, order, refuse)
    seconds = {}
    for cell, text in spelled.items():
        if (moment := _moment(text)) is None:
            raise refuse(cell, "is no date. Write it as 2024-03-15 or 2024-03-15 14:30")
        seconds[cell] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return np.fromiter(map(seconds.__getitem__, cells), np.float64, len(cells))


def _in_iso_order(matches: dict[str, re.Match], order: str, refuse: Refuse) -> dict[str, str]:
    """One order must fit the whole column, and no other may give other dates."""
    numbers = {cell: found.groups()[:3] for cell, found in matches.items()}
    readings = {
        name: {own: _date(own, name) for own in set(numbers.values())}
        for name in ([order] if order else ORDERS)
    }
    fitting = [name for name, dates in readings.items() if all(dates.values())]
    if not fitting:
        likeliest = max(readings, key=lambda name: sum(map(bool, readings[name].values())))
        cell = next(cell for cell, own in numbers.items() if not readings[likeliest][own])
        raise refuse(cell, f"is no date in the column's order, {ORDERS[likeliest]}")
    first, *others = fitting
    for other in others:
        for cell, own in numbers.items():
            if readings[first][own] != readings[other][own]:
                raise refuse(
                    cell,
                    f"could be {ORDERS[first]} or {ORDERS[other]}. Say which, with "
                    f"--config.data.date_order={first} or {other}",
                )
    return {cell: f"{readings[first][own]}{matches[cell][4]}" for cell, own in numbers.items()}


def _date(numbers: Sequence[str], order: str) -> date | None:
    """A date that starts with all four digits of its year is in ISO's order, in any column."""
    parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
    elif len(parts["y"]) != 4:
        return None
    try:
        return date(year, int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None


def _moment(text: str) -> datetime | None:
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text)  # fifty times as fast as what follows
    from dateutil import parser

    with contextlib.suppress(ValueError, OverflowError), warnings.catch_warnings():
        warnings.simplefilter("ignore", parser.UnknownTimezoneWarning)
        moment = parser.parse(text, default=_NO_YEAR)
        if moment.year != _NO_YEAR.year and not _NUMBER.fullmatch(text):
            return moment
    return None
