import pytest

from imdb_jax import machine

GIB = 2**30
LAYOUTS = {
    "slurm-v2": (
        "0::/slurm/job_7/step_0/task_0",
        {"slurm/job_7/memory.max": GIB, "slurm/job_7/step_0/memory.max": "max"}
        | {"slurm/memory.max": 8 * GIB, "slurm/job_8/memory.max": 1},
    ),
    "slurm-v1": (
        "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0\n0::/",
        {"memory/slurm/job_7/memory.limit_in_bytes": GIB}
        | {"memory/memory.limit_in_bytes": 2**63 - 4096, "memory/other/memory.limit_in_bytes": 1},
    ),
    "docker-v1": ("4:memory:/docker/unmounted", {"memory/memory.limit_in_bytes": GIB}),
    "docker-v2": ("0::/", {"memory.max": GIB}),
}


QUOTAS = {
    "docker-v2": ("0::/", {"cpu.max": "250000 100000"}, 3),
    "pod-v2": ("0::/pod/box", {"pod/cpu.max": "50000 100000", "pod/box/cpu.max": "max 100000"}, 1),
    "docker-v1": (
        "3:cpuset:/\n2:cpu,cpuacct:/docker/unmounted",
        {"cpu/cpu.cfs_quota_us": 200_000, "cpu/cpu.cfs_period_us": 50_000},
        4,
    ),
    "none-v1": ("2:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000}, 64),
    "generous": ("0::/", {"cpu.max": "9900000 100000"}, 64),
}


def mount(root, listing, limits):
    tree = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in (tree | {"proc/self/cgroup": listing}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")


@pytest.mark.parametrize("layout", QUOTAS)
def test_cores_keep_to_a_containers_quota(tmp_path, monkeypatch, layout):
    listing, limits, expected = QUOTAS[layout]
    mount(tmp_path, listing, limits)
    found = list(machine.cgroup_quotas(tmp_path))
    monkeypatch.setattr(machine, "cgroup_quotas", lambda: found)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert machine.cores() == expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_memory_is_that_of_the_jobs_own_cgroup(tmp_path, monkeypatch, layout):
    mount(tmp_path, *LAYOUTS[layout])
    found = list(machine.cgroup_limits(tmp_path))
    monkeypatch.setattr(machine, "cgroup_limits", lambda: found)
    assert machine.memory_bytes() == GIB


def test_a_system_without_cgroups_has_no_such_limit(tmp_path):
    assert not list(machine.cgroup_limits(tmp_path))
