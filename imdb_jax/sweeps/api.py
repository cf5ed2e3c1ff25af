"""`sweep` and `experiment`, for both the command line and `import imdb_jax`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from imdb_jax.config import fields
from imdb_jax.config.loading import ConfigLike
from imdb_jax.config.schema import Config
from imdb_jax.data.dataset import Loader
from imdb_jax.encoders import watching
from imdb_jax.errors import UserError
from imdb_jax.paths import PathLike, typed_path
from imdb_jax.runs import interruption
from imdb_jax.sweeps.grid import Grid, Space
from imdb_jax.sweeps.ranking import Ranking
from imdb_jax.sweeps.result import SweepResult
from imdb_jax.sweeps.search import run_search
from imdb_jax.sweeps.study import Study
from imdb_jax.training.inputs import Extras, PerRow, given_rows, resolve_config

Grids = Grid | Sequence[Grid]

_DATASETS_KEPT = 16  # they share their texts, and each has worked out its fingerprints


def sweep(
    config: ConfigLike,
    vary: Grids,
    workdir: PathLike,
    *,
    seeds: int = 5,
    overrides: Mapping[str, Any] | None = None,
    texts: Sequence[str] | None = None,
    labels: Sequence[object] | None = None,
    weights: PerRow = None,
    groups: PerRow = None,
    times: PerRow = None,
    extras: Extras = None,
    against: str | None = None,
    score: str = "loss",
    at: str = "best",
    test: bool | Literal["auto"] = False,
    trials: int | None = None,
    minutes: float | None = None,
    shard: tuple[int, int] = (0, 1),
    question: str = "",
    quiet: bool = False,
) -> SweepResult:
    """Trains every combination of the values in `vary` on several folds, and ranks them.

    Called again, it trains only what is missing.

    Args:
        config: What all settings start from: a shipped name, a file, or a loaded config.
        vary: Values to try by field, or a list of such grids. The field `config` takes whole
            configs: names and files, or a dictionary of names and loaded configs. `{}`
            cross-validates `config` alone.
        workdir: The sweep's folder.
        seeds: Repeats of each setting. Each has its own seed and fold.
        overrides: New values by field, for all settings.
        texts: Texts to use in place of the config's data.
        labels: One for each of `texts`.
        weights: Each text's weight in the loss, as in `data.weight_column`.
        groups: Texts with equal values stay on one side of a split, as in `data.group_column`.
        times: A date or a number for each text, as in `data.time_column`.
        extras: Arrays by name, with a row for each text, which reach a step as `batch.extras`.
        against: The control to give differences from, such as `"baseline"` or `"l2=0"`. None
            takes the winner.
        score: What to rank by: `"loss"`, `"accuracy"` or `"f1"`.
        at: The epoch to take it at: `"best"` or `"last"`.
        test: Whether to score every setting on the test split as well. It changes no rank.
            `"auto"` does so if there is one.
        trials: Lets Optuna propose this many settings. A value may then be a range, `"0..0.8"`.
        minutes: Lets Optuna propose settings for this long.
        shard: `(i, n)` trains only part `i` of `n`, counting from 0.
        question: A line to head the table and the report.
        quiet: Whether to leave out notes and progress.

    Returns:
        The result, which prints as a table. It has `summary`, the tidy rows `settings`, `trials`
        and `histories`, and `rerank`.

    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("good", "bad")]
    >>> result = sweep(
    ...     "baseline", {"optimizer.learning_rate": [1e-5, 0.01]}, "rates", texts=texts,
    ...     labels=["good", "bad"] * 50, overrides={"backend": "numpy"}, quiet=True,
    ... )
    >>> [(row["setting"], row["tied_with_best"]) for row in result.settings]
    [('learning_rate=1e-05', False), ('learning_rate=0.01', True)]
    """
    grids = [vary] if isinstance(vary, Mapping) else list(vary)
    shared = fields.flatten(overrides or {})
    if both := [name for grid in grids for name in grid if name in shared]:
        raise UserError(f"{both[0]} is both set and varied. Leave one out.")
    given = given_rows(texts, labels, weights, groups, times, extras)

    def resolve(start: ConfigLike, changes: Mapping[str, Any]) -> Config:
        return resolve_config(start, {**shared, **changes}, given)

    study = Study(
        Space(config, grids, resolve),
        seeds,
        typed_path(workdir),
        Ranking(against, score, at),
        functools.lru_cache(_DATASETS_KEPT)(Loader(given, quiet=quiet).load),
        test,
        question,
        quiet,
    )
    with interruption.prompt(), watching.shown(quiet=quiet):
        if trials is None and minutes is None:
            return study.run_grid(shard)
        if shard != (0, 1):
            raise UserError("A search decides as it goes, so it cannot be split with --shard.")
        return run_search(study, trials, minutes)


def experiment(
    config: ConfigLike, vary: Grids, shared: Mapping[str, Any], *, about: str, **defaults: Any
) -> Callable[..., SweepResult]:
    """A ready-made sweep: the `run` of an experiment file.

    Args:
        config: As for `sweep`.
        vary: As for `sweep`.
        shared: New values by field, for all settings. A caller's `overrides` go on top.
        about: The file's docstring, whose first line is the question that it asks.
        **defaults: Any of `sweep`'s keywords, such as `seeds` or `against`.

    Returns:
        A function that takes a folder and `sweep`'s keywords, and runs the sweep.

    >>> run = experiment(
    ...     "baseline", {"penalty.l2": [0, 0.1]}, {"backend": "numpy"},
    ...     about="Does L2 help?", seeds=2, against="l2=0",
    ... )
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("good", "bad")]
    >>> run("l2", texts=texts, labels=["good", "bad"] * 50, quiet=True).summary["against"]
    'l2=0.0'
    """

    def run(workdir: PathLike, *, overrides: Any = None, **options: Any) -> SweepResult:
        options = {"question": (about or "").strip().partition("\n")[0]} | defaults | options
        return sweep(config, vary, workdir, overrides={**shared, **(overrides or {})}, **options)

    return run
