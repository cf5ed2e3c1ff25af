"""What this process may use of the machine, under a scheduler's or a container's limits."""

import contextlib
import functools
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *cgroup_quotas()])


@functools.cache
def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Only Linux on x86 is asked."""
    listing = Path("/proc/cpuinfo")
    return listing.exists() and "avx512_bf16" in listing.read_text()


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
    """The memory limits, in bytes."""
    for folder, version in _cgroups("memory", root):
        name = "memory.max" if version == 2 else "memory.limit_in_bytes"
        with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
            yield int((folder / name).read_text())


def cgroup_quotas(root: Path = Path("/")) -> Iterator[int]:
    """The CPU quotas, in cores. They are rounded up, as joblib rounds them."""
    for folder, version in _cgroups("cpu", root):
        names = ["cpu.max"] if version == 2 else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
            quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
            if quota > 0:  # -1 is none
                yield math.ceil(quota / period)


def _cgroups(controller: str, root: Path) -> Iterator[tuple[Path, int]]:
    """The folder and version of this process's control group, and of each that contains it.

    Slurm limits the job, which is some levels above the process and below the top.
    """
    listing, top = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            if not controllers:
                yield top / level, 2
            elif controller in controllers.split(","):
                yield top / controller / level, 1
