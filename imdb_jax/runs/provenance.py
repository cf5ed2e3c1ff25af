"""What a result depends on besides its config, and what produced it."""

import hashlib
import json
import platform
from pathlib import Path
from typing import Any

from imdb_jax import run_folder
from imdb_jax.config import factories, fields
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.schema import Config
from imdb_jax.data.examples import Dataset
from imdb_jax.features.selection import vocabulary_text
from imdb_jax.version import VERSION


def inputs(config: Config, dataset: Dataset) -> dict[str, str | None]:
    """Fingerprints of the rows, and of each file that the config names."""
    prints = {f"{split} rows": value for split, value in dataset.fingerprints.items()}
    return prints | {"label names": digest(dataset.label_names)} | named_files(config)


def named_files(config: Config) -> dict[str, str | None]:
    prints: dict[str, str | None] = {}
    for reference in (*custom_factories(config).values(), *config.train.metrics):
        prints[reference] = digest(factories.source(reference))
    if config.features.vocabulary_file:
        prints[config.features.vocabulary_file] = digest(vocabulary_text(config.features))
    start = Path(config.train.continue_from)
    if start.is_absolute():
        prints[str(start)] = digest(run_folder.read_run(start).metrics["validation"])
    return prints


def result_settings(config: Config) -> Config:
    """The config without the one field that changes no result."""
    return fields.substitute(config, {"train.checkpoint_seconds": 0.0})


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def versions(config: Config) -> dict[str, str]:
    names = ["numpy", *(["jax", "flax", "optax"] if config.backend == "jax" else [])]
    libraries = {name: __import__(name).__version__ for name in names}
    return {"imdb_jax": VERSION, "python": platform.python_version(), **libraries}
