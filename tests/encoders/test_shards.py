"""Each text is encoded once, whatever happens to the process or to the cache."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from imdb_jax import machine
from imdb_jax.encoders import running, shards, watching
from imdb_jax.encoders.pretrained import Pretrained
from imdb_jax.runs import background
from tests import tiny_bert
from tests.reviews import environment

TEXTS = [f"text {n}" for n in range(400)]


def files_in(tmp_path):
    return sorted(tmp_path.glob("cache/vectors/*/*.safetensors"))


def test_only_new_texts_are_encoded_and_the_cache_changes_nothing(folder, encoded):
    encoder = Pretrained.open(str(folder))
    first = encoder(TEXTS[:50] * 2)
    assert len(encoded) == 50
    grown = encoder(TEXTS[52::-1])
    assert len(encoded) == 53
    np.testing.assert_array_equal(grown[:2:-1], first[:50])
    np.testing.assert_array_equal(encoder([TEXTS[52]]), grown[:1])
    assert len(encoded) == 53


def test_a_choice_among_cached_layers_costs_nothing(folder, encoded):
    every = Pretrained.open(str(folder), layers=(1, 3))(TEXTS[:40])
    np.testing.assert_array_equal(Pretrained.open(str(folder))(TEXTS[:40]), every[:, 16:])
    assert len(encoded) == 40
    Pretrained.open(str(folder), layers=(2, 3))(TEXTS[:40])
    assert len(encoded) == 80


def test_whatever_changes_a_vector_has_a_cache_of_its_own(folder, tmp_path, encoded, monkeypatch):
    def is_new(name, **settings):
        encoded.clear()
        Pretrained.open(str(name), **settings)(TEXTS[:32])
        return bool(encoded)

    assert is_new(folder)
    assert not is_new(tiny_bert.write(tmp_path / "a-copy"))
    assert is_new(folder, most_tokens=16)
    assert is_new(tiny_bert.write(tmp_path / "e5-small"))  # which has a prefix
    assert is_new(tiny_bert.write(folder, pooling="cls_token"))
    assert is_new(tiny_bert.write(folder, seed=1))
    tiny_bert.write_json(folder / "tokenizer.json", tiny_bert.TOKENIZER | {"normalizer": None})
    assert is_new(folder)
    monkeypatch.delenv("IMDB_JAX_FLOAT32")
    monkeypatch.setattr(machine, "has_bfloat16", lambda: True)
    assert is_new(folder)


def test_a_prediction_or_two_leave_no_file(folder, tmp_path):
    Pretrained.open(str(folder))(TEXTS[:2])
    assert not files_in(tmp_path)


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-900] + b"x" * 900])
def test_a_damaged_shard_is_encoded_again(folder, tmp_path, damage):
    encoder = Pretrained.open(str(folder))
    expected = encoder(TEXTS[:40])
    (shard,) = files_in(tmp_path)
    shard.write_bytes(damage(shard.read_bytes()))
    np.testing.assert_array_equal(encoder(TEXTS[:40]), expected)


def test_a_cache_that_cannot_be_written_costs_only_time(folder, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert Pretrained.open(str(folder))(TEXTS[:40]).shape == (40, 16)


def test_the_shard_that_was_used_longest_ago_goes(folder, tmp_path, encoded, monkeypatch):
    monkeypatch.setattr(shards, "MOST_BYTES", 2 * 2**20)
    encoder = Pretrained.open(str(folder))
    used, unused, new = TEXTS[:40], TEXTS[40:80], TEXTS[80:120]
    encoder(used), encoder(unused)
    for shard in files_in(tmp_path):
        os.utime(shard, (0, 0))
    encoder(used), encoder(new)
    assert len(files_in(tmp_path)) == 2
    encoded.clear()
    encoder(used + new)
    assert not encoded


def test_a_sweeps_thread_stops_when_asked_and_keeps_its_work(folder, encoded, monkeypatch):
    encoder, pooled = Pretrained.open(str(folder)), running.pooled
    is_under_way, is_asked, has_ended = threading.Event(), threading.Event(), threading.Event()

    def slowly(*arguments):
        for batch in pooled(*arguments):
            yield batch
            is_under_way.set()
            is_asked.wait(60)

    def encode():
        try:
            return [encoder(TEXTS)]
        finally:
            has_ended.set()

    monkeypatch.setattr(background, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(running, "pooled", slowly)
    results = background.in_threads([encode, lambda: [is_under_way.wait(60)]], 2)
    assert next(results) is True
    results.close()
    is_asked.set()
    assert has_ended.wait(60)
    encoded.clear()
    encoder(TEXTS)
    assert len(TEXTS) / 2 < len(encoded) < len(TEXTS)


def test_progress_is_shown_only_to_those_who_watch(folder, capsys):
    encoder = Pretrained.open(str(folder))
    encoder(TEXTS[:40])
    assert not capsys.readouterr().err
    with watching.shown(quiet=False):
        background.in_thread(lambda: encoder(TEXTS[:100]))
    assert capsys.readouterr().err.endswith("encoded 60/60\n")


def script(folder, *lines):
    start = "import os, sys; from imdb_jax.encoders import pretrained, shards"
    call = f"pretrained.Pretrained.open(sys.argv[1])([f'text {{n}}' for n in range({len(TEXTS)})])"
    return [sys.executable, "-c", "\n".join([start, *lines]).replace("ENCODE", call), folder]


def test_cached_texts_need_no_jax(folder):
    Pretrained.open(str(folder))(TEXTS)
    subprocess.run(
        script(folder, "ENCODE", "assert 'jax' not in sys.modules"), env=environment(), check=True
    )


@pytest.mark.slow
@pytest.mark.posix
def test_processes_that_share_the_cache_are_killed_and_their_work_is_kept(folder, encoded):
    line = script(
        folder,
        "pretrained._SHARD_TEXTS, add, added = 50, shards.add, []",
        "def add_two(*shard):",
        "    added.append(add(*shard))",
        "    if len(added) == 2: os.kill(os.getpid(), 9)",
        "shards.add = add_two",
        "ENCODE",
    )
    processes = [subprocess.Popen(line, env=environment()) for _ in range(2)]
    assert [process.wait() for process in processes] == [-signal.SIGKILL] * 2
    vectors = Pretrained.open(str(folder))(TEXTS)
    assert 0 < len(encoded) <= len(TEXTS) - 100
    expected = [tiny_bert.states(folder, tiny_bert.ids_of(text))[-1].mean(0) for text in TEXTS]
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
