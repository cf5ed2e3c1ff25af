"""The config and the rows, from the arguments that `fit`, `train` and `sweep` share."""

from collections.abc import Mapping, Sequence

from imdb_jax.config import fields
from imdb_jax.config.loading import ConfigLike, resolve
from imdb_jax.config.schema import IN_MEMORY, Config
from imdb_jax.data.in_memory import InMemory, Values
from imdb_jax.errors import UserError

Overrides = Mapping[str, object] | None
Texts = Sequence[str] | None
Labels = Sequence[object] | None
PerRow = Values | None
Extras = Mapping[str, Values] | None


def given_rows(
    texts: Texts, labels: Labels, weights: PerRow, groups: PerRow, times: PerRow, extras: Extras
) -> InMemory | None:
    """None if the rows are to come from `data.source`."""
    if texts is not None and labels is not None:
        return InMemory.of(texts, labels, weights, groups, times, extras)
    if texts is not None or labels is not None:
        raise UserError("Give both texts and labels, or neither.")
    if any(column is not None for column in (weights, groups, times, extras)):
        raise UserError(
            "weights, groups, times and extras go with texts and labels. For a file, name its "
            "columns: data.weight_column, data.group_column, data.time_column, data.extra_columns."
        )
    return None


def resolve_config(config: ConfigLike, overrides: Overrides, given: InMemory | None) -> Config:
    if given and "data.source" in fields.flatten(overrides or {}):
        raise UserError("Give texts or data.source, not both.")
    resolved = resolve(config, overrides)
    if not given:
        return resolved
    marks = {"data.source": IN_MEMORY}
    if given.carried.weights and not resolved.data.weight_column:  # a sweep then ranks by them
        marks["data.weight_column"] = IN_MEMORY
    return fields.substitute(resolved, marks)
