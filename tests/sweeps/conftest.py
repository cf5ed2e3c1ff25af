import pytest

from imdb_jax.sweeps.study import Study


@pytest.fixture
def no_pages(monkeypatch):
    """The winner's run and the pages take most of a small sweep's time."""
    monkeypatch.setattr(Study, "_save", lambda *_: None)
    monkeypatch.setattr("imdb_jax.report.sweep_page.write_sweep_page", lambda *_: None)
