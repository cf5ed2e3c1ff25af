import pytest

from imdb_jax.encoders import running
from tests import tiny_bert


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("IMDB_JAX_FLOAT32", "1")


@pytest.fixture
def folder(tmp_path):
    return tiny_bert.write(tmp_path / "tiny")


@pytest.fixture
def encoded(monkeypatch):
    """The ids of each text that goes through BERT."""
    seen, pooled = [], running.pooled

    def watched(model, texts, *rest):
        return pooled(model, (seen.append(text[1].tolist()) or text for text in texts), *rest)

    monkeypatch.setattr(running, "pooled", watched)
    return seen
