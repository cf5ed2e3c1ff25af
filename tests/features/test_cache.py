import threading

import numpy as np
import pytest

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.examples import Dataset, Examples
from imdb_jax.features import bag, cache, shared_tokens
from imdb_jax.features.tokenizers import tokenize
from imdb_jax.training.arrays import training_data


def test_the_cache_serves_nothing_stale_or_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path))
    labels, words = np.array([0, 1], np.uint8), tmp_path / "words.txt"

    def rows(texts, **options):
        return (
            cache.fit_cached(Examples(texts, labels), FeatureConfig(**options))[1][0]
            .dense()
            .tolist()
        )

    assert rows(["a a", "b"]) == [[1, 0], [0, 1]]
    (entry,) = (tmp_path / "features").iterdir()
    whole = entry.read_bytes()
    for damaged in (whole[:-3], whole[:-3] + b"\x07\x07\x07", b""):
        entry.write_bytes(damaged)
        assert rows(["a a", "b"]) == [[1, 0], [0, 1]]
    assert rows(["a", "b b"]) == [[0, 1], [1, 0]]
    assert rows(["a a", "b"], weighting="count") == [[2, 0], [0, 1]]
    for word, expected in (("a", [[1], [0]]), ("b", [[0], [1]])):
        words.write_text(word)
        assert rows(["a a", "b"], vocabulary_file=str(words)) == expected


def test_the_cache_is_bounded_and_optional(tmp_path, monkeypatch):
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 1)
    examples = Examples(["a", "b"], np.array([0, 1], np.uint8))
    for size in (1, 2):
        cache.fit_cached(examples, FeatureConfig(vocab_size=size))
    (entry,) = (tmp_path / "features").iterdir()
    monkeypatch.setenv("IMDB_JAX_CACHE", str(entry))  # a file, so nothing can be written under it
    assert cache.fit_cached(examples, FeatureConfig())[0].width == 2


@pytest.mark.parametrize(("largest", "entries"), [(10, 0), (1000, 1)])
def test_large_features_are_written_aside_or_not_at_all(tmp_path, monkeypatch, largest, entries):
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_SMALL_ENTRY", 0)
    monkeypatch.setattr(cache, "_LARGEST_ENTRY", largest)
    before = set(threading.enumerate())
    cache.fit_cached(Examples(["a", "b"], np.array([0, 1], np.uint8)), FeatureConfig())
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert len(list(tmp_path.glob("features/*.safetensors"))) == entries


@pytest.mark.parametrize("subwords_below", [0, 1000])
def test_folds_and_the_refit_share_tokens_but_no_statistics(monkeypatch, subwords_below):
    texts = [f"only{n} of kind{n % 3} and {'more ' * (n % 4)}" for n in range(12)] + ["", ""]
    pool, folds = Examples(texts, np.arange(14, dtype=np.uint8) % 2), np.arange(14) % 3
    config = FeatureConfig(ngrams=2, weighting="tfidf", subwords_below=subwords_below)
    parts = [[pool.take(np.flatnonzero(m)) for m in (folds != k, folds == k)] for k in range(3)]
    alone = [bag.fit(train.texts, train.labels, config) for train, _ in parts]
    held_alone = [own.transform(part[1].texts) for (own, _), part in zip(alone, parts, strict=True)]

    seen = []
    shared_tokens.forget()
    monkeypatch.setattr(shared_tokens, "tokenize", lambda t, c: seen.extend(t) or tokenize(t, c))
    for (train, held), (own, own_rows), own_held in zip(parts, alone, held_alone, strict=True):
        shared, (rows, held_rows) = cache.fit_cached(train, config, held, disk=False)
        assert shared.fingerprint == own.fingerprint
        np.testing.assert_array_equal(rows.dense(), own_rows.dense())
        np.testing.assert_array_equal(held_rows.dense(), own_held.dense())
    cache.fit_cached(train + held, config, disk=False)
    assert sorted(seen) == sorted(texts)


@pytest.mark.parametrize("held_out", ["ab " * 100, "x" * 100], ids=["tokens", "characters"])
def test_only_training_rows_decide_on_subwords_and_the_refit_follows(held_out):
    labels = np.array([0, 1], np.uint8)
    train, validation = Examples(["good", "bad"], labels), Examples([held_out, "ab"], labels)
    dataset, config = Dataset(train, validation, None, ("a", "b")), FeatureConfig(subwords_below=50)
    alone, _ = bag.fit(train.texts, labels, config)
    assert alone.vocabulary.subwords
    assert training_data(config, dataset).featurizer.fingerprint == alone.fingerprint
    assert training_data(config, dataset, refit=True).featurizer.vocabulary.subwords
