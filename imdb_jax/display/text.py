"""Keeping users' text inert in a terminal or a spreadsheet."""

import re
from typing import Any

# C0 and C1 controls, bidirectional overrides and lone surrogates.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")


def printable(text: str) -> str:
    r"""Spells out control characters, line breaks included: ESC becomes `\x1b`."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def spreadsheet_safe(cell: Any) -> Any:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
