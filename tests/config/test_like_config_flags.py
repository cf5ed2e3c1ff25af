"""The same command line gives the same values here as under ml_collections.config_flags."""

import json
import sys

import pytest
from absl import flags
from ml_collections import config_flags

from imdb_jax import UserError, load_config, sweep
from imdb_jax.cli.parser import parse
from imdb_jax.config import fields, names
from imdb_jax.config.loading import resolve
from imdb_jax.main import VERBS

FILE = """
from ml_collections import config_dict
from imdb_jax import load_config

def get_config(variant="4"):
    config = load_config("baseline")
    config.model.hidden = (int(variant.split(":")[0]),)
    config.train.refit = True
    config.penalty.l2 = 0.1
    config.penalty.l1 = config.penalty.get_ref("l2") / 10
    config.options.variant = variant
    config.options.rounds = 2
    config.train.epochs = config.options.get_ref("rounds") * 5
    config.data.split_seed = config.get_ref("seed")
    config.options.tag = config_dict.placeholder(str)
    config.options.size = config_dict.placeholder(int)
    config.options.words = ("a",)
    config.options.loud = False
    return config
"""
WAITING = """
from ml_collections import config_dict
from imdb_jax import load_config

def get_config():
    config = load_config("mine.py:8")
    config.penalty.l2 = config_dict.required_placeholder(float)
    return config
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FILE)
    (tmp_path / "waiting.py").write_text(WAITING)
    (tmp_path / "outer.txt").write_text("# note\n--config.seed=5\n\n--flagfile=inner.txt\n")
    (tmp_path / "inner.txt").write_text("--noconfig.train.refit\n--config.penalty.l2=0.4\n")


def ours(words):
    arguments = parse(words, VERBS)
    return fields.flatten(resolve(arguments.config, arguments.overrides))


@pytest.mark.parametrize(
    "line",
    [
        "--config=mine.py",
        "--config=mine.py:32",
        "--config=mine.py:32:a.py:b",
        "--config=mine.py --config.penalty.l2=0.5 --config.options.rounds=3",
        "--config=mine.py --config.penalty.l1=0.3 --config.penalty.l2=0.5",
        "--config=mine.py --config.data.split_seed=3",
        "--config=mine.py --config.seed=1 --config.data.split_seed=3 --config.seed=2",
        "--config=mine.py --noconfig.train.refit --config.features.length --config.options.loud",
        "--config=mine.py --config.options.loud=true --noconfig.options.loud",
        "--config=mine.py --config.options.tag=007 --config.options.size=7",
        "--config=mine.py --config.options.words=('Foo','(Bar)')",
        "--config=mine.py --flagfile=outer.txt",
        "--config=mine.py --flagfile outer.txt --config.penalty.l2=0.8",
    ],
)
def test_values_agree(line, monkeypatch):
    known = flags.FlagValues()
    argv = ["program", *known.read_flags_from_files(line.split())]
    monkeypatch.setattr(sys, "argv", argv)
    config_flags.DEFINE_config_file("config", flag_values=known)
    known(argv)
    assert ours(line.split()) == fields.flatten(known.config.to_dict())


def test_references_outlive_load_config_and_the_original_is_untouched():
    config = load_config("mine.py", {"penalty.l2": 2})
    assert [resolve(config, {"penalty.l2": l2}).penalty.l1 for l2 in (1, 5)] == [0.1, 0.5]
    assert (config.penalty.l2, config.penalty.l1) == (2, 0.2)


def test_a_placeholder_waits_for_its_value():
    assert resolve(load_config("waiting.py"), {"penalty.l2": "3"}).penalty.l1 == 0.3
    with pytest.raises(UserError, match=r"penalty\.l2 without a value"):
        resolve("waiting.py")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--config=mine.py --config.options.rounds=0", "train.epochs must be from 1"),
        ("--config=mine.py --config.options.round=1", "Did you mean options.rounds"),
        ("--config=mine.py --config.options.size=many", "options.size must be"),
        ("--config=mine.py:wide", "mine.py, line 7: ValueError"),
        ("--config=baseline:wide", "takes no variant"),
        ("--noconfig.train.refitt", "Did you mean train.refit"),
        ("--noconfig.train.epochs", "needs a value"),
        ("--noconfig.train.refit=true", "takes no value"),
        ("--flagfile=absent.txt", "absent.txt"),
    ],
)
def test_checks_and_suggestions_stay(line, message):
    with pytest.raises(UserError, match=message):
        ours(line.split())


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (r"C:\work\mine.py", (r"C:\work\mine.py", [])),
        (r"C:\work\mine.py:big", (r"C:\work\mine.py", ["big"])),
        ("runs/12:30/config.json", ("runs/12:30/config.json", [])),
    ],
)
def test_a_colon_in_a_path_is_no_variant(text, parts):
    assert names.split_variant(text) == parts


@pytest.mark.parametrize(
    ("typed", "value"),
    [('["Foo", "(B)"]', ("Foo", "(B)")), ('["Foo", true]', ("Foo", True)), ("(TRUE,1)", (True, 1))],
)
def test_an_option_keeps_its_text(typed, value):
    assert resolve("mine.py", {"options.words": typed}).option("words") == value


def test_a_sweep_moves_a_derived_field_and_fills_a_placeholder(small, tmp_path):
    del small["train.epochs"]
    overrides = small | {"train.refit": False, "options.rounds": 1}
    for _ in range(2):  # the second time, it resumes
        sweep("waiting.py", {"penalty.l2": [0.5, 1]}, "s", seeds=1, overrides=overrides, quiet=True)
    trials = [json.loads(path.read_text()) for path in tmp_path.glob("s/trials/*.json")]
    assert sorted(trial["config"]["penalty"]["l1"] for trial in trials) == [0.05, 0.1]
