"""Settings for the whole process, which suit a command but which a library must not make."""

import atexit
import gc
import io
import os
import sys

from imdb_jax import files


def configure() -> None:
    """Call before JAX is imported. What the user has set stays."""
    defaults = {
        "JAX_COMPILATION_CACHE_DIR": str(files.cache_folder() / "compiled" / "xla"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    # Imports make a million objects that all stay alive, and collecting them is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A thread that has finished an epoch should not wait 5 ms for its turn to start the next.
    sys.setswitchinterval(2e-4)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
