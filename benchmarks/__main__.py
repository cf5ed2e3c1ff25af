"""Runs the benchmarks on whatever device is there: tables, results.json and a chart."""

import argparse
import importlib.metadata
import json
import platform
import re
import sys
from pathlib import Path

from benchmarks import (
    checkouts,
    commands,
    encoding,
    epochs,
    grouping,
    intervals,
    measuring,
    methods,
    pretrained,
    quality,
    reading,
    scale,
    score_intervals,
    sweeps,
)
from imdb_jax import machine
from imdb_jax.display import terminal
from imdb_jax.storage import files

SUITES = {
    "epochs": epochs.suite,
    "methods": methods.suite,
    "training": commands.training,
    "featurizing": commands.featurizing,
    "predicting": commands.predicting,
    "encoding": encoding.suite,
    "encoding_memory": encoding.memory,
    "best": commands.best,
    "cores": sweeps.cores,
    "grid": sweeps.grid,
    "intervals": intervals.coverage,
    "ties": intervals.ties,
    "against": checkouts.suite,
    "five_folds": checkouts.folds,
    "reading": reading.large,
    "costly": reading.costly,
    "scale": scale.suite,
    "fasttext": scale.against_fasttext,
    "custom": quality.custom,
    "rare": quality.rare,
    "very_rare": quality.very_rare,
    "accuracy": quality.accuracy,
    "pretrained": pretrained.accuracy,
    "setfit": pretrained.beside_setfit,
    "grouping": grouping.folds,
    "grouping_cost": grouping.cost,
    "score_intervals": score_intervals.suite,
    "grouped_intervals": score_intervals.grouped_suite,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"default: all of {', '.join(SUITES)}")
    parser.add_argument("--output", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--cells", nargs="+", choices=epochs.CELLS, help="for epochs")
    parser.add_argument(
        "--contenders", nargs="+", choices=epochs.CONTENDERS, help="for epochs, grid"
    )
    parser.add_argument("--rounds", type=int, default=3, help="how often rivals take turns")
    parser.add_argument("--checkout", type=Path, help="for against: the other checkout")
    parser.add_argument("--jobs", nargs="+", choices=checkouts.JOBS, help="for against")
    parser.add_argument("--published", type=Path, help="for grid: the published results, as CSV")
    parser.add_argument(
        "--sets", nargs="+", type=Path, default=[], help="for the suites on labelled files"
    )
    parser.add_argument(
        "--peer-python", default=sys.executable, help="with sentence-transformers and setfit"
    )
    parser.add_argument("--setfit-iterations", type=int, default=20, help="20 is its paper's")
    options = parser.parse_args()
    if unknown := set(options.suites) - SUITES.keys():
        parser.error(f"no such suite: {min(unknown)}")
    if "against" in options.suites and not options.checkout:
        parser.error("against needs --checkout")

    results: dict = {"machine": describe_machine()}
    terminal.show(", ".join(f"{name} {value}" for name, value in results["machine"].items()))
    for name in options.suites or SUITES:
        rows = results[name] = list(SUITES[name](options))
        header = list(dict.fromkeys(column for row in rows for column in row))
        cells = [[measuring.spell(row.get(column, "")) for column in header] for row in rows]
        terminal.show(f"\n{name}\n{terminal.table(header, cells)}")
        text = json.dumps(results, indent=2)
        files.write_text(options.output / "results.json", text, overwrite=True)
    if "epochs" in results:
        epochs.draw(results["epochs"], options.output / "epochs.svg")


def describe_machine() -> dict[str, object]:
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    wanted = {"jax", "numba", "numpy", "keras", "tensorflow", "torch", "scikit-learn"}
    installed = {d.name: d.version for d in importlib.metadata.distributions() if d.name in wanted}
    processor = model[1] if model else platform.processor()
    return {"processor": processor, "cores": machine.cores(), **dict(sorted(installed.items()))}


if __name__ == "__main__":
    main()
