"""Work in other threads, which leaves the main one free to answer a signal."""

import atexit
import collections
import contextlib
import contextvars
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from imdb_jax.encoders import watching
from imdb_jax.runs import interruption

Item = TypeVar("Item")

_GRACE_SECONDS = 1.0  # for workers to end their epochs, when their results are no longer wanted


class _Worker(threading.Thread):
    """Takes jobs until none is left. A job's None is no result, but a place to stop."""

    def __init__(self, jobs: collections.deque, results: queue.SimpleQueue) -> None:
        super().__init__(daemon=True)
        self.jobs, self.results = jobs, results
        self.signals: list[int] = []
        self._callers = contextvars.copy_context()

    def run(self) -> None:
        self._callers.run(self._work)

    def _work(self) -> None:
        interruption.receive_from(self.signals)
        watching.receive_from(self.signals)
        try:
            while not self.signals and (job := self.jobs.popleft()):
                for result in job():
                    if result is not None:
                        self.results.put(result)
                    if self.signals:
                        return
            self.results.put(None)
        except BaseException as error:
            self.results.put(error)


def in_threads(
    jobs: Iterable[Callable[[], Iterable[Item | None]]], threads: int
) -> Generator[Item, None, None]:
    """Yields the jobs' results as they come. Closing it abandons the rest.

    Python handles a signal only on the main thread, and only between calls to compiled code. So
    the main thread does nothing here but wait, and never waits for a long epoch to end.
    """
    waiting = collections.deque([*jobs, *[None] * threads])
    results: queue.SimpleQueue = queue.SimpleQueue()
    workers = [_Worker(waiting, results) for _ in range(threads)]
    try:
        for worker in workers:
            worker.start()
        while threads:
            try:
                result = results.get(timeout=0.2)  # on Windows, no signal ends an endless wait
            except queue.Empty:
                continue
            if isinstance(result, BaseException):
                raise result
            if result is None:
                threads -= 1
            else:
                yield result
    finally:
        for worker in workers:
            worker.signals.append(signal.SIGINT)
        deadline = time.monotonic() + _GRACE_SECONDS
        for worker in _busy(workers):
            worker.join(max(deadline - time.monotonic(), 0))
        for worker in _busy(workers):
            atexit.register(worker.join)  # XLA aborts if Python shuts down under it


def in_thread(function: Callable[[], Item]) -> Item:
    """Calls `function`, and stays open to signals meanwhile."""
    ((result,),) = in_threads([lambda: [[function()]]], 1)
    return result


def leave_at_exit(status: int, *, always: bool = False) -> None:
    """For a command that was interrupted: its process will not wait for abandoned work."""

    def leave() -> None:
        if always or _busy(threading.enumerate()):
            with contextlib.suppress(OSError, ValueError, AttributeError):
                sys.stdout.flush()
            os._exit(status)

    atexit.register(leave)  # the last to register runs first


def _busy(threads: Iterable[threading.Thread]) -> list[_Worker]:
    return [thread for thread in threads if isinstance(thread, _Worker) and thread.is_alive()]
