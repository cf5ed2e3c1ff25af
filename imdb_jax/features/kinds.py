"""Which featurizer a config asks for: the one place that knows every kind.

The kinds with an encoder are imported only when they are needed, so that `predict` starts quickly.
"""

from collections.abc import Sequence

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.examples import Examples
from imdb_jax.features import cache
from imdb_jax.features.bag import BagOfTerms
from imdb_jax.features.featurizer import Featurizer, Rows
from imdb_jax.storage.tensor_file import Arrays


def fit(
    config: FeatureConfig,
    train: Examples,
    held_out: Examples | None = None,
    *,
    disk: bool = True,
    deciding: int | None = None,
) -> tuple[Featurizer, Sequence[Rows]]:
    """A featurizer of the training rows, their features, and those of any held-out rows.

    `disk` and `deciding` are as for `cache.fit_cached`.
    """
    if not config.encoder:
        return cache.fit_cached(train, config, held_out, disk=disk, deciding=deciding)
    from imdb_jax.features.combined import Combined
    from imdb_jax.features.vectors import Vectors

    if not config.terms:
        vectors = Vectors.fit(train.texts, config)
        return vectors, [vectors.transform_shared(part.texts) for part in (train, held_out) if part]
    bag, terms = cache.fit_cached(train, config, held_out, disk=disk, deciding=deciding)
    both, rows = Combined.fit(bag, terms[0], train)
    if not held_out:
        return both, [rows]
    return both, [rows, both.completed(terms[1], held_out.texts, both.vectors.transform_shared)]


def transform_cached(featurizer: Featurizer, examples: Examples) -> Rows:
    """A user's function may read anything, so what it gives is never kept on disk."""
    if isinstance(featurizer, BagOfTerms):
        return cache.transform_cached(featurizer, examples)
    return featurizer.transform(examples.texts)


def notes(featurizer: Featurizer, train: Examples, rows: Rows) -> list[str]:
    """What a run should say of how its training texts were read."""
    from imdb_jax.features.combined import Combined
    from imdb_jax.features.vectors import Vectors

    if isinstance(featurizer, Combined):
        return featurizer.notes(train, rows.sparse())
    return featurizer.notes(train.texts) if isinstance(featurizer, Vectors) else []


def from_file(config: FeatureConfig, arrays: Arrays) -> Featurizer:
    """The inverse of `to_arrays`. A fault is a ValueError that names it."""
    if not config.encoder:
        return BagOfTerms.from_file(config, arrays)
    from imdb_jax.features.combined import Combined
    from imdb_jax.features.vectors import Vectors

    return Combined.from_file(config, arrays) if config.terms else Vectors.from_file(config, arrays)


def forget() -> None:
    """Frees what folds share, for when nothing more will be fitted to this data."""
    from imdb_jax.features import shared_tokens, shared_vectors

    shared_vectors.forget()
    shared_tokens.forget()
