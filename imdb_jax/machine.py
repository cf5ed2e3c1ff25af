"""What this process may use of the machine, under a scheduler's or a container's limits."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_bytes() -> int:
    import psutil

    limits = [psutil.virtual_memory().total, *cgroup_limits()]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def return_free_memory() -> None:
    """The GNU C library holds on to what threads have freed, often hundreds of megabytes."""
    if sys.platform == "linux":
        import ctypes

        with contextlib.suppress(AttributeError):  # another C library
            ctypes.CDLL(None).malloc_trim(0)


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """The memory limits of this process's control group and of each that contains it.

    Slurm limits the job, which is some levels above the process and below the top.
    """
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1 or 2
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
                yield int((root / "sys/fs/cgroup" / controllers / level / name).read_text())
