"""Which files count as ours."""

import subprocess
import sys

import pytest

from imdb_jax import UserError
from imdb_jax.storage import files, manifest, tensor_file
from tests.reviews import environment


def test_any_kind_of_file_is_ours_until_it_is_edited_or_renamed(tmp_path):
    path = tmp_path / "table.tex"
    files.write_text(path, "first")
    files.write_text(path, "second")
    (tmp_path / "kept.tex").write_text("second")
    assert files.is_ours(path) and not files.is_ours(tmp_path / "kept.tex")
    path.write_text("second, with my notes")
    with pytest.raises(UserError, match="in the way"):
        files.write_text(path, "third")
    assert path.read_text() == "second, with my notes"


def test_a_line_that_was_cut_short_costs_no_other(tmp_path):
    files.write_text(tmp_path / "a", "1")
    with (tmp_path / manifest.NAME).open("ab") as file:
        file.write(b"\n12ab")
    files.write_text(tmp_path / "b", "2")
    assert files.is_ours(tmp_path / "a") and files.is_ours(tmp_path / "b")


def test_a_saved_model_or_a_named_output_leaves_nothing_beside_it(tmp_path):
    for _ in range(2):
        tensor_file.save(tmp_path / "model", tensor_file.Format("model", 1), {"w": [1.0]}, {})
        files.write_text(tmp_path / "out.csv", "rows", overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == {"model", "out.csv"}


def test_processes_that_write_at_once_never_take_each_others_files_for_foreign(tmp_path):
    script = (
        "import sys; from pathlib import Path; from imdb_jax.storage import files\n"
        "input()\n"
        "for n in range(40):\n"
        "    for name in ('shared', f'{sys.argv[1]}{n}'):\n"
        "        files.write_text(Path(name), f'{sys.argv[1]} {n}')"
    )
    options = {"cwd": tmp_path, "env": environment(), "stdin": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", script, name], **options) for name in "abc"]
    for writer in writers:
        with writer.stdin:
            writer.stdin.write(b"\n")
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert sum(map(files.is_ours, tmp_path.iterdir())) == 121
