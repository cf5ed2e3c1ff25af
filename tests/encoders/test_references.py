"""Real encoders, against vectors that sentence-transformers gave. These tests fetch 700 MB."""

import json
from pathlib import Path

import numpy as np
import pytest

from imdb_jax.encoders.pretrained import Pretrained

REFERENCES = json.loads(Path(__file__).with_name("references.json").read_text())
# Model files hold these, so they must never change.
HASHES = {
    "intfloat/e5-small-v2": "e442e04872e35702",
    "sentence-transformers/all-MiniLM-L6-v2": "7eabf1e7f6c1b533",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "daab5944244e4422",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REFERENCES["models"])
def test_vectors_match_sentence_transformers(name, monkeypatch):
    reference = REFERENCES["models"][name]
    expected = np.array([vector.split() for vector in reference["vectors"]], float)
    monkeypatch.delenv("IMDB_JAX_FLOAT32")  # so, in the least precision that this machine would use
    encoder = Pretrained.open(f"{name}@{reference['revision']}")
    vectors = encoder(REFERENCES["texts"])
    lengths, expected_lengths = np.linalg.norm(vectors, axis=1), np.linalg.norm(expected, axis=1)
    assert min((vectors * expected).sum(axis=1) / lengths / expected_lengths) > 0.9999
    np.testing.assert_allclose(lengths, expected_lengths, rtol=0.005)
    assert encoder.most_tokens == reference["most_tokens"]
    assert encoder.pin.sha256.startswith(HASHES[name])
