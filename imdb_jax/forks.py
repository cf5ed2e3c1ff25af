"""A forked child has none of XLA's threads, and JAX would wait for them for ever."""

import os
import sys

from imdb_jax.errors import UserError

_threads_are_lost = False


def watch() -> None:
    """Call before any fork."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_note_fork)


def _note_fork() -> None:
    global _threads_are_lost
    # JAX's own function for this takes a lock, which a thread of the parent may have held.
    _threads_are_lost = bool(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None))


def require_threads() -> None:
    if _threads_are_lost:
        raise UserError(
            "This process was forked from one that had already used JAX, and JAX hangs after a "
            'fork. Start it with multiprocessing.get_context("spawn"), or set backend=numpy.'
        )
