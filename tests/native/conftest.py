import platform
from types import SimpleNamespace

import jax
import pytest

from imdb_jax.native import calls, machine_code


@pytest.fixture(autouse=True, scope="module")
def on_the_cpu():
    """The loops run nowhere else."""
    with jax.default_device(jax.devices("cpu")[0]):
        yield


@pytest.fixture
def plain_processor(monkeypatch):
    """Loops are compiled for the oldest x86-64, which has no wide vectors."""
    if platform.machine() != "x86_64":
        pytest.skip("names an x86 processor")
    no_features, register = SimpleNamespace(flatten=lambda: ""), calls._register
    monkeypatch.setattr(machine_code.llvm, "get_host_cpu_name", lambda: "x86-64")
    monkeypatch.setattr(machine_code.llvm, "get_host_cpu_features", lambda: no_features)
    monkeypatch.setattr(calls, "_register", lambda loop: register(loop._replace(name="plain")))
