import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imdb_jax import UserError, load_config
from imdb_jax.cli.parser import parse
from imdb_jax.config import fields, values
from imdb_jax.config.loading import resolve, shipped
from imdb_jax.config.schema import Config
from imdb_jax.main import VERBS

rates = st.floats(0, 1, exclude_max=True)
changes = st.fixed_dictionaries(
    {},
    optional={
        "seed": st.integers(0, 2**32 - 1),
        "model.hidden": st.lists(st.integers(1, 999), min_size=1, max_size=4).map(tuple),
        "model.dropout": rates,
        "optimizer.learning_rate": st.floats(1e-12, 1e6),
        "penalty.l2": st.floats(0, 10),
        "features.length": st.booleans(),
        "data.labels": st.sampled_from([(), ("1+2", "4+5"), ("no", "yes")]),
    },
)


@given(changes)
def test_typed_overrides_arrive_unchanged(changes):
    flags = [f"--config.{name}={values.spell(value)}" for name, value in changes.items()]
    config = resolve(Config(), parse([*flags, "--config", "baseline"], VERBS).overrides)
    assert fields.flatten(config) == fields.flatten(Config()) | changes
    assert fields.from_dict(json.loads(json.dumps(fields.as_dict(config)))) == config


@given(st.sampled_from(sorted(fields.FIELDS)), st.text(max_size=8))
def test_any_text_is_accepted_or_refused_by_name(name, text):
    try:
        fields.checked(Config(), name, text)
    except UserError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("model.hidden", "(16, 8)", (16, 8)),
        ("model.hidden", "[16,8]", (16, 8)),
        ("model.hidden", "16,8", (16, 8)),
        ("model.hidden", "16", (16,)),
        ("model.hidden", "()", ()),
        ("model.dropout", "(0.1,0.2)", (0.1, 0.2)),
        ("features.vocab_size", "1e4", 10_000),
        ("features.length", "False", False),
    ],
)
def test_spellings(name, typed, value):
    assert fields.flatten(resolve(Config(), {name: typed}))[name] == value


def test_a_flag_value_may_be_the_next_word():
    words = ["--config.features.length", "False", "--config.train.refit", "--config", "l2"]
    assert parse(words, VERBS).overrides == {"features.length": "False", "train.refit": True}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.dropout": 1}, "below 1"),
        ({"optimizer.learning_rate": "nan"}, "finite"),
        ({"model.hidden": "(16,0)"}, "from 1"),
        ({"model.hidden": "(16,1.5)"}, "whole"),
        ({"train.epochs": True}, "whole"),
        ({"model.dropuot": 0.5}, "Did you mean model.dropout"),
        ({"learning_rate": 0.5}, "Did you mean optimizer.learning_rate"),
        ({"model.dropout": "(.1,.2,.3)"}, "3 rates for 2"),
        ({"model.hidden": (), "model.dropout": 0.5}, "needs a hidden layer"),
        ({"optimizer.momentum": 0.9}, "applies to sgd"),
        ({"optimizer.sparse": True}, "needs optimizer.name=sgd"),
        ({"features.sublinear": True}, "other than binary"),
        ({"backend": "numpy", "model.factory": "a.b:c"}, "numpy backend cannot"),
        ({"train.refit": True, "data.validation": "test[:50%]"}, "would train on the test"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(UserError, match=message):
        resolve(Config(), changes)


def test_a_typo_in_a_file_gives_its_line(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        "from imdb_jax import load_config\n"
        "def get_config():\n"
        "    config = load_config()\n"
        "    config.model.dropuot = 0.5\n"
    )
    with pytest.raises(UserError, match=r"line 4.*Did you mean dropout"):
        load_config(path)


def test_an_editable_config_is_checked_when_used():
    config = load_config("dropout")
    config.model.hidden = [4]
    config.options.mine = 2
    assert resolve(config, {"options.mine": "3.5"}).option("mine") == 3.5
    config.penalty.l2 = -1
    with pytest.raises(UserError, match=r"penalty\.l2"):
        resolve(config)


@pytest.mark.parametrize("name", shipped("configs"))
def test_a_shipped_config_states_its_command_and_figure(name):
    docstring = shipped("configs")[name].read_text().split('"""')[1]
    assert f"--config {name}" in docstring
    assert "Expect" in docstring
