"""Kills, signals and full disks, in real processes."""

import csv
import random
import signal
import subprocess
import time

import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.runs import resuming
from imdb_jax.storage.run_folder import read_run
from tests.reviews import command, environment, run_command, timeless

# Every counter is in play: Adam's state, dropout keys, plateau cuts and a refit.
BUSY = {
    "optimizer.name": "adam",
    "model.dropout": 0.3,
    "model.input_dropout": 0.1,
    "train.plateau": 2,
    "train.plateau_factor": 0.7,
    "train.epochs": 25,
    "train.refit": True,
    "train.checkpoint_seconds": 0,
}


def flags(overrides):
    return [f"--config.{name}={value}" for name, value in overrides.items()]


def start(*words, **variables):
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command(*words), env=environment(**variables), **pipes)


def wait_for(process, text):
    return any(text in line for line in process.stderr)


def outcome(folder):
    run = read_run(folder)
    weights = {name: w.tobytes() for name, w in imdb_jax.load_model(run).weights.items()}
    return timeless(run.history), run.metrics["rate_cuts"], run.metrics["validation"], weights


def crash_after(monkeypatch, saves):
    save, count = resuming._save, iter(range(1, saves + 1))

    def save_then_crash(*arguments):
        save(*arguments)
        if next(count) == saves:
            raise KeyboardInterrupt

    monkeypatch.setattr(resuming, "_save", save_then_crash)


@pytest.mark.parametrize("backend", ["jax", "numpy"])
def test_a_run_resumes_in_either_stage(tmp_path, small, backend, monkeypatch, capsys):
    small |= BUSY | {"backend": backend, "train.epochs": 14}
    whole = imdb_jax.train(
        "baseline", tmp_path / "whole", overrides=small | {"train.checkpoint_seconds": 99}
    )
    assert whole.metrics["rate_cuts"][0] <= 12
    for saves in (12, 3):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            crash_after(patch, saves)
            imdb_jax.train("baseline", tmp_path / "cut", overrides=small)
    capsys.readouterr()
    imdb_jax.train("baseline", tmp_path / "cut", overrides=small)
    said = capsys.readouterr().err
    assert "Resuming after epoch 14" in said and "Resuming after epoch 1." in said
    assert outcome(tmp_path / "cut") == outcome(whole.folder)


@pytest.mark.parametrize("backend", ["jax", "numpy"])
def test_a_damaged_checkpoint_is_not_trusted(tmp_path, small, backend, monkeypatch):
    small |= BUSY | {"backend": backend}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        crash_after(patch, 1)
        imdb_jax.train("baseline", tmp_path, overrides=small)
    for path in filter(lambda path: path.is_file(), (tmp_path / "checkpoints").rglob("*")):
        path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match="To start again"):
        imdb_jax.train("baseline", tmp_path, overrides=small)


@pytest.mark.posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_epoch_in_hand(tmp_path, small, number):
    words = [*flags(small | {"train.epochs": 100_000}), "--workdir", tmp_path, "--overwrite"]
    with start(*words) as process:
        assert wait_for(process, "epoch 3/")
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == 128 + number
    with start(*words) as process:
        assert wait_for(process, "Resuming after epoch")
        process.kill()


@pytest.mark.posix
def test_a_full_disk_leaves_nothing_that_passes_for_whole(tmp_path, small):
    words = [*flags(small | {"model.hidden": 512}), "--workdir", tmp_path / "run"]
    limited = ["sh", "-c", 'ulimit -f 100; exec "$@"', "sh", *command(*words)]  # 50 kB a file
    variables = environment(PYTHONDONTWRITEBYTECODE="1")  # or the limit cuts .pyc files short
    failed = subprocess.run(limited, capture_output=True, text=True, env=variables)
    assert failed.returncode == 2 and "Cannot write" in failed.stderr
    assert not [*(tmp_path / "run").glob("*.safetensors"), *(tmp_path / "run").glob("metrics.json")]
    assert run_command(*words).returncode == 0


@pytest.mark.slow
def test_two_processes_share_a_cold_cache_and_survive_a_damaged_one(tmp_path, small):
    words, cache = flags(small | {"backend": "jax"}), {"IMDB_JAX_CACHE": str(tmp_path / "cache")}
    processes = [start(*words, "--workdir", tmp_path / name, **cache) for name in "ab"]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0, 0]
    for path in filter(lambda path: path.is_file(), (tmp_path / "cache").rglob("*")):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert run_command(*words, "--workdir", tmp_path / "c", **cache).returncode == 0
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b") == outcome(tmp_path / "c")


def kill_repeatedly(words, folder, ready, longest, result):
    """Twenty kills at random moments. A run that gets to its end is checked and begun again."""
    assert run_command(*words, "--workdir", folder / "whole").returncode == 0
    dice, kills, attempt = random.Random(0), 0, 0
    while kills < 20:
        with start(*words, "--workdir", folder / str(attempt)) as process:
            wait_for(process, ready)
            time.sleep(dice.uniform(0, longest))
            process.send_signal(dice.choice([signal.SIGKILL] * 3 + [signal.SIGTERM, signal.SIGINT]))
            said = process.stderr.read()
        assert "error:" not in said
        kills += process.returncode != 0
        if process.returncode == 0 or kills % 4 == 0:
            assert run_command(*words, "--workdir", folder / str(attempt)).returncode == 0
            assert result(folder / str(attempt)) == result(folder / "whole")
            attempt += 1


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "longest"), [("numpy", 0.25), ("jax", 2.5)])
def test_twenty_kills_of_a_run(tmp_path, small, backend, longest):
    kill_repeatedly(
        flags(small | BUSY | {"backend": backend}), tmp_path, "Training on", longest, outcome
    )


@pytest.mark.slow
def test_twenty_kills_of_a_sweep(tmp_path, small):
    def result(folder):
        with (folder / "results.csv").open() as file:
            return timeless(list(csv.DictReader(file))), outcome(folder / "best")

    overrides = flags(small | {"backend": "jax", "train.epochs": 30})
    words = ["sweep", *overrides, "--vary", "model.dropout=0,.2,.4,.6", "--seeds", 8]
    kill_repeatedly(words, tmp_path, "rows", 4, result)


@pytest.mark.slow
def test_a_run_resumes_on_another_device_count(tmp_path, small):
    words = flags(small | BUSY | {"backend": "jax"})
    assert run_command(*words, "--workdir", tmp_path / "whole").returncode == 0
    with start(*words, "--workdir", tmp_path / "cut", JAX_NUM_CPU_DEVICES="4") as process:
        assert wait_for(process, "epoch 5/")
        process.kill()
    assert "Resuming" in run_command(*words, "--workdir", tmp_path / "cut").stderr
    assert outcome(tmp_path / "cut") == outcome(tmp_path / "whole")
