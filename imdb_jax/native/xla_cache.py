"""Keeps XLA's compiled programs in the code cache, and repairs the damaged ones."""

import contextlib
import os
import re
import warnings
from pathlib import Path
from typing import Any

from imdb_jax.native import code_cache

_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '([\w.-]+)'")


def keep_programs() -> None:
    """Turns JAX's compilation cache on, unless the user has. Call before JAX is imported."""
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" in os.environ or not (private := code_cache.folder()):
        return
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(private)
    show = warnings.showwarning

    # JAX does not write entries atomically. It warns of a damaged one and compiles again, but
    # stores the result only if the entry has gone by then.
    def repair_or_show(message: Warning | str, *details: Any, **options: Any) -> None:
        if unreadable := _UNREADABLE.match(str(message)):
            _remove_damaged(private, function=unreadable[1])
        else:
            show(message, *details, **options)

    warnings.showwarning = repair_or_show
    warnings.filterwarnings("always", _UNREADABLE.pattern)


def _remove_damaged(private: Path, function: str) -> None:
    from jax._src import compilation_cache

    for entry in private.glob(f"{function}-{'[0-9a-f]' * 64}-cache"):
        try:
            compilation_cache.decompress_executable(entry.read_bytes())
        except Exception:  # each of the compressors that JAX may use has its own kind
            with contextlib.suppress(OSError):
                entry.unlink()
