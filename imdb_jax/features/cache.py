"""Keeps bags of terms on disk under a key of content and settings."""

import contextlib
import dataclasses
import functools
import hashlib
import threading
import unicodedata
from collections.abc import Callable
from pathlib import Path

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.examples import Examples
from imdb_jax.errors import UserError
from imdb_jax.features import shared_tokens
from imdb_jax.features.bag import BagOfTerms, fit
from imdb_jax.features.selection import vocabulary_text
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.paths import cache_folder
from imdb_jax.storage import files, tensor_file
from imdb_jax.storage.tensor_file import Arrays

MOST_BYTES = 4 * 2**30
_SMALL_ENTRY = 2**22
_LARGEST_ENTRY = 2**27  # more takes about as long to write as to build again

_FORMAT = tensor_file.Format("features", 2)
_CSR = ("starts", "columns", "values")


def fit_cached(
    train: Examples,
    config: FeatureConfig,
    held_out: Examples | None = None,
    *,
    disk: bool = True,
    deciding: int | None = None,
) -> tuple[BagOfTerms, list[SparseRows]]:
    """A bag of the training rows, their features, and those of any held-out rows.

    `deciding` is how many training rows, from the first, decide on subwords. By default all do.
    """
    deciding = deciding or len(train)
    parts = [train, held_out] if held_out else [train]
    built: list[BagOfTerms] = []  # which has its lookup tables already

    def build() -> Arrays:
        tokens = shared_tokens.of(parts, config, deciding)
        bag, rows = fit(train.texts, train.strata, config, next(tokens))
        built.append(bag)
        others = [bag.transform(part.texts, next(tokens)) for part in parts[1:]]
        return bag.to_arrays() | _to_arrays([rows, *others])

    if disk:
        supplied = vocabulary_text(config) if config.vocabulary_file else None
        contents = [part.fingerprint for part in parts]
        arrays = _cached(("fit", contents, deciding, dataclasses.astuple(config), supplied), build)
    else:
        arrays = build()
    bag = built[0] if built else BagOfTerms.from_arrays(config, arrays)
    return bag, [_from_arrays(arrays, part, bag.width) for part in range(len(parts))]


def transform_cached(bag: BagOfTerms, examples: Examples) -> SparseRows:
    recipe = "transform", examples.fingerprint, bag.fingerprint, dataclasses.astuple(bag.config)
    arrays = _cached(recipe, lambda: _to_arrays([bag.transform(examples.texts)]))
    return _from_arrays(arrays, 0, bag.width)


def _to_arrays(parts: list[SparseRows]) -> Arrays:
    return {f"{i}/{name}": getattr(rows, name) for i, rows in enumerate(parts) for name in _CSR}


def _from_arrays(arrays: Arrays, part: int, width: int) -> SparseRows:
    starts, columns, values = (arrays[f"{part}/{name}"] for name in _CSR)
    return SparseRows(starts, columns, values, width)


def _cached(recipe: tuple, build: Callable[[], Arrays]) -> Arrays:
    """A damaged entry is rebuilt. A cache that cannot be written costs only time."""
    key = hashlib.sha256(ascii((recipe, _code_version())).encode()).hexdigest()
    path = cache_folder() / "features" / f"{key[:32]}.safetensors"
    with contextlib.suppress(UserError, OSError):
        arrays, header = tensor_file.load(path, _FORMAT)
        if header.get("key") == key:
            with contextlib.suppress(OSError):
                path.touch()
            return arrays
    arrays = build()
    size = sum(array.nbytes for array in arrays.values())
    if size <= _SMALL_ENTRY:
        _store(path, arrays, key)
    elif size <= _LARGEST_ENTRY:  # written while training goes on; Python waits for it at exit
        threading.Thread(target=_store, args=(path, arrays, key)).start()
    return arrays


def _store(path: Path, arrays: Arrays, key: str) -> None:
    with contextlib.suppress(UserError, OSError):
        tensor_file.save(path, _FORMAT, arrays, {"key": key}, overwrite=True)
        files.drop_least_recent(path.parent.glob(f"{'[0-9a-f]' * 32}.safetensors"), MOST_BYTES)


@functools.cache
def _code_version() -> str:
    """Changes with this package's source, so that editing a tokenizer serves nothing stale."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources).hexdigest() + unicodedata.unidata_version
