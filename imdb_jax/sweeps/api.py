"""`sweep` and `experiment`, for both the command line and `import imdb_jax`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from imdb_jax.config.loading import ConfigLike, name_of
from imdb_jax.errors import UserError
from imdb_jax.files import PathLike, typed_path
from imdb_jax.sweeps.result import SweepResult
from imdb_jax.sweeps.study import Study
from imdb_jax.training.inputs import load_data, resolve_config

Grids = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]


def sweep(
    config: ConfigLike,
    vary: Grids,
    workdir: PathLike,
    *,
    seeds: int = 3,
    overrides: Mapping[str, Any] | None = None,
    texts: Sequence[str] | None = None,
    labels: Sequence[object] | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    shard: tuple[int, int] = (0, 1),
    question: str = "",
    quiet: bool = False,
) -> SweepResult:
    """Trains every combination of the values in `vary`, `seeds` times each, and ranks them.

    `vary` maps fields to values, or is a list of such grids. With `trials` or `minutes`, Optuna
    proposes the settings instead. Called again, it trains only what is missing.
    """
    grids = [vary] if isinstance(vary, Mapping) else list(vary)
    if both := [name for grid in grids for name in grid if name in (overrides or {})]:
        raise UserError(f"{both[0]} is both set and varied. Leave one out.")
    # A sweep reads its data more than once.
    texts = list(texts) if isinstance(texts, Iterator) else texts
    labels = list(labels) if isinstance(labels, Iterator) else labels
    study = Study(
        resolve_config(config, overrides, texts, labels),
        grids,
        seeds,
        typed_path(workdir),
        load=lambda data: load_data(data, texts, labels, quiet=quiet),
        title=f"Sweep of {name_of(config)}",
        question=question,
        quiet=quiet,
    )
    if trials is None and minutes is None:
        return study.run_grid(shard)
    if shard != (0, 1):
        raise UserError("A search decides as it goes, so it cannot be split with --shard.")
    return study.run_search(trials, minutes)


def experiment(
    config: ConfigLike, vary: Grids, shared: Mapping[str, Any], *, about: str, seeds: int = 5
) -> Callable[..., SweepResult]:
    """A ready-made sweep: the `run` of an experiment file. It takes `sweep`'s other arguments."""

    def run(workdir: PathLike, *, overrides: Any = None, **options: Any) -> SweepResult:
        defaults: dict[str, Any] = {"seeds": seeds, "question": about.splitlines()[0]}
        changes = {**shared, **(overrides or {})}
        return sweep(config, vary, workdir, overrides=changes, **defaults | options)

    return run
