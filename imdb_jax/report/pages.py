"""Self-contained HTML pages, from a folder's files alone."""

from pathlib import Path

from imdb_jax import files, run_folder


def write_run_page(folder: Path) -> Path:
    files.write_text(folder / run_folder.REPORT, "<!doctype html><title>Run</title>")
    return folder / run_folder.REPORT


def write_sweep_page(folder: Path) -> Path:
    return write_run_page(folder)
