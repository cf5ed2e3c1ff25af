"""Checks that the parts of a model file fit together. A fault is a ValueError that names it."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from imdb_jax.baseline import network
from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.data.overlap import STORED_BYTES, Seen
from imdb_jax.errors import UserError
from imdb_jax.paths import read_json
from imdb_jax.scoring import tasks
from imdb_jax.scoring.task import Task
from imdb_jax.storage import run_folder
from imdb_jax.storage.array_checks import expect
from imdb_jax.storage.tensor_file import Arrays


def read_header(header: Mapping[str, Any]) -> tuple[Config, Task]:
    if not isinstance(header.get("config"), dict):
        raise ValueError("Its header has no config.")
    # Format 1 has two names and nothing else.
    task = (
        {"names": header.get("label_names")}
        if header["format_version"] == 1
        else header.get("task")
    )
    return fields.from_dict(header["config"]), tasks.from_header(
        task if isinstance(task, dict) else {}
    )


def read_seen(header: Mapping[str, Any], arrays: Arrays, path: Path) -> Seen:
    fingerprints = header.get("fingerprints", {})
    if header["format_version"] == 1 and path.name == run_folder.MODEL:
        with contextlib.suppress(UserError, LookupError, TypeError):  # if it lies in its run
            metrics = read_json(path.with_name(run_folder.METRICS))
            fingerprints = metrics["data"]["fingerprints"]
    if not isinstance(fingerprints, dict):
        raise ValueError("Its fingerprints are not named by split.")
    if "seen" in arrays:
        expect(arrays, "seen", np.uint8, (None, STORED_BYTES))
    return Seen(fingerprints, arrays["seen"] if len(arrays.get("seen", ())) else None)


def check_weights(weights: Arrays, features: int, hidden: Sequence[int], outputs: int) -> None:
    names, shapes = (
        network.layer_names(len(hidden)),
        itertools.pairwise([features, *hidden, outputs]),
    )
    for name, shape in zip(names, shapes, strict=True):
        expect(weights, f"{name}.kernel", np.floating, shape)
        expect(weights, f"{name}.bias", np.floating, shape[1:])
    if len(weights) != 2 * len(names):
        raise ValueError(f"It has more weights than its {len(hidden)} hidden layers need.")
