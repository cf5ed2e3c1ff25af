"""What a run began with, and whether a command asks for that very run.

Another config, other inputs or an edit to the package make another run. Another release of the
package or of a library does not, since an upgrade must strand no run, but it is always said.
"""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from imdb_jax.config import factories, fields
from imdb_jax.config.names import shipped
from imdb_jax.config.schema import Config
from imdb_jax.paths import read_json
from imdb_jax.runs import option_files, provenance
from imdb_jax.runs.provenance import Inputs
from imdb_jax.storage import files, run_folder
from imdb_jax.version import VERSION

_CODE = "code"  # in inputs.json, from format 3 on
_PACKAGE = "imdb_jax"
SPLIT_OTHERWISE = (
    "if the data is as it was, the earlier release that began this run found near-copies "
    "otherwise, and so held out other rows: only that release can continue it, while "
    "predict, evaluate and report still open it"
)


def is_run(folder: Path) -> bool:
    inputs = folder / run_folder.INPUTS
    return files.is_ours(inputs) and inputs.stat().st_size > 0


@contextlib.contextmanager
def recorded(folder: Path, config: Config, inputs: Inputs) -> Iterator[None]:
    """Records a new run's origin and, after the block, which of its inputs were outputs."""
    path = folder / run_folder.INPUTS
    if not (folder / run_folder.CONFIG).exists():
        files.write_json(path, {**run_folder.FORMAT.stamp(), **inputs, _CODE: _code(config)})
        files.write_json(folder / run_folder.CONFIG, fields.as_dict(config))
    if run_folder.is_finished(folder):
        yield
        return
    stored = read_json(path)
    try:
        yield
    finally:
        # An option's file may have been missing at an earlier attempt.
        late = {name: inputs[name] for name in inputs if name not in stored}
        if news := late | provenance.written_since(inputs, config):
            files.write_json(path, stored | news)


def default_folder(name: str, config: Config, inputs: Inputs) -> Path:
    """The same command finds the same folder, and any other command a new one."""
    # Only the run that is found can tell whether an option's file is one that it writes.
    certain = {key: inputs[key] for key in inputs if not key.startswith(option_files.PREFIX)}
    key = provenance.digest([fields.identity(provenance.result_settings(config)), certain])
    while True:
        folder = Path("runs", f"{name}-{key[:8]}")
        if not (edited := _edited(_stored(folder), inputs)):
            return folder
        key = provenance.digest([key, edited])


def differences(folder: Path, config: Config, inputs: Inputs) -> list[str]:
    """Why the folder's run is another one. Empty also if the folder has none."""
    if not (stored := _stored(folder)):
        return []
    edits = [f"{name}: changed" for name in _edited(stored, inputs)]
    other_rows = {"train rows: changed", "validation rows: changed"} & set(edits)
    if other_rows and may_be_split_otherwise(folder):
        edits.append(SPLIT_OTHERWISE)
    return other_settings(folder, config) or edits


def other_settings(folder: Path, config: Config) -> list[str]:
    """How this config differs from that of the folder's run."""
    before = fields.from_dict(read_json(folder / run_folder.CONFIG))
    return fields.differences(_comparable(before), _comparable(config))


def may_be_split_otherwise(folder: Path) -> bool:
    """Whether the folder's run is of format 1 or 2."""
    stored = _stored(folder)
    return bool(stored) and _CODE not in stored


def upgrades(folder: Path, config: Config) -> list[str]:
    """The releases that have changed since the folder's run began."""
    if not (stored := _stored(folder)):
        return []
    if _CODE not in stored:
        return ["an earlier release of imdb_jax"]
    then, now = stored[_CODE], _code(config)
    names = [name for name in provenance.changed(then, now) if name != provenance.SOURCE]
    return [f"{name} {then[name]}, now {now[name]}" for name in names]


def caveats(folder: Path, config: Config) -> list[str]:
    """What a user must know before taking the folder's run for the one that was asked for."""
    if not (stored := _stored(folder)):
        return []
    notes = [
        f"{name} is not compared with this run's: the run wrote it, or has no record of it."
        for name in option_files.fingerprints(config)
        if stored.get(name, provenance.WRITTEN) == provenance.WRITTEN
    ]
    if other := upgrades(folder, config):
        notes.append(
            f"This run began with other code ({'; '.join(other)}), so a new run may differ from it."
        )
    return notes


def _code(config: Config) -> dict[str, str]:
    own = {_PACKAGE: VERSION, provenance.SOURCE: provenance.package_digest()}
    return own | provenance.libraries(config)


def _stored(folder: Path) -> dict[str, Any]:
    """The folder's inputs.json. Empty if it is new, or was stopped before any work."""
    if not (is_run(folder) and (folder / run_folder.CONFIG).exists()):
        return {}
    stored = read_json(folder / run_folder.INPUTS)
    run_folder.FORMAT.check(stored, folder / run_folder.INPUTS)
    return stored


def _edited(stored: Mapping[str, Any], inputs: Inputs) -> dict[str, str | None]:
    """The inputs that differ from the stored ones, with their present fingerprints."""
    code = stored.get(_CODE, {})
    if code.get(_PACKAGE) == VERSION:
        now = {**inputs, provenance.SOURCE: provenance.package_digest()}
    else:  # the shipped configs are part of a release
        now = {name: inputs[name] for name in inputs if not _is_shipped(name)}
    then = {_without_folder(name): value for name, value in {**stored, **code}.items()}
    now = {_without_folder(name): value for name, value in now.items()}
    return {name: now[name] for name in provenance.changed(then, now)}


def _is_shipped(name: str) -> bool:
    """Whether it is a factory in the `configs` of any install or clone of imdb_jax."""
    file = Path(name.rpartition(":")[0])
    if not (factories.is_file(name) and file.stem in shipped("configs")):
        return False
    home = file.parent.parent
    return file.parent.name == "configs" and (home.name == _PACKAGE or (home / _PACKAGE).is_dir())


def _comparable(config: Config) -> Config:
    moved = fields.with_references(config, _without_folder)
    return provenance.result_settings(moved)


def _without_folder(reference: str) -> str:
    """A factory is judged by its text, so it may move, as shipped ones do in a new install."""
    return Path(reference).name if factories.is_file(reference) else reference
