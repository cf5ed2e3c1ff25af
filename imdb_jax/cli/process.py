"""Settings for the whole process, which suit a command but which a library must not make."""

import atexit
import gc
import io
import os
import sys


def start() -> None:
    """Call first."""
    # Imports make a million objects that all stay alive, and collecting them is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by `>&-`
            setattr(sys, name, open(os.devnull, "w", errors="ignore"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def prepare_to_compute() -> None:
    """Call before JAX is imported."""
    from imdb_jax.native import xla_cache

    xla_cache.keep_programs()
    # A thread that has finished an epoch should not wait 5 ms for its turn to start the next.
    sys.setswitchinterval(2e-4)


def drop_unwritable_output() -> None:
    """Python would try to write it again when it exits, and print that failure too."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
