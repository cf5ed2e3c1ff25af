"""The config and the rows, from the arguments that `fit`, `train` and `sweep` share."""

from collections.abc import Mapping, Sequence
from typing import Any

from imdb_jax.config import fields
from imdb_jax.config.loading import ConfigLike, resolve
from imdb_jax.config.schema import IN_MEMORY, Config, DataConfig
from imdb_jax.data.dataset import Loader
from imdb_jax.data.examples import Dataset
from imdb_jax.errors import UserError

Overrides = Mapping[str, Any] | None
Texts = Sequence[str] | None
Labels = Sequence[object] | None


def resolve_config(
    config: ConfigLike, overrides: Overrides, texts: Texts, labels: Labels
) -> Config:
    if (texts is None) != (labels is None):
        raise UserError("Give both texts and labels, or neither.")
    if texts is not None and "data.source" in fields.flatten(overrides or {}):
        raise UserError("Give texts or data.source, not both.")
    resolved = resolve(config, overrides)
    return resolved if texts is None else fields.substitute(resolved, {"data.source": IN_MEMORY})


def load_data(config: DataConfig, texts: Texts, labels: Labels, *, quiet: bool) -> Dataset:
    return Loader(texts, labels, quiet=quiet).load(config)
