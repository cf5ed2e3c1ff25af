"""Settings for the whole process, which suit a command but which a library must not make."""

import os

from imdb_jax import files


def configure() -> None:
    """Call before JAX is imported. What the user has set stays."""
    defaults = {
        "JAX_COMPILATION_CACHE_DIR": str(files.cache_folder() / "compiled" / "xla"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
