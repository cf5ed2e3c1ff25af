"""Finds the folder and the rows of a run, also of one that began before a default changed."""

import glob
from collections.abc import Callable
from pathlib import Path

from imdb_jax.config import fields
from imdb_jax.config.schema import Config, DataConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.errors import UserError
from imdb_jax.paths import PathLike, read_json, typed_path
from imdb_jax.runs import provenance
from imdb_jax.runs.workdir import default_folder
from imdb_jax.storage import run_folder


def locate(
    config: Config,
    name: str,
    workdir: PathLike | None,
    load: Callable[[DataConfig], Dataset],
    *,
    overwrite: bool,
) -> tuple[Config, Dataset, Path]:
    """A run that is resumed or continued keeps the defaults that it began with."""
    if workdir is None and not overwrite:
        for folder in Path("runs").glob(f"{glob.escape(name)}-*"):
            if (begun := _as_begun(config, folder)) != config and _holds(folder, begun):
                dataset = load(begun.data)
                if folder == default_folder(name, config, provenance.inputs(begun, dataset)):
                    return begun, dataset, folder
    if workdir is not None and not overwrite:
        config = _as_begun(config, typed_path(workdir))
    if (start := Path(config.train.continue_from)).is_absolute():
        config = _as_begun(config, start)
    dataset = load(config.data)
    if workdir is None:
        workdir = default_folder(name, config, provenance.inputs(config, dataset))
    return config, dataset, typed_path(workdir)


def _as_begun(config: Config, folder: Path) -> Config:
    try:
        return fields.as_stored(config, read_json(folder / run_folder.CONFIG))
    except UserError:  # no run is there, or a damaged one, which is reported when it is opened
        return config


def _holds(folder: Path, config: Config) -> bool:
    try:
        stored = fields.from_dict(read_json(folder / run_folder.CONFIG))
    except UserError:
        return False
    return provenance.result_settings(stored) == provenance.result_settings(config)
