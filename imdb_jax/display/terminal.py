"""Results go to standard output; notes and progress go to standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence

from imdb_jax.display.text import printable

Say = Callable[[str], None]


def _inert(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))


def show(result: str) -> None:
    print(_inert(result))


def say(note: str) -> None:
    print(_inert(note), file=sys.stderr, flush=True)


def silent(note: str) -> None:
    """A `Say` for callers who want no notes."""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lays rows out in columns, the first flush left and the rest flush right."""
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


class Progress:
    """A bar on a terminal; when piped, a plain line at most every `every` seconds."""

    def __init__(
        self, total: int, unit: str, *, done: int = 0, quiet: bool = False, every: float = 0.0
    ) -> None:
        self._total, self._unit, self._quiet, self._every = total, unit, quiet, every
        self._done = self._done_before = done
        self._started = self._last_line = time.monotonic()
        self._bar = None
        if not quiet and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(
                total=total, initial=done, unit=unit, unit_scale=unit == "B", dynamic_ncols=True
            )

    def advance(self, count: int = 1, status: str = "") -> None:
        self._done += count
        now = time.monotonic()
        if self._bar is not None:
            self._bar.set_postfix_str(printable(status), refresh=False)
            self._bar.update(count)
        elif not self._quiet and (now - self._last_line >= self._every or not self._left):
            self._last_line = now
            pace = (now - self._started) / max(self._done - self._done_before, 1)
            left = f"  {pace * self._left:.0f} s left" if self._every and self._left else ""
            say(f"{self._unit} {self._done}/{self._total}{left}  {status}".rstrip())

    @property
    def _left(self) -> int:
        return max(self._total - self._done, 0)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
