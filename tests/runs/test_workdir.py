"""Overwriting a run, with a kill before each change to the folder in turn."""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from imdb_jax import UserError
from imdb_jax.config.schema import Config
from imdb_jax.runs import workdir
from imdb_jax.storage import files, manifest, run_folder

RESULTS = {
    "model.safetensors": '12345678{"__metadata__":{"imdb_jax":"NAME"',
    "history.csv": "NAME",
    "tensorboard/events.out.tfevents.imdb_jax": "NAME",
    "metrics.json": json.dumps(run_folder.FORMAT.stamp() | {"run": "NAME"}),
}


class Killed(BaseException):
    pass


def attempt(folder, name, *, fails=False, overwrite=True):
    with workdir.claim(folder, Config(), {"rows": name}, overwrite=overwrite):
        for result in () if run_folder.is_finished(folder) else RESULTS:
            if fails and result == run_folder.METRICS:
                raise UserError("Diverged.")
            files.write_text(folder / result, RESULTS[result].replace("NAME", name))


def contents(folder):
    found = filter(Path.is_file, folder.rglob("*"))
    paths = (path for path in found if path.name not in (".lock", manifest.NAME))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def after_each_kill(original, name, *, fails):
    """Copies of `original`, in which an overwrite was killed at its first step, its second..."""
    for steps in itertools.count():
        folder = original.with_name(f"{original.name}-{steps}")
        shutil.copytree(original, folder)
        taken = itertools.count()

        def mortal(function, taken=taken, steps=steps):
            def step(*arguments, **options):
                if next(taken) >= steps:
                    raise Killed
                return function(*arguments, **options)

            return step

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", lambda _: None)
            for call in ("rename", "replace", "unlink", "rmdir", "mkdir"):
                patch.setattr(os, call, mortal(getattr(os, call)))
            patch.setattr(manifest, "add", mortal(manifest.add))
            try:
                attempt(folder, name, fails=fails)
            except Killed:
                pass
            except UserError:
                assert fails
        yield folder
        if next(taken) <= steps:
            return


@pytest.fixture
def old(tmp_path):
    attempt(tmp_path / "run", "old")
    for name in ("notes.txt", "tensorboard/notes.txt"):
        (tmp_path / "run" / name).write_text("mine")
    return tmp_path / "run"


def distinct(folders):
    """One folder for each state, leaving scratch files aside."""
    states = {}
    for folder in folders:
        kept = (item for item in contents(folder).items() if not item[0].endswith(".partial"))
        states.setdefault(frozenset(kept), folder)
    return states.values()


def test_failed_overwrites_that_are_killed_twice_lose_nothing(old):
    once = distinct(after_each_kill(old, "second", fails=True))
    twice = distinct(f for folder in once for f in after_each_kill(folder, "third", fails=True))
    assert len(twice) > 10
    for folder in twice:
        with pytest.raises(UserError, match="Diverged"):
            attempt(folder, "fourth", fails=True)
        assert contents(folder) == contents(old)


def test_a_killed_overwrite_leaves_the_old_run_or_the_new_one(old, tmp_path):
    new = shutil.copytree(old, tmp_path / "new")
    attempt(new, "second")
    for folder in after_each_kill(old, "second", fails=False):
        replaced = b"second" in contents(folder).get(run_folder.METRICS, b"")
        with pytest.raises(UserError, match="Diverged"):
            attempt(folder, "third", fails=True)
        assert contents(folder) == contents(new if replaced else old)


@pytest.mark.parametrize("fails", [False, True])
def test_a_kill_does_not_let_another_run_in_without_overwrite(old, fails):
    for folder in after_each_kill(old, "second", fails=fails):
        with pytest.raises(UserError, match="holds another run"):
            attempt(folder, "third", overwrite=False)
