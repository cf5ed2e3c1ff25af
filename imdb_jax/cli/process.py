"""Settings for the whole process, which suit a command but which a library must not make."""

import atexit
import gc
import io
import sys

from imdb_jax.kernels import code_cache


def configure() -> None:
    """Call before JAX is imported. What the user has set stays."""
    code_cache.keep_xla_programs()
    # Imports make a million objects that all stay alive, and collecting them is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A thread that has finished an epoch should not wait 5 ms for its turn to start the next.
    sys.setswitchinterval(2e-4)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
