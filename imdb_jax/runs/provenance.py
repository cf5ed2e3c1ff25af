"""What a result depends on besides its config, and what produced it."""

import functools
import hashlib
import importlib
import json
import platform
from collections.abc import Mapping
from pathlib import Path

from imdb_jax.config import factories, fields
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.fingerprint import fingerprint
from imdb_jax.config.schema import Config
from imdb_jax.data.examples import Dataset
from imdb_jax.features.encoder import pretrained
from imdb_jax.features.selection import vocabulary_text
from imdb_jax.runs import option_files
from imdb_jax.storage import run_folder
from imdb_jax.training.engine import advising_on_imports
from imdb_jax.version import VERSION

Inputs = dict[str, str | None]  # fingerprints, by the name that a message gives them

SOURCE = "imdb_jax's source"  # its name in `code`
WRITTEN = "written by the run"  # stands for the fingerprint of a file that is no input

_PACKAGE = Path(__file__).parent.parent
# These compute no result, or only rows and configs, which have fingerprints of their own.
_NO_RESULTS = (
    *("cli/", "config/", "configs/", "data/imdb/", "data/readers/", "display/", "experiments/"),
    *("report/", "storage/", "estimator.py", "main.py", "version.py"),
)
_JAX_LIBRARIES = ("jax", "jaxlib", "flax", "optax")


def code(config: Config) -> dict[str, str]:
    """What computes this config's result: the package, its libraries and the config's factories.

    Results are comparable only if the entries that they share are equal.
    """
    own = {reference: _factory_digest(reference) for reference in factories_of(config)}
    return {SOURCE: package_digest(), **libraries(config), **own}


@functools.cache  # as Python keeps the modules that it has imported
def package_digest() -> str:
    total = hashlib.sha256()
    names = (path.relative_to(_PACKAGE).as_posix() for path in _PACKAGE.rglob("[!.]*.py"))
    for name in sorted(name for name in names if not name.startswith(_NO_RESULTS)):
        total.update(name.encode() + (_PACKAGE / name).read_bytes().replace(b"\r\n", b"\n"))
    return total.hexdigest()


def libraries(config: Config) -> dict[str, str]:
    """The versions of those that do the arithmetic."""
    names = ["numpy", *(_JAX_LIBRARIES if config.backend == "jax" else ())]
    with advising_on_imports():
        return {name: importlib.import_module(name).__version__ for name in names}


def changed(then: Mapping[str, object], now: Mapping[str, object]) -> list[str]:
    """The names of the inputs that differ. One that was not recorded then cannot be judged."""
    return [name for name in now if then.get(name, WRITTEN) not in (now[name], WRITTEN)]


def written_since(before: Mapping[str, object], config: Config) -> dict[str, str]:
    """Marks the options' files that training has made or changed, such as a log.

    Added to the stored inputs, this keeps `changed` from taking them for changed data.
    """
    now = option_files.fingerprints(config)
    return {name: WRITTEN for name in now if before.get(name) not in (now[name], WRITTEN)}


def inputs(config: Config, dataset: Dataset) -> Inputs:
    """Fingerprints of the rows, and of each file that the config names."""
    prints = {f"{split} rows": value for split, value in dataset.fingerprints.items()}
    return prints | {"label names": digest(dataset.label_names)} | named_files(config)


def named_files(config: Config) -> Inputs:
    own = {reference: source_digest(reference) for reference in factories_of(config)}
    imported = {
        f"the files that {reference} imports": digest(texts)
        for reference in own
        if (texts := factories.imported_by_module(reference))
    }
    return {**own, **imported, **data_files(config)}


def factories_of(config: Config) -> tuple[str, ...]:
    on_the_host = (*config.train.metrics, config.features.encoder_function, config.train.extras)
    return (*custom_factories(config).values(), *filter(None, on_the_host))


def _factory_digest(reference: str) -> str:
    """A `file.py` runs as it is on disk, but an imported module may be older than its file."""
    if factories.is_file(reference):
        return source_digest(reference)
    return digest([source_digest(reference), fingerprint(factories.find(reference))])


def source_digest(reference: str) -> str:
    return digest(factories.source(reference))


def data_files(config: Config) -> Inputs:
    """Fingerprints of the files that are read beside the rows."""
    prints: Inputs = dict(option_files.fingerprints(config))
    if config.features.vocabulary_file:
        prints[config.features.vocabulary_file] = digest(vocabulary_text(config.features))
    if config.features.pretrained_encoder:
        pin = pretrained(config.features).pin
        prints[f"the encoder {config.features.encoder}"] = digest([pin.sha256, pin.prefix])
    start = Path(config.train.continue_from)
    if start.is_absolute():
        prints[str(start)] = digest(run_folder.read_run(start).metrics["validation"])
    return prints


def result_settings(config: Config) -> Config:
    """The config without the one field that changes no result."""
    return fields.substitute(config, {"train.checkpoint_seconds": 0.0})


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def versions(config: Config) -> dict[str, str]:
    return {"imdb_jax": VERSION, "python": platform.python_version(), **libraries(config)}
