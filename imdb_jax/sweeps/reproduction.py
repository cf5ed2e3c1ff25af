"""Sets published figures beside measured ones."""

import contextlib
import functools
import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from imdb_jax import machine
from imdb_jax.config.loading import resolve
from imdb_jax.data.dataset import Loader
from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.report import pages
from imdb_jax.report.sweep_summary import Estimate
from imdb_jax.runs import background, interruption
from imdb_jax.runs.run import train_in_folder
from imdb_jax.storage import files, run_folder
from imdb_jax.storage.run_folder import Run
from imdb_jax.sweeps import estimates, grid

TOLERANCES = {"loss": 0.015, "accuracy": 1.0}

_COLUMNS = ("config", "on", "figure", "published", "measured", "agrees")
_RULE = (
    f"A figure agrees if the mean is within {TOLERANCES['loss']} of the published loss, or "
    f"{TOLERANCES['accuracy']:g} point of the accuracy.\nIt differs if the whole 95% interval is "
    "further away than that, and otherwise needs more seeds."
)
_ONE_RUN = (
    "One run can neither agree nor disagree: its seed and validation rows alone move a figure by\n"
    "about as much as the tolerance, and it cannot show by how much. Use --seeds 5."
)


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
    **ranking: Any,
) -> str:
    if ranking:
        raise UserError(f"This experiment ranks nothing. Leave out --{min(ranking)}.")
    if shard != (0, 1):
        raise UserError("This experiment is short and runs in one process. Leave out --shard.")
    if {"seed", "data.split_seed"} & set(overrides or ()):
        raise UserError("This experiment sets seed and data.split_seed itself. Use --seeds.")
    names = list(dict.fromkeys(claim.config for claim in claims))
    grid.require_room(len(names), seeds)
    for name in ("published.csv", run_folder.REPORT):
        files.refuse_foreign(folder / name)
    with interruption.prompt():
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
    table = terminal.table(_COLUMNS, rows)
    return "\n".join(
        [*notes, "", table, "", _ONE_RUN if seeds == 1 else _RULE, f"Report: {report}"]
    )


def _train_all(
    jobs: Sequence[tuple[str, int]], folder: Path, overrides: Mapping[str, Any]
) -> dict[tuple[str, int], Run]:
    def train_one(name: str, seed: int) -> Iterator[tuple[tuple[str, int], Run]]:
        config = resolve(name, {**overrides, "seed": seed, "data.split_seed": seed})
        with reading:
            dataset = loader.load(config.data)
        own = folder / f"{name}-{seed}"
        yield (name, seed), train_in_folder(config, dataset, own, quiet=True, report=False)

    loader, reading, runs = Loader(), threading.Lock(), {}
    calls = [functools.partial(train_one, *job) for job in jobs]
    finishing = background.in_threads(calls, min(machine.cores(), 4))
    with terminal.Progress(len(jobs), "run", every=5) as progress, contextlib.closing(finishing):
        for job, run in finishing:
            runs[job] = run
            progress.advance(status=job[0])
    return runs


def _compare(claim: Claim, figure: str, runs: Sequence[Run]) -> tuple[str, ...]:
    published, form = getattr(claim, figure), ".3f" if figure == "loss" else ".1f"
    start = (claim.config, claim.on, figure, f"{published:{form}}")
    on_test = claim.on == "test" or runs[0].config.data.validation == "test"
    if on_test and runs[0].metrics["test"] is None:
        return (*start, "no test split", "unknown")
    measured = estimates.estimate([_read(run, claim.on)[figure] for run in runs])
    return (*start, estimates.spell(measured, form), _agreement(measured, published, figure))


def _agreement(measured: Estimate, published: float, figure: str) -> str:
    if measured["high"] is None:
        return "one run"
    beyond = abs(measured["mean"] - published) - TOLERANCES[figure]
    if beyond <= 0:
        return "yes"
    return "differs" if beyond > measured["high"] - measured["mean"] else "needs more seeds"


def _read(run: Run, on: str) -> dict[str, float]:
    if on == "test":
        return {
            "loss": run.metrics["test"]["loss"],
            "accuracy": 100 * run.metrics["test"]["accuracy"],
        }
    row = run.history[-1 if on == "last epoch" else run.metrics["best_epoch"] - 1]
    return {"loss": row["val_loss"] + row["penalty"], "accuracy": 100 * row["val_accuracy"]}
