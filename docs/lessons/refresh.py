"""Runs the lessons, or those that are named, and stores their outputs in them: `make lessons`."""

import os
import sys
import tempfile
from pathlib import Path

import nbclient
import nbformat

LESSONS = sorted(Path(__file__).parent.glob("*.ipynb"))


def execute(lesson: nbformat.NotebookNode) -> None:
    """With an empty folder and an empty cache, as on a student's first day."""
    client = nbclient.NotebookClient(lesson, record_timing=False, coalesce_streams=True)
    with tempfile.TemporaryDirectory() as folder:
        client.execute(cwd=folder, env=os.environ | {"IMDB_JAX_CACHE": f"{folder}/cache"})
    lesson.metadata.language_info = {"name": "python"}  # without this machine's versions


if __name__ == "__main__":
    for path in sys.argv[1:] or LESSONS:
        lesson = nbformat.read(path, as_version=4)
        execute(lesson)
        nbformat.write(lesson, path)
