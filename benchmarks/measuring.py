"""Measures in a fresh process, so that contenders share no threads, caches or memory."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from imdb_jax.paths import cache_folder

Row = dict[str, Any]


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mb: int
    output: str

    @property
    def result(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def run(arguments: Sequence[object], python: str = sys.executable, **variables: str) -> Measured:
    """Times `python ARGUMENTS` from start to exit."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        line = [python, *map(str, arguments)]
        process = subprocess.Popen(line, stdout=out, stderr=err, env=os.environ | variables)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        out.seek(0), err.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(line)} failed:\n{err.read()[-2000:]}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Measured(seconds, round(usage.ru_maxrss * unit / 1e6), out.read())


def call(function: str, *arguments: Any, **variables: str) -> Measured:
    """Runs `module:function` of this package on JSON arguments."""
    module, name = function.split(":")
    program = (
        f"import json, sys; from benchmarks.{module} import {name};"
        f"print(json.dumps({name}(*json.loads(sys.argv[1]))))"
    )
    return run(["-c", program, json.dumps(arguments, default=str)], **variables)


def ours(*words: object) -> Measured:
    return run(["-m", "imdb_jax.main", *words])


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder, with a cache of its own that has the prepared corpus and nothing else."""
    usual = cache_folder()
    with tempfile.TemporaryDirectory() as name:
        cache = Path(name, "cache")
        cache.mkdir()
        if (usual / "tfds").exists():
            (cache / "tfds").symlink_to(usual / "tfds")
        with inside(Path.cwd(), Path(name)):
            yield Path(name)


@contextlib.contextmanager
def inside(checkout: Path, folder: Path) -> Iterator[None]:
    """Processes that start here run the code of `checkout`, with the cache of a scratch folder."""
    with contextlib.chdir(checkout), patch.dict(os.environ, IMDB_JAX_CACHE=str(folder / "cache")):
        yield


def spread(samples: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(samples), "low": min(samples), "high": max(samples)}


def spell(value: Any) -> str:
    if isinstance(value, dict):
        return f"{spell(value['median'])} ({spell(value['low'])}-{spell(value['high'])})"
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
    return str(value)
