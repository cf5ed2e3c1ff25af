"""Whether someone watches the encoding, and whether they have asked it to stop.

Texts are encoded many calls below the functions that know this, so it travels in the context.
"""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from contextvars import ContextVar

from imdb_jax.display import terminal

_quiet = ContextVar("quiet", default=True)
_signals: ContextVar[Sequence[int]] = ContextVar("signals", default=())


@contextlib.contextmanager
def shown(*, quiet: bool) -> Iterator[None]:
    """Outside any such block, encoding is quiet."""
    token = _quiet.set(quiet)
    try:
        yield
    finally:
        _quiet.reset(token)


def say(note: str) -> None:
    if not _quiet.get():
        terminal.say(note)


def has_terminal() -> bool:
    return not _quiet.get() and sys.stderr.isatty()


def progress(texts: int, *, is_brief: bool) -> terminal.Progress:
    return terminal.Progress(texts, "encoded", quiet=is_brief or _quiet.get(), every=10)


def receive_from(signals: Sequence[int]) -> None:
    """For a thread that no signal reaches: it stops encoding once others add to this list."""
    _signals.set(signals)


def stop_if_asked() -> None:
    if _signals.get():
        raise KeyboardInterrupt
