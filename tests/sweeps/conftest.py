import pytest


@pytest.fixture
def no_pages(monkeypatch):
    """The winner's run and the pages take most of a small sweep's time."""
    monkeypatch.setattr("imdb_jax.sweeps.final.save_winner", lambda *_, **__: None)
    monkeypatch.setattr("imdb_jax.report.sweep_page.write_sweep_page", lambda *_: None)
