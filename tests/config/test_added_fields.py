"""A new field, or a new default, must leave every stored run its name and its features."""

import dataclasses
import json

import pytest

from imdb_jax import load_model
from imdb_jax.config import fields, schema
from imdb_jax.runs import provenance
from imdb_jax.storage import tensor_file
from tests.reviews import ROOT

FORMATS = ROOT / "tests" / "formats"


def stored_config(version):
    return json.loads((FORMATS / version / "run-numpy" / "config.json").read_text())


def test_every_field_since_format_1_is_declared_as_added():
    plain = {name for name, field in fields.FIELDS.items() if "before" not in field.metadata}
    assert plain == set(fields.flatten(stored_config("v1")))


def test_a_config_of_format_2_hashes_as_it_did():
    """Its trials' files are named by that hash, as are default folders."""
    trials = list((FORMATS / "v2" / "sweep" / "trials").iterdir())
    configs = [fields.from_dict(json.loads(path.read_text())["config"]) for path in trials]
    hashes = [provenance.digest(fields.identity(provenance.result_settings(c))) for c in configs]
    assert trials and [found[:16] for found in hashes] == [path.stem for path in trials]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_stored_featurizer_has_the_fingerprint_that_its_state_holds(version):
    run = FORMATS / version / "run-numpy"
    _, header = tensor_file.load(run / "state.safetensors", tensor_file.Format("training state", 2))
    assert header["problem"].endswith(load_model(run).featurizer.fingerprint)


def test_a_field_whose_default_does_something_new_is_hashed_only_when_it_does():
    @dataclasses.dataclass(frozen=True)
    class Section:
        size: int = schema.field(3, "")
        rule: str = schema.added("new", "", before="old")

    assert fields.identity(Section(rule="old")) == {"size": 3}
    assert fields.identity(Section()) == {"size": 3, "rule": "new"}


def test_only_a_whole_stored_section_gets_the_earlier_value():
    stored = stored_config("v1")
    assert fields.from_dict(stored).data.group_by == "exact"
    del stored["data"]["encoding"]
    assert fields.from_dict(stored).data.group_by == schema.Config().data.group_by != "exact"
