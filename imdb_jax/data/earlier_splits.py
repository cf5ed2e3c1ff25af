"""The test split of a model whose release grouped rows otherwise, and so split them otherwise."""

import dataclasses

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.data.holdout import in_hash_order
from imdb_jax.data.overlap import Seen
from imdb_jax.data.source import open_source
from imdb_jax.data.splits import seen_in_test


def with_its_test(dataset: Dataset, config: DataConfig, seen: Seen) -> Dataset | None:
    """Today's `dataset` with the model's own test split. None if the data itself has changed."""
    stored = seen.fingerprints
    if seen.hashes is None:
        # Format 1 split as today, but scored the copies in a validation file too.
        whole = in_hash_order(dataset.whole_validation).fingerprint
        is_same = stored == dataset.fingerprints | {"validation": whole}
        return dataset if is_same else None

    source = open_source(config, quiet=True).splits["train"]()
    if source is None or dataset.whole_test is None:
        return None
    trained_on = seen.rows_of(source + dataset.whole_validation)
    untouched = source.take(~seen.among(source))
    uses_every_row = config.train_split == "train" and not config.train_size
    if trained_on is None or (uses_every_row and untouched):
        return None
    # A slice keeps groups whole, so its rows have moved. They are those that training left.
    for test in (dataset.whole_test, untouched):
        if test.fingerprint == stored.get("test"):
            scored = test.take(~seen_in_test(test, trained_on, config))
            return dataclasses.replace(dataset, test=scored, whole_test=test)
    return None
