"""The functions behind both the command line and `import imdb_jax`."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imdb_jax import terminal
from imdb_jax.config import fields
from imdb_jax.config.schema import IN_MEMORY, Config, DataConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.errors import UserError
from imdb_jax.files import typed_path
from imdb_jax.inference.classifier import Classifier
from imdb_jax.run_folder import Run

if TYPE_CHECKING:  # loading a model should not wait for what only training needs
    from imdb_jax.config.loading import ConfigLike
    from imdb_jax.sweeps.result import SweepResult

PathLike = str | os.PathLike[str]
Grids = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]


def train(
    config: "ConfigLike" = "baseline",
    workdir: PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    texts: Sequence[str] | None = None,
    labels: Sequence[object] | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Run:
    """Trains on the config's data, or on `texts` and `labels`, and writes a run folder.

    Called again with the same arguments, it resumes the run or returns the finished one.
    """
    from imdb_jax.training import limits, provenance, run
    from imdb_jax.training.workdir import default_folder

    resolved = _resolve(config, overrides, texts, labels)
    limits.require_memory(resolved)
    provenance.named_files(resolved)  # fails now if one is missing
    dataset = _load(resolved.data, texts, labels, quiet)
    for note in () if quiet else dataset.notes:
        terminal.say(note)
    if workdir is None:
        workdir = default_folder(_name(config), resolved, provenance.inputs(resolved, dataset))
    return run.train(resolved, dataset, typed_path(workdir), overwrite=overwrite, quiet=quiet)


def sweep(
    config: "ConfigLike",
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
) -> "SweepResult":
    """Trains every combination of the values in `vary`, `seeds` times each, and ranks them.

    `vary` maps fields to values, or is a list of such grids. With `trials` or `minutes`, Optuna
    proposes the settings instead. Called again, it trains only what is missing.
    """
    from imdb_jax.sweeps.study import Study

    grids = [vary] if isinstance(vary, Mapping) else list(vary)
    if both := [name for grid in grids for name in grid if name in (overrides or {})]:
        raise UserError(f"{both[0]} is both set and varied. Leave one out.")
    # A sweep reads its data more than once.
    texts = list(texts) if isinstance(texts, Iterator) else texts
    labels = list(labels) if isinstance(labels, Iterator) else labels
    study = Study(
        _resolve(config, overrides, texts, labels),
        grids,
        seeds,
        typed_path(workdir),
        load=lambda data: _load(data, texts, labels, quiet),
        title=f"Sweep of {_name(config)}",
        question=question,
        quiet=quiet,
    )
    if trials is None and minutes is None:
        return study.run_grid(shard)
    if shard != (0, 1):
        raise UserError("A search decides as it goes, so it cannot be split with --shard.")
    return study.run_search(trials, minutes)


def experiment(
    config: "ConfigLike", vary: Grids, shared: Mapping[str, Any], *, about: str, seeds: int = 5
) -> Callable[..., "SweepResult"]:
    """A ready-made sweep: the `run` of an experiment file. It takes `sweep`'s other arguments."""

    def run(workdir: PathLike, *, overrides: Any = None, **options: Any) -> "SweepResult":
        defaults: dict[str, Any] = {"seeds": seeds, "question": about.splitlines()[0]}
        changes = {**shared, **(overrides or {})}
        return sweep(config, vary, workdir, overrides=changes, **defaults | options)

    return run


def load_model(path: PathLike, *, trust_code: bool = False) -> Classifier:
    """Opens a run folder or a `model.safetensors`.

    A model with a custom Flax module imports the file that it names, and only with `trust_code`.
    """
    return Classifier.load(Path(path), _rebuild_custom if trust_code else None)


def _rebuild_custom(*arguments: Any) -> Any:
    from imdb_jax.training.custom_model import rebuild

    return rebuild(*arguments)


def _resolve(config: "ConfigLike", overrides: Any, texts: Any, labels: Any) -> Config:
    from imdb_jax.config.loading import resolve

    if (texts is None) != (labels is None):
        raise UserError("Give both texts and labels, or neither.")
    if texts is not None and "data.source" in fields.flatten(overrides or {}):
        raise UserError("Give texts or data.source, not both.")
    resolved = resolve(config, overrides)
    return resolved if texts is None else fields.substitute(resolved, {"data.source": IN_MEMORY})


def _load(data: DataConfig, texts: Any, labels: Any, quiet: bool) -> Dataset:
    from imdb_jax.data import dataset

    if texts is None:
        return dataset.load_dataset(data, quiet=quiet)
    return dataset.dataset_from_texts(texts, labels, data)


def _name(config: "ConfigLike") -> str:
    return Path(config).stem if isinstance(config, str | Path) else "run"
