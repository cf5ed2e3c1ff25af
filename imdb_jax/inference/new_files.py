"""How to read a file that the model was not trained on."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from imdb_jax.config import fields
from imdb_jax.config.schema import Config, DataConfig
from imdb_jax.data.readers.columns import called
from imdb_jax.data.readers.reader import open_table
from imdb_jax.errors import UserError

_UNLABELLED = ("data.text_column", "data.encoding", "data.header", "data.delimiter", "data.quoting")
_LABELLED = (
    *_UNLABELLED,
    *("data.label_column", "data.labels", "data.task", "data.group_column", "data.group_by"),
)


def label_rules(trained: DataConfig) -> DataConfig:
    """The defaults, but labels are told apart as they were in training."""
    return DataConfig(task=trained.task, numeric_labels=trained.numeric_labels)


def data_config(
    path: Path, trained: DataConfig, overrides: Mapping[str, Any], *, labelled: bool
) -> DataConfig:
    """The defaults, then the training file's column names where this file has them too."""
    usable = _LABELLED if labelled else _UNLABELLED
    for name in overrides:
        if name not in fields.FIELDS:
            raise fields.unknown_field(name)
        if name not in usable:
            raise UserError(f"{name} has no effect here. Only {', '.join(usable)} can be set.")
    config = fields.override(Config(data=label_rules(trained)), overrides).data
    remembered: dict[str, Any] = {
        field: name
        for field, name in dataclasses.asdict(trained).items()
        if field.endswith("_column") and f"data.{field}" in usable and not getattr(config, field)
        if name and not name.replace(",", "").isdecimal()  # positions differ from file to file
    }
    if not remembered:
        return config
    hopeful = dataclasses.replace(config, **remembered)
    table = open_table(path, hopeful, labelled=labelled)
    present = {
        field: name
        for field, name in remembered.items()
        if called(table, name) or all(called(table, part) for part in name.split(","))
    }
    return dataclasses.replace(config, **present)
