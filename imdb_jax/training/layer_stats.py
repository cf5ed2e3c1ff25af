"""The history's columns for `train.layer_stats`. Takes NumPy or JAX arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

from imdb_jax.baseline import penalties


def norms(kind: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The Euclidean norm of each layer's kernel, or of its gradient."""
    return {
        f"{kind}_norm/{name.removesuffix('.kernel')}": (arrays[name] ** 2).sum() ** 0.5
        for name in penalties.weight_names(arrays)
    }


def dead_units(hidden: Sequence[Any]) -> dict[str, Any]:
    """The share of each hidden layer's units that are 0 in every row of its [rows, units]."""
    return {f"dead_units/hidden.{n}": (h == 0).all(axis=0).mean() for n, h in enumerate(hidden)}
