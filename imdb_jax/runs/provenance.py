"""What a result depends on besides its config, and what produced it."""

import hashlib
import json
import platform
from pathlib import Path
from typing import Any

from imdb_jax.config import factories, fields
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.fingerprint import fingerprint
from imdb_jax.config.schema import Config
from imdb_jax.data.examples import Dataset
from imdb_jax.features.selection import vocabulary_text
from imdb_jax.storage import run_folder
from imdb_jax.version import VERSION

# The digests of shipped files that have since gained more classes, and what format 1 stored for
# them. With two classes they compute the same, so their runs keep their folders and resume.
_AS_STORED = {
    "5ad472898891": "3d4b12804251f20bec5e2eeeb50e28debadf6538b02b3045999ee1e2cc85be47",
    "a471b1f6b29d": "bc2f55c090a1d2c9e3b0c86092ee39a3999a9071d4466cb9ba82a6792ebae7f7",
}


def inputs(config: Config, dataset: Dataset) -> dict[str, str | None]:
    """Fingerprints of the rows, and of each file that the config names."""
    prints = {f"{split} rows": value for split, value in dataset.fingerprints.items()}
    return prints | {"label names": digest(dataset.label_names)} | named_files(config)


def named_files(config: Config) -> dict[str, str | None]:
    code = {reference: source_digest(reference) for reference in factories_of(config)}
    return {**code, **data_files(config)}


def factories_of(config: Config) -> tuple[str, ...]:
    return (*custom_factories(config).values(), *config.train.metrics)


def source_digest(reference: str) -> str:
    now = digest(factories.source(reference))
    return _AS_STORED.get(now[:12], now)


def code_digests(reference: str) -> list[str]:
    """Of a factory's files, and of just the code and values that it uses."""
    return [source_digest(reference), fingerprint(factories.find(reference))]


def same_code(reference: str, then: list[str] | str | None, now: list[str]) -> bool:
    """Compares two `code_digests`. Format 1 stored only the first."""
    if not isinstance(then, list):
        return then == now[0]
    # Bytecode changes with Python's version, but unchanged files are the same code. Not so for a
    # module, whose digest leaves out what it imports.
    return then[1] == now[1] or (then[0] == now[0] and factories.is_file(reference))


def data_files(config: Config) -> dict[str, str | None]:
    prints: dict[str, str | None] = {}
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
