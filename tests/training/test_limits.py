"""The memory guard, against what runs really take."""

import json
import subprocess
import sys

import jax.numpy as jnp
import pytest
from flax import nnx

import imdb_jax
from imdb_jax import UserError, machine
from tests.reviews import environment, reviews

_MEASURE = """
import json, re, sys
import imdb_jax
from imdb_jax import machine

texts = [" ".join(f"w{row}x{n}" for n in range(50)) for row in range(600)]
run = dict(overrides=json.loads(sys.argv[1]), texts=texts, labels=[0, 1] * 300, quiet=True)
imdb_jax.train("baseline", "first", **run)
# `ru_maxrss` would also count the peak of the process that started this one.
peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
machine.memory_bytes = lambda: peak
try:
    imdb_jax.train("baseline", "second", **run)
except imdb_jax.UserError as error:
    print(peak / 1e9, str(error).split()[4])
"""


@pytest.mark.slow
@pytest.mark.cpu
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
@pytest.mark.parametrize("backend", ["jax", "numpy"])
def test_the_estimate_is_a_little_above_a_runs_peak(tmp_path, backend):
    changes = {"backend": backend, "model.hidden": [500], "features.vocab_size": 10**6}
    changes |= {"train.epochs": 2, "train.refit": True, "train.checkpoint_seconds": 0}
    line = [sys.executable, "-c", _MEASURE, json.dumps(changes)]
    printed = subprocess.check_output(line, cwd=tmp_path, env=environment(), text=True)
    assert printed, "a machine with no more memory than the peak was not refused"
    peak, estimate = map(float, printed.split())
    assert estimate < 1.6 * peak


def test_a_vocabulary_that_the_data_never_fills_is_not_counted():
    texts, labels = reviews(60)
    changes = {"backend": "numpy", "features.vocab_size": 10**12, "train.epochs": 1}
    assert imdb_jax.fit(overrides=changes, texts=texts, labels=labels).model.featurizer.width < 100


def test_a_sweep_counts_the_features_that_the_data_has(tmp_path, small, monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 400e6)
    wide = small | {"model.hidden": (65_536,), "features.vocab_size": 1000}
    with pytest.raises(UserError, match=r"^[45],\d\d\d,\d\d\d parameters need about"):
        imdb_jax.sweep("baseline", {"penalty.l2": [0, 1]}, tmp_path, overrides=wide, quiet=True)


class _Table(nnx.Module):
    def __init__(self, config, features, rngs):
        self.layer = imdb_jax.SparseLinear(features, 1, rngs=rngs)
        self.table = nnx.Param(jnp.zeros(config.option("spare")))

    def __call__(self, x):
        return self.layer(x) + self.table[0]


def test_a_module_of_your_own_is_counted_and_not_the_mlp(monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 620e6)
    texts, labels = reviews(60)
    config = imdb_jax.load_config("baseline", {"model.factory": _Table, "train.epochs": 1})
    config.options.spare = 2_000_000
    with pytest.raises(UserError, match=r"^2,000,0\d\d parameters need .* your module"):
        imdb_jax.fit(config, texts=texts, labels=labels)
    config.options.spare, config.model.hidden = 1, (60_000, 60_000)  # which it never reads
    assert imdb_jax.fit(config, texts=texts, labels=labels).history
