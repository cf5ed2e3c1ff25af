"""The one exception that users are meant to see."""

from collections.abc import Iterable


class UserError(ValueError):
    """A fault that the user can mend. The message names the cause and the remedy."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Returns " Did you mean X?" for the closest known name, or nothing."""
    import difflib

    closest = difflib.get_close_matches(typed, list(known), n=1)
    return f" Did you mean {closest[0]}?" if closest else ""
