"""Sets published figures beside measured ones."""

import itertools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from imdb_jax import files, machine, run_folder, terminal
from imdb_jax.config.loading import resolve
from imdb_jax.data.dataset import load_dataset
from imdb_jax.errors import UserError
from imdb_jax.report import pages
from imdb_jax.run_folder import Run
from imdb_jax.runs.run import train_in_folder
from imdb_jax.sweeps import grid, statistics

TOLERANCES = {"loss": 0.015, "accuracy": 1.0}

_COLUMNS = ("config", "on", "figure", "published", "measured", "agrees")


@dataclass(frozen=True)
class Claim:
    """As Keras prints them, validation losses include the penalty. Accuracy is in percent."""

    config: str
    on: Literal["validation", "test", "last epoch"]
    loss: float | None = None
    accuracy: float | None = None


def reproduce(
    claims: Sequence[Claim],
    folder: Path,
    *,
    seeds: int = 5,
    overrides: Mapping[str, Any] | None = None,
    shard: tuple[int, int] = (0, 1),
) -> str:
    if shard != (0, 1):
        raise UserError("This experiment is short and runs in one process. Leave out --shard.")
    if {"seed", "data.split_seed"} & set(overrides or ()):
        raise UserError("This experiment sets seed and data.split_seed itself. Use --seeds.")
    names = list(dict.fromkeys(claim.config for claim in claims))
    grid.require_room(len(names), seeds)
    runs = _train_all(list(itertools.product(names, range(seeds))), folder, overrides or {})
    rows = [
        _compare(claim, figure, [runs[claim.config, seed] for seed in range(seeds)])
        for claim, figure in itertools.product(claims, TOLERANCES)
        if getattr(claim, figure) is not None
    ]
    files.write_csv(
        folder / "published.csv", _COLUMNS, [dict(zip(_COLUMNS, r, strict=True)) for r in rows]
    )
    first_seeds = [runs[name, 0].folder for name in names]
    report = pages.write_comparison_page(first_seeds, folder / run_folder.REPORT, "svg")
    notes = dict.fromkeys(note for name in names for note in runs[name, 0].metrics["data"]["notes"])
    return "\n".join([*notes, "", terminal.table(_COLUMNS, rows), "", f"Report: {report}"])


def _train_all(
    jobs: Sequence[tuple[str, int]], folder: Path, overrides: Mapping[str, Any]
) -> dict[tuple[str, int], Run]:
    def train_one(name: str, seed: int) -> Run:
        config = resolve(name, {**overrides, "seed": seed, "data.split_seed": seed})
        dataset = load_dataset(config.data)
        return train_in_folder(config, dataset, folder / f"{name}-{seed}", quiet=True, report=False)

    runs, pool = {}, ThreadPoolExecutor(min(machine.cores(), 4))
    try:
        with terminal.Progress(len(jobs), "run", every=5) as progress:
            for job, run in zip(jobs, pool.map(lambda job: train_one(*job), jobs), strict=True):
                runs[job] = run
                progress.advance(status=job[0])
    finally:
        pool.shutdown(cancel_futures=True)
    return runs


def _compare(claim: Claim, figure: str, runs: Sequence[Run]) -> tuple[str, ...]:
    published, form = getattr(claim, figure), ".3f" if figure == "loss" else ".1f"
    start = (claim.config, claim.on, figure, f"{published:{form}}")
    on_test = claim.on == "test" or runs[0].config.data.validation == "test"
    if on_test and runs[0].metrics["test"] is None:
        return (*start, "no test split", "-")
    measured = statistics.estimate([_read(run, claim.on)[figure] for run in runs])
    agrees = abs(measured["mean"] - published) <= TOLERANCES[figure]
    return (*start, statistics.spell(measured, form), "yes" if agrees else "NO")


def _read(run: Run, on: str) -> dict[str, float]:
    if on == "test":
        return {
            "loss": run.metrics["test"]["loss"],
            "accuracy": 100 * run.metrics["test"]["accuracy"],
        }
    row = run.history[-1 if on == "last epoch" else run.metrics["best_epoch"] - 1]
    return {"loss": row["val_loss"] + row["penalty"], "accuracy": 100 * row["val_accuracy"]}
