"""Checks against the real corpus and real users' files, where they are at hand."""

import os
from pathlib import Path

import pytest

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.dataset import load_dataset
from imdb_jax.data.imdb import corpus, packaged, tfds_store
from imdb_jax.data.overlap import count_overlap

pytestmark = [pytest.mark.slow, pytest.mark.corpus]


def path_from(variable):
    return Path(os.environ.get(variable) or pytest.skip(f"{variable} is not set"))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IMDB_JAX_CACHE", str(tmp_path_factory.mktemp("corpus")))
        yield corpus.prepare(path_from("IMDB_JAX_TEST_ARCHIVE"))


def test_tfds_order(prepared):
    assert corpus.load_split("train").texts[0].startswith("This was an absolutely terrible movie.")
    data = load_dataset(DataConfig(train_split="train[:60%]", validation="train[60%:]"))
    assert (data.train.counts, len(data.validation)) == ((7510, 7490), 10_000)
    assert count_overlap(load_dataset(DataConfig(validation="test")))["train", "test"] == 123


@pytest.mark.parametrize("split", corpus.SPLITS)
def test_the_snapshots_hold_what_tfds_reads(prepared, split):
    if not tfds_store.can_write():
        pytest.skip("array_record is not installed")
    ours, theirs = corpus.load_split(split), tfds_store.read(prepared, split)
    assert (ours.texts, ours.labels.tolist()) == (theirs.texts, theirs.labels.tolist())


@pytest.mark.parametrize(("size", "each"), [(0.2, 2500), (0.4, 5000), (10_000, 5000)])
def test_the_hold_out_is_exact(prepared, size, each):
    for seed in (0, 1, 2, 3, 2**32 - 1):
        data = load_dataset(DataConfig(validation_size=size, split_seed=seed, test=""))
        assert data.validation.counts == (each, each)
        assert data.train.counts == (12_500 - each, 12_500 - each)
        assert not set(data.train.texts) & set(data.validation.texts)


def test_both_sources_agree(prepared, monkeypatch, tmp_path):
    if not packaged.find():
        pytest.skip("the offline extra is not installed")
    from_tfds = load_dataset(DataConfig(test="")).fingerprints
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path))
    assert load_dataset(DataConfig()).fingerprints == from_tfds


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("IMDB Dataset.csv", {"negative": 1394, "positive": 1404}),
        ("imdb_labelled.txt", {"0": 500, "1": 500}),
        ("yelp_polarity_test.csv", {"1": 5, "2": 4}),
        ("amazon_test.ft.txt", {"1": 498, "2": 502}),
        ("Restaurant_Reviews.xlsx", {"0": 500, "1": 500}),
    ],
)
def test_users_files(name, counts):
    data = load_dataset(DataConfig(source=str(path_from("IMDB_JAX_TEST_FILES") / name)))
    rows = data.train + data.validation
    assert list(zip(data.label_names, rows.counts, strict=True)) == list(counts.items())
    assert not any("__label__" in text for text in rows.texts)
