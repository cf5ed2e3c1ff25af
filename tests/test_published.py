"""Figures on the real corpus, where it is at hand."""

import os
import tarfile
from pathlib import Path

import numpy as np
import pytest

import imdb_jax
from imdb_jax.config.loading import resolve
from imdb_jax.data.dataset import load_dataset
from imdb_jax.data.imdb import corpus, packaged
from imdb_jax.features.bag import fit
from imdb_jax.features.inspection import word_ids

pytestmark = [pytest.mark.slow, pytest.mark.corpus]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = Path(os.environ.get("IMDB_JAX_TEST_ARCHIVE") or pytest.skip("no IMDB_JAX_TEST_ARCHIVE"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IMDB_JAX_CACHE", str(tmp_path_factory.mktemp("corpus")))
        corpus.prepare(path, quiet=True)
        yield path


def train(name, folder, changes=None):
    return imdb_jax.train(name, folder, overrides=changes, quiet=True).metrics


def test_keras_word_ids(archive):
    config = resolve("small_vocab", {"features.vocab_size": 10**6})
    examples = load_dataset(config.data).train
    featurizer, _ = fit(examples.texts, examples.labels, config.features)
    with tarfile.open(archive) as tar:
        ids = word_ids(featurizer, tar.extractfile("aclImdb/train/pos/576_10.txt").read().decode())
    assert featurizer.width == 88_582 + 4
    assert len(ids) == 218
    # Equally frequent words may swap places.
    np.testing.assert_allclose(ids[:10], [1, 14, 22, 16, 43, 530, 973, 1622, 1385, 65], rtol=0.005)


def test_the_length_feature(archive):
    config = resolve("linear_length")
    examples = load_dataset(config.data).train
    featurizer, _ = fit(examples.texts, examples.labels, config.features)
    assert featurizer.length_moments == pytest.approx([1323.17, 997.28], abs=0.05)


def test_baseline_from_both_sources(archive, tmp_path, monkeypatch):
    runs = [train("baseline", tmp_path / str(n), {"data.split_seed": n}) for n in range(5)]
    assert np.mean([run["validation"]["loss"] for run in runs]) <= 0.29
    assert runs[0]["test"]["accuracy"] >= 0.879
    assert sum(layer["parameters"] for layer in runs[0]["layers"]) == 160_305
    if not packaged.find():
        pytest.skip("the offline extra is not installed")
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path / "unprepared"))
    offline = train("baseline", tmp_path / "offline")
    assert (offline["validation"], offline["test"]) == (runs[0]["validation"], None)


@pytest.mark.parametrize(("name", "least"), [("bigram", 0.912), ("best", 0.921)])
def test_ngram_configs(archive, tmp_path, name, least):
    assert train(name, tmp_path)["test"]["accuracy"] >= least
