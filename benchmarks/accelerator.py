"""Runs the quick tests on a GPU or TPU, and measures its rows of docs/performance.md.

python -m benchmarks.accelerator

Each stage is stopped at its limit, so the whole takes under ten minutes.
"""

import contextlib
import os
import subprocess
import sys
import time

import psutil

from benchmarks import measuring
from imdb_jax.display import terminal

_PEERS = "--contenders imdb_jax torch_bag torch_graph keras_jax"
_RESULTS = "--output runs/accelerator"
# The arguments for Python, and the limit in seconds.
STAGES = {
    "tests": ("-m pytest -q -n auto --maxprocesses 8 --dist loadfile", 240),
    "epochs": (
        f"-m benchmarks epochs --cells baseline width_256 --rounds 1 {_PEERS} {_RESULTS}/epochs",
        150,
    ),
    "grid": (f"-m benchmarks grid {_PEERS} {_RESULTS}/grid", 180),
}


def main() -> None:
    # In another process, since JAX would keep most of the device's memory for this one.
    platform = measuring.run(["-c", "import jax; print(jax.default_backend())"]).output.strip()
    if platform == "cpu":
        sys.exit('JAX finds no accelerator. Install it for yours, as in pip install ".[cuda]".')
    rows = []
    for name, (arguments, limit) in STAGES.items():
        started, outcome = time.perf_counter(), run_stage(arguments, limit)
        rows.append([name, outcome, f"{time.perf_counter() - started:.0f}"])
    terminal.show(terminal.table(["stage", "outcome", "seconds"], rows))
    sys.exit(any(outcome != "done" for _, outcome, _ in rows))


def run_stage(arguments: str, limit: float) -> str:
    shared = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    with subprocess.Popen([sys.executable, *arguments.split()], env=shared) as stage:
        try:
            return "failed" if stage.wait(limit) else "done"
        except subprocess.TimeoutExpired:
            parent = psutil.Process(stage.pid)
            for process in [parent, *parent.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            return f"stopped; run it alone with: python {arguments}"


if __name__ == "__main__":
    main()
