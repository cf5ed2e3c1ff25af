"""Small phrases shared by notes and errors."""

from collections.abc import Iterable

from imdb_jax.display.text import printable


def quoted(text: str, limit: int = 40) -> str:
    """Users' text, shortened and made inert."""
    return f"'{printable(text if len(text) <= limit else text[:limit] + '...')}'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], limit: int = 10) -> str:
    items = list(items)
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + more
