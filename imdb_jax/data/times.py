"""The cells of `data.time_column`, as numbers that sort as the times do."""

import contextlib
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime

import numpy as np

ORDERS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}

# Three numbers, with perhaps a weekday or a time of day on either side.
_NUMERIC_DATE = re.compile(r"(?<![\d:])\d{1,4}([./-] ?\d\d?[./-] ?| \d\d? )\d{1,4}(?![\d:])\.?")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"[0-3]?\d(\.|[0-3]\d)(19|20)\d\d")  # 3.2024 or 15032024
# dateutil takes GMT+2 for two hours behind, and fails on a zone's full name in brackets.
_BESIDE_AN_OFFSET = re.compile(r"(GMT|UTC) ?(?=[+-]\d)| \([A-Za-z ]+\)$")
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
# Those of RFC 5322.
_ZONES |= {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_FIRST_SHORT_YEAR = 1969  # as in POSIX, 69 is 1969 and 68 is 2068
_NO_YEAR = datetime(4, 1, 1)  # fills in what a date leaves out
_HOW = "Write it as 2024-03-15 or 2024-03-15 14:30"

Refuse = Callable[[str, str], Exception]  # from a cell and what is wrong with it


def parse(cells: Sequence[str], order: str, refuse: Refuse) -> np.ndarray:
    """Plain numbers stay as they are, and dates become seconds. `order` is `data.date_order`."""
    distinct = list(dict.fromkeys(cells))
    if all(_NUMBER.fullmatch(cell.strip()) for cell in distinct):
        if all(_YEAR_LAST.fullmatch(cell.strip()) for cell in distinct):
            raise refuse(cells[0], "could be a number, or a date that ends with its year. " + _HOW)
        return np.array(cells, np.float64)
    matches = {cell: found for cell in distinct if (found := _NUMERIC_DATE.search(cell.strip()))}
    spelled = {cell: cell.strip() for cell in distinct} | _in_iso_order(matches, order, refuse)
    seconds: dict[str, float] = {}
    zones: set[str] = set()
    for cell, text in spelled.items():
        if (moment := _moment(text, order, zones)) is None:
            raise refuse(cell, f"is no date. {_HOW}")
        # One zone throughout needs no offset, since it does not change the order.
        if len(zones) > 1 and (unknown := zones - _ZONES.keys()):
            raise refuse(
                cell, f"is in another zone. Write {min(unknown)} as an offset, such as +02:00"
            )
        seconds[cell] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return np.fromiter(map(seconds.__getitem__, cells), np.float64, len(cells))


def _in_iso_order(matches: dict[str, re.Match], order: str, refuse: Refuse) -> dict[str, str]:
    """One order must fit the whole column, and no other may give other dates."""
    numbers = {cell: tuple(re.findall(r"\d+", found[0])) for cell, found in matches.items()}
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
    dates = {cell: str(readings[first][own]) for cell, own in numbers.items()}
    return {cell: cell.strip().replace(found[0], dates[cell], 1) for cell, found in matches.items()}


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


def _moment(text: str, order: str, zones: set[str]) -> datetime | None:
    """Adds to `zones` the name of one that the text gives without an offset."""
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text)  # fifty times as fast as what follows
    from dateutil import parser

    def seconds_ahead(zone: str | None, offset: int | None) -> int:
        if zone and not offset:
            zones.add(zone)
        return offset or 3600 * _ZONES.get(zone or "", 0)

    with contextlib.suppress(ValueError, OverflowError):
        moment = parser.parse(
            _BESIDE_AN_OFFSET.sub("", text),
            default=_NO_YEAR,
            yearfirst=order == "ymd",
            tzinfos=seconds_ahead,
        )
        if moment.year != _NO_YEAR.year and not _NUMBER.fullmatch(text):
            return moment
    return None
