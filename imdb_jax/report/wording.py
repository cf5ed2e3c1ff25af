"""Numbers and users' text as pages and figures show them."""

import math
import unicodedata

from imdb_jax.display.text import printable
from imdb_jax.scoring.task import Measure

MISSING = "–"


def decimal(value: float | None, places: int = 3, sign: str = "") -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    return f"{value:{sign}.{places}{'f' if abs(value) < 1e6 else 'e'}}"


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}"


def measured(value: float | None, measure: Measure) -> str:
    return percent(value) if measure.is_share else decimal(value)


def thousands(count: int | None) -> str:
    return MISSING if count is None else f"{count:,}"


def sentence(words: str) -> str:
    """With a capital at the start, and the rest as it is."""
    return words[:1].upper() + words[1:]


def display_width(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def shorten(text: str, most: int) -> str:
    """Printable and at most `most` characters long."""
    # XML, and so SVG, allows neither of these two.
    text = printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    return text if len(text) <= most else text[: most - 1] + "…"
