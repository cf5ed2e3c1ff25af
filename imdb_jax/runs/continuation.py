"""Going on from a finished run's last weights and optimizer state."""

import shlex
from pathlib import Path

from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.runs import origin
from imdb_jax.storage import run_folder, tensor_file
from imdb_jax.training.stage import Stage

FORMAT = tensor_file.Format("training state", 2)


def save(folder: Path, stage: Stage) -> None:
    header = {
        "epochs": stage.epochs_before + len(stage.trial.history),
        "rate_scale": stage.trial.rate_scale,
        "problem": stage.data.fingerprint,
    }
    tensor_file.save(folder / run_folder.STATE, FORMAT, stage.engine.state(), header)


def restore(folder: Path, stage: Stage) -> None:
    run, config = run_folder.read_run(folder), stage.trial.config
    if run.metrics["status"] == "diverged":
        raise UserError(f"Cannot continue {folder}: it diverged.")
    state, header = tensor_file.load(folder / run_folder.STATE, FORMAT)
    # Other rows could put what it has trained on into this run's validation split.
    if header["problem"] != stage.data.fingerprint:
        why = _why_other_rows(run, config)
        raise UserError(f"Cannot continue {folder}: it had other training rows or features{why}")
    same_rule = run.config.optimizer.name == config.optimizer.name
    if not same_rule or _sizes(state) != _sizes(stage.engine.state()):
        raise UserError(
            f"Cannot continue {folder}: it has another model, optimizer, step or backend."
        )
    stage.engine.restore(state)
    stage.trial.rate_scale, stage.epochs_before = header["rate_scale"], header["epochs"]


def _why_other_rows(run: run_folder.Run, config: Config) -> str:
    if run.metrics["refit"]:
        return ". It was refitted on its validation rows too."
    settings = origin.other_settings(run.folder, config)
    if not (changes := [line for line in settings if line.startswith(("data.", "features."))]):
        return f" ({origin.SPLIT_OTHERWISE})." if origin.may_be_split_otherwise(run.folder) else "."
    name = shlex.quote(str(run.folder))
    return (
        f" ({'; '.join(changes)}).\n"
        f"To start from its settings, give: --config {name} --config.train.continue_from={name}"
    )


def _sizes(arrays: tensor_file.Arrays) -> dict[str, int]:
    return {name: array.size for name, array in arrays.items()}
