"""Where compiled code is kept between runs. Whoever can write there can run code as this user."""

import contextlib
import os
import re
import stat
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

from imdb_jax.paths import cache_folder

_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '([\w.-]+)'")


def folder() -> Path | None:
    """In the cache or, if other users can write to that, in the temporary folder.

    None if neither is private, and then code is compiled in each run.
    """
    name = "user" if sys.platform == "win32" else f"user-{os.getuid()}"
    with contextlib.suppress(OSError):
        return _made_private(cache_folder() / "compiled" / name)
    with contextlib.suppress(OSError):
        return _made_private(Path(tempfile.gettempdir(), f"imdb_jax-{name}"))
    return None


def _made_private(path: Path) -> Path:
    path.mkdir(0o700, parents=True, exist_ok=True)
    path = path.parent.resolve() / path.name  # so that no link can be turned after the check
    if not is_private(path):
        raise PermissionError(path)
    return path


def is_private(path: Path) -> bool:
    """Whether `path` exists and only this user and root can change it or put another there."""
    if sys.platform == "win32":  # no mode bits, but a profile is private unless its owner says so
        return path.exists() and path.is_relative_to(Path.home().resolve())
    for place in (path, *path.parents):
        try:
            status = place.lstat()
        except OSError:
            return False
        # In a sticky folder such as /tmp, others can add entries but cannot replace ours.
        is_sticky = place != path and status.st_mode & stat.S_ISVTX
        is_open = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not is_sticky
        if is_open or stat.S_ISLNK(status.st_mode) or status.st_uid not in (0, os.getuid()):
            return False
    return True


def keep_xla_programs() -> None:
    """Turns JAX's compilation cache on, unless the user has. Call before JAX is imported."""
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" in os.environ or not (private := folder()):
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
