"""Going on from a finished run's last weights and optimizer state."""

from pathlib import Path

from imdb_jax import run_folder, tensor_file
from imdb_jax.errors import UserError
from imdb_jax.training.arrays import TrainingData
from imdb_jax.training.engine import Engine
from imdb_jax.training.trial import Trial

FORMAT = tensor_file.Format("training state", 2)


def save(
    folder: Path, engine: Engine, trial: Trial, problem: TrainingData, epochs_before: int
) -> None:
    header = {
        "epochs": epochs_before + len(trial.history),
        "rate_scale": trial.rate_scale,
        "problem": problem.fingerprint,
    }
    tensor_file.save(folder / run_folder.STATE, FORMAT, engine.state(), header)


def restore(folder: Path, engine: Engine, trial: Trial, problem: TrainingData) -> int:
    """Returns the number of epochs that the run in `folder` has behind it."""
    run = run_folder.read_run(folder)
    if run.metrics["status"] == "diverged":
        raise UserError(f"Cannot continue {folder}: it diverged.")
    state, header = tensor_file.load(folder / run_folder.STATE, FORMAT)
    # Other rows could put what it has trained on into this run's validation split.
    if header["problem"] != problem.fingerprint:
        raise UserError(f"Cannot continue {folder}: it had other training rows or features.")
    same_rule = run.config.optimizer.name == trial.config.optimizer.name
    if not same_rule or _shapes(state) != _shapes(engine.state()):
        raise UserError(f"Cannot continue {folder}: it has another model, optimizer or backend.")
    engine.restore(state)
    trial.rate_scale = header["rate_scale"]
    return header["epochs"]


def _shapes(arrays: tensor_file.Arrays) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in arrays.items()}
