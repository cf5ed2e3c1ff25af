"""Where compiled code is kept between runs. Whoever can write there can run code as this user."""

import contextlib
import functools
import os
import stat
import sys
import tempfile
from pathlib import Path

from imdb_jax.paths import cache_folder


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
    for parent in reversed(path.parents):
        if not parent.exists():  # `parents=True` would let the umask open it to the group
            parent.mkdir(0o755, exist_ok=True)
    path.mkdir(0o700, exist_ok=True)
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
        is_open = not is_sticky and _lets_others_write(place, status)
        if is_open or stat.S_ISLNK(status.st_mode) or status.st_uid not in (0, os.getuid()):
            return False
    return True


def _lets_others_write(place: Path, status: os.stat_result) -> bool:
    if status.st_mode & stat.S_IWOTH:
        return True
    if not status.st_mode & stat.S_IWGRP:
        return False
    return not _is_own_group(status.st_gid) or _may_have_access_list(place)


@functools.cache
def _is_own_group(number: int) -> bool:
    """Many systems give each user a group of one, of the user's name, and a umask of 002."""
    import grp
    import pwd

    try:
        user, group = pwd.getpwuid(os.getuid()), grp.getgrgid(number)
    except KeyError:
        return False
    if group.gr_name != user.pw_name:
        return False
    members = {*group.gr_mem, *(each.pw_name for each in pwd.getpwall() if each.pw_gid == number)}
    return members == {user.pw_name}


def _may_have_access_list(place: Path) -> bool:
    """With one, the group's bits stand for every user whom the list names."""
    if sys.platform != "linux":
        return True
    try:
        return any("acl" in name for name in os.listxattr(place))
    except OSError:
        return True
