"""An epoch here lasts until it is killed, so a command that waits for one never ends."""

import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from imdb_jax.runs import background, interruption
from tests.reviews import command, environment, run_command

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

ENDLESS = """
import pathlib, time
def endless(config):
    def metric(logits, labels):
        pathlib.Path(__file__).with_name("started").touch()
        time.sleep(3600)
    return metric
"""


def stop(words, ready, *signals):
    process = subprocess.Popen(
        command(*words), env=environment(), stderr=subprocess.PIPE, text=True
    )
    try:
        while not ready():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        for number in signals:
            process.send_signal(number)
            time.sleep(0.1)
        _, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    assert "Traceback" not in errors
    return process.returncode


@pytest.fixture
def endless(tmp_path, reviews_csv):
    (tmp_path / "own.py").write_text(ENDLESS)
    metric = f"--config.train.metrics={tmp_path / 'own.py'}:endless"
    return [metric, f"--config.data.source={reviews_csv}", "--workdir", tmp_path / "s"]


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def test_abandoned_workers_stop_at_their_next_epoch():
    saved = threading.Event()

    def run():
        with interruption.deferred() as signals:
            yield "started"
            while not signals:
                time.sleep(0.01)
            saved.set()

    results = background.in_threads([run, lambda: pytest.fail("it was abandoned")], 1)
    assert next(results) == "started"
    results.close()
    assert saved.wait(60)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "signals"),
    [
        ("sweep --config.backend=numpy", [signal.SIGINT]),
        ("sweep --config.backend=numpy", [signal.SIGINT, signal.SIGINT]),
        ("sweep --config.backend=jax", [signal.SIGTERM]),
        ("experiment tutorials --config.backend=numpy", [signal.SIGINT]),
    ],
)
def test_a_signal_stops_a_study_within_an_epoch(tmp_path, endless, words, signals):
    status = stop([*words.split(), *endless], (tmp_path / "started").exists, *signals)
    assert status == 128 + signals[0]


@pytest.mark.slow
def test_sigterm_stops_a_distributed_sweep(tmp_path, endless):
    words = ["sweep", *endless, "--distributed", free_address(), "--shard", "0/1"]
    assert stop(words, (tmp_path / "started").exists, signal.SIGTERM) == 143


@pytest.mark.slow
def test_sigterm_stops_the_wait_for_other_processes(endless):
    address = free_address()

    def listening():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2])))

    words = ["sweep", *endless, "--distributed", address, "--shard", "0/2"]
    assert stop(words, listening, signal.SIGTERM) == 143


@pytest.mark.slow
def test_a_busy_port_gets_a_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        address = f"127.0.0.1:{busy.getsockname()[1]}"
        done = run_command(
            "sweep", "--workdir", tmp_path, "--distributed", address, "--shard", "0/2"
        )
    assert done.returncode == 2 and f"Cannot listen on {address}" in done.stderr
