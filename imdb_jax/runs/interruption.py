"""Ctrl-C and a scheduler's SIGTERM: held back until a run is saved, and prompt in a sweep."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

_this_thread = threading.local()


class Interrupted(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        super().__init__()
        self.signal_number = signal_number


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Yields the signals that arrive, and raises at the end if one did. A second acts at once."""
    received: list[int] = getattr(_this_thread, "signals", [])

    def handle(number: int, _: FrameType | None) -> None:
        if received:
            raise Interrupted(number)
        received.append(number)

    with _handling(handle):
        yield received
    if received:
        raise Interrupted(received[0])


def receive_from(signals: list[int]) -> None:
    """For a thread that no signal reaches: `deferred` there yields this list, which others fill."""
    _this_thread.signals = signals


def prompt() -> contextlib.AbstractContextManager[None]:
    """Within the block, either signal raises `Interrupted` at once."""

    def handle(number: int, _: FrameType | None) -> None:
        raise Interrupted(number)

    return _handling(handle)


@contextlib.contextmanager
def _handling(handle: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
