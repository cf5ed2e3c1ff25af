"""Stored files: their checksums, and what writing and eviction may replace."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from imdb_jax import UserError
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.examples import Examples
from imdb_jax.features import cache
from imdb_jax.paths import read_json
from imdb_jax.runs import checkpoints
from imdb_jax.storage import files, manifest, tensor_file
from tests.reviews import command, environment

KIND = tensor_file.Format("model", 2)
ARRAYS, HEADER = {"w": np.arange(3, dtype=np.float32)}, {"labels": ["ham", "späm"], "rate": 1e-5}


def test_no_flipped_bit_changes_what_a_file_says(tmp_path):
    path = tmp_path / "model.safetensors"
    tensor_file.save(path, KIND, ARRAYS, HEADER)
    whole, (_, expected) = path.read_bytes(), tensor_file.load(path, KIND)
    assert expected.items() >= HEADER.items()
    for bit in range(8 * len(whole)):
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        try:
            arrays, header = tensor_file.load(path, KIND)
        except UserError:
            continue
        assert header == expected and arrays["w"].tolist() == [0, 1, 2]  # as with 1E-05 for 1e-05


def test_a_file_cannot_be_damaged_into_the_check_of_format_1(tmp_path):
    path = tmp_path / "model.safetensors"
    tensor_file.save(path, KIND, ARRAYS, HEADER)
    path.write_bytes(path.read_bytes().replace(b'version\\": 2', b'version\\": 1'))
    with pytest.raises(UserError, match="checksum"):
        tensor_file.load(path, KIND)


def test_an_orbax_checkpoints_header_is_checked(tmp_path, monkeypatch):
    store, dumps = checkpoints.OrbaxCheckpoints(tmp_path), json.dumps
    store.save(1, ARRAYS, HEADER)
    assert store.latest()[1]["labels"] == HEADER["labels"]
    with monkeypatch.context() as patch:
        patch.setattr(
            json,
            "dumps",
            lambda value, **options: dumps(value, **options).replace(
                "ham", "jam" if "checksum" in str(value) else "ham"
            ),
        )
        store.save(2, ARRAYS, HEADER)
    assert [path.name for path in tmp_path.iterdir()] == ["2"]
    with pytest.raises(UserError, match="checksum"):
        store.latest()


@pytest.mark.posix
@pytest.mark.slow
def test_a_full_disk_during_a_jax_checkpoint_gives_one_line(tmp_path, small):
    changes = small | {"backend": "jax", "model.hidden": 512, "train.checkpoint_seconds": 0}
    words = [f"--config.{name}={value}" for name, value in changes.items()]
    limited = [
        "sh",
        "-c",
        'ulimit -f 100; exec "$@"',
        "sh",
        *command(*words, "--workdir", tmp_path),
    ]
    done = subprocess.run(
        limited, capture_output=True, text=True, env=environment(PYTHONDONTWRITEBYTECODE="1")
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "Cannot write a checkpoint" in done.stderr.splitlines()[-1]


def test_eviction_takes_only_the_caches_own_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 1)
    folder = tmp_path / "features"
    tensor_file.save(folder / "model.safetensors", KIND, ARRAYS, HEADER)
    for name in ("notes.txt", f"{'a' * 32}.safetensors"):
        (folder / name).write_text("mine")
    mine = set(folder.iterdir())
    for size in (1, 2):
        examples = Examples(["a", "b"], np.array([0, 1], np.uint8))
        cache.fit_cached(examples, FeatureConfig(vocab_size=size))
    assert mine < set(folder.iterdir()) and len(list(folder.iterdir())) == len(mine) + 1


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_target_that_windows_holds_open_is_waited_for_or_named(tmp_path, monkeypatch, refusals):
    path, replace, left = tmp_path / "a.json", Path.replace, iter(range(refusals))
    files.write_json(path, KIND.stamp())

    def as_on_windows(source, target):
        if next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    if refusals == 2:
        files.write_json(path, {})
    else:
        with pytest.raises(UserError, match=r"a\.json.*open in another program"):
            files.write_json(path, {})
    assert read_json(path) == ({} if refusals == 2 else KIND.stamp())
    assert {left.name for left in tmp_path.iterdir()} == {path.name, manifest.NAME}
