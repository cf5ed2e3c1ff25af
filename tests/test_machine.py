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


@pytest.mark.parametrize("layout", LAYOUTS)
def test_memory_is_that_of_the_jobs_own_cgroup(tmp_path, monkeypatch, layout):
    listing, limits = LAYOUTS[layout]
    tree = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in (tree | {"proc/self/cgroup": listing}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    found = list(machine.cgroup_limits(tmp_path))
    monkeypatch.setattr(machine, "cgroup_limits", lambda: found)
    assert machine.memory_bytes() == GIB


def test_a_system_without_cgroups_has_no_such_limit(tmp_path):
    assert not list(machine.cgroup_limits(tmp_path))
