"""Holds Ctrl-C and a scheduler's SIGTERM back until the work is saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


class Interrupted(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        super().__init__()
        self.signal_number = signal_number


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Yields the signals that arrive, and raises at the end if one did. A second acts at once."""
    received: list[int] = []

    def handle(number: int, _: Any) -> None:
        if received:
            raise Interrupted(number)
        received.append(number)

    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise Interrupted(received[0])
