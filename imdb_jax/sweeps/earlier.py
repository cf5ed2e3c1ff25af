"""Finds a sweep that an earlier release finished, so that it can be ranked again as it is."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence

from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.runs import provenance
from imdb_jax.runs.provenance import Inputs
from imdb_jax.storage.run_folder import SWEEP_FORMAT
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ledger import Ledger, read_record
from imdb_jax.sweeps.trial_records import Record, Trials
from imdb_jax.version import VERSION

Stored = dict[Config, Record]


def finished(ledger: Ledger, wanted: Mapping[Setting, Sequence[Config]]) -> Trials | None:
    """The wanted trials, if one earlier release trained them all with today's factories.

    The settings come back with their configs as they were then.
    """
    if not (marker := ledger.marker()):
        return None
    for stored in _by_release(ledger):
        found: dict[Setting, list[Record]] = collections.defaultdict(list)
        for setting, repeats in wanted.items():
            for config in repeats:
                record = _look_up(stored, config)
                if record and _has_todays_factories(record, config, marker["inputs"]):
                    found[setting].append(record)
        is_complete = all(len(found[setting]) == len(wanted[setting]) for setting in wanted)
        if is_complete and _agree_on_code(found):
            return {
                dataclasses.replace(setting, config=fields.from_dict(records[0]["config"])): records
                for setting, records in found.items()
            }
    return None


def _by_release(ledger: Ledger) -> list[Stored]:
    """The trials of each earlier release, starting with the one that was used last."""
    releases: dict[tuple, Stored] = collections.defaultdict(dict)
    for path in sorted(ledger.paths(), key=lambda path: -path.stat().st_mtime_ns):
        if not (record := read_record(path)):
            continue
        release = record["format_version"], record.get("release")
        if release != (SWEEP_FORMAT.version, VERSION):
            config = provenance.result_settings(fields.from_dict(record["config"]))
            # The command that began the sweep now also sets newer fields, to their defaults.
            newer = fields.FIELDS.keys() - fields.flatten(record["config"]).keys()
            defaults = {name: fields.FIELDS[name].default for name in newer}
            for key in (config, fields.substitute(config, defaults)):
                releases[release].setdefault(key, record)
    return list(releases.values())


def _look_up(stored: Stored, config: Config) -> Record | None:
    """A sweep that format 1 began has all its repeats on the first fold."""
    config = provenance.result_settings(config)
    return stored.get(config) or stored.get(fields.substitute(config, {"data.fold": 0}))


def _has_todays_factories(record: Record, config: Config, inputs: Inputs) -> bool:
    """Format 1 kept the digests of their files among the inputs, and format 2 each in a list."""
    then, references = record.get("code", inputs), provenance.factories_of(config)
    if "release" in record:
        now = provenance.code(config)
        return all(then.get(reference) == now[reference] for reference in references)
    for reference in references:
        digests = then.get(reference)
        digest = digests[0] if isinstance(digests, list) else digests
        if digest != provenance.source_digest(reference):
            return False
    return True


def _agree_on_code(trials: Trials) -> bool:
    """A release's source may have been edited, or its libraries upgraded, between two trials."""
    codes = [record["code"] for own in trials.values() for record in own if "release" in record]
    merged = {name: digest for code in codes for name, digest in code.items()}
    return not any(provenance.changed(merged, code) for code in codes)
