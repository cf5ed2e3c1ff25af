"""An epoch with validation, for each contender, around the baseline's shape."""

import argparse
import importlib.util
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import measuring
from benchmarks.measuring import Row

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


def suite(options: argparse.Namespace) -> Iterator[Row]:
    for cell in options.cells or CELLS:
        measuring.call("contenders:fill_cache", CELLS[cell])
        rows = []
        for name in options.contenders or CONTENDERS:
            function, library, variables = CONTENDERS[name]
            if importlib.util.find_spec(library):
                process = measuring.call("epochs:time_epochs", function, CELLS[cell], **variables)
                whole = {"process s": process.seconds, "peak MB": process.peak_mb}
                if process.result:
                    rows.append({"cell": cell, "contender": name, **process.result, **whole})
        peers = [row["epoch ms"]["median"] for row in rows if "imdb_jax" not in row["contender"]]
        for row in rows:
            yield row | (
                {"x fastest peer": min(peers) / row["epoch ms"]["median"]} if peers else {}
            )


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
    seconds = [end - start for start, end in itertools.pairwise(times)]
    steady = measuring.spread([1e3 * s for s in seconds[1:]])
    steps = -(-len(problem.train.rows) // config.train.batch_size)
    return {
        "device": device,
        "epoch ms": steady,
        "step us": 1e3 * steady["median"] / steps,
        "import and compile s": max(seconds[0] - steady["median"] / 1e3, 0.0),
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
