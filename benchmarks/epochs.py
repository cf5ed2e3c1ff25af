"""An epoch with validation, for each contender, around the baseline's shape."""

import argparse
import importlib.util
import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import measuring
from benchmarks.measuring import Measured, Row

CELLS = {
    "baseline": {},
    "batch_32": {"train.batch_size": 32},
    "batch_128": {"train.batch_size": 128},
    "batch_4096": {"train.batch_size": 4096},
    "width_4": {"model.hidden": (4, 4)},
    "width_64": {"model.hidden": (64, 64)},
    "width_256": {"model.hidden": (256, 256)},
    "vocabulary_500": {"features.vocab_size": 500},
    "vocabulary_100000": {"features.vocab_size": 100_000},
}
# The function in contenders.py, the library that it needs, and its environment.
CONTENDERS = {
    "imdb_jax": ("ours", "jax", {}),
    "imdb_jax_adam": ("ours_with_adam", "jax", {}),  # scikit-learn has no RMSprop
    "imdb_jax_xla": ("ours", "jax", {"IMDB_JAX_XLA": "1"}),
    "imdb_jax_numpy": ("ours_in_numpy", "numpy", {}),
    "scikit_learn": ("scikit_learn", "sklearn", {}),
    "torch_bag": ("torch_bag", "torch", {}),
    "torch_dense": ("torch_dense", "torch", {}),
    "torch_graph": ("torch_graph", "torch", {}),
    "keras_tensorflow": ("keras_dense", "tensorflow", {"KERAS_BACKEND": "tensorflow"}),
    "keras_sparse": ("keras_sparse", "tensorflow", {"KERAS_BACKEND": "tensorflow"}),
    "keras_jax": ("keras_dense", "keras", {"KERAS_BACKEND": "jax"}),
}
EPOCHS, MOST_EPOCHS, SECONDS = 4, 20, 2.0  # after four, go on only while it is cheap


def installed(options: argparse.Namespace) -> list[str]:
    names = options.contenders or CONTENDERS
    return [name for name in names if importlib.util.find_spec(CONTENDERS[name][1])]


def suite(options: argparse.Namespace) -> Iterator[Row]:
    for cell in options.cells or CELLS:
        measuring.call("contenders:fill_cache", CELLS[cell])
        runs = {name: [run] for name in installed(options) if (run := _run(name, cell)).result}
        peers = [name for name in runs if "imdb_jax" not in name]
        # A machine's speed drifts, so the two sides of each quoted ratio take turns.
        keras = [name for name in peers if "keras" in name and cell == "baseline"]
        rivals = {
            min(group, key=lambda name: epoch_ms(runs[name])) for group in (peers, keras) if group
        }
        for _ in range(options.rounds - 1):
            for name in sorted(rivals | (runs.keys() & {"imdb_jax"})):
                runs[name].append(_run(name, cell))
        for name, own in runs.items():
            lead = (
                {"x fastest peer": min(epoch_ms(runs[p]) for p in peers) / epoch_ms(own)}
                if peers
                else {}
            )
            yield {"cell": cell, "contender": name, **_describe(own), **lead}


def _run(name: str, cell: str) -> Measured:
    function, _, variables = CONTENDERS[name]
    return measuring.call("epochs:time_epochs", function, CELLS[cell], **variables)


def _steady(runs: Sequence[Measured]) -> dict[str, float]:
    return measuring.spread([ms for run in runs for ms in run.result["ms"][1:]])


def epoch_ms(runs: Sequence[Measured]) -> float:
    return _steady(runs)["median"]


def _describe(runs: Sequence[Measured]) -> Row:
    first = runs[0]
    return {
        "device": first.result["device"],
        "epoch ms": _steady(runs),
        "step us": 1e3 * epoch_ms(runs) / first.result["steps"],
        "import and compile s": max(first.result["ms"][0] - epoch_ms(runs), 0.0) / 1e3,
        "best val_loss": first.result["best val_loss"],
        "process s": first.seconds,
        "peak MB": first.peak_mb,
    }


def time_epochs(function: str, changes: dict, patience: float = SECONDS) -> Row | None:
    """Each epoch ends by reading the loss, which waits for the device."""
    from benchmarks import contenders

    config, problem = contenders.load(changes)
    times, losses = [time.perf_counter()], []

    def report(loss: float) -> bool:
        times.append(time.perf_counter())
        losses.append(float(loss))
        return len(losses) < EPOCHS or (
            times[-1] - times[1] < patience and len(losses) < MOST_EPOCHS
        )

    try:
        device = getattr(contenders, function)(config, problem, report)
    except contenders.Unsuited:
        return None
    return {
        "device": device,
        "ms": [1e3 * (end - start) for start, end in itertools.pairwise(times)],
        "steps": -(-len(problem.train.rows) // config.train.batch_size),
        "best val_loss": min(losses[:EPOCHS]),
    }


def draw(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    cells, names = (list(dict.fromkeys(row[key] for row in rows)) for key in ("cell", "contender"))
    figure = Figure(figsize=(9, 1.5 + 0.4 * len(cells)), layout="constrained")
    axes = figure.subplots()
    for name in names:
        own = [row for row in rows if row["contender"] == name]
        places = [cells.index(row["cell"]) for row in own]
        marker = "o" if "imdb_jax" in name else "x"
        axes.plot([row["epoch ms"]["median"] for row in own], places, marker, label=name)
    axes.set(xscale="log", xlabel="milliseconds per epoch, with validation")
    axes.set_yticks(range(len(cells)), cells)
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path)
