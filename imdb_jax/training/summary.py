"""A model's layers and their sizes."""

from typing import Any

from imdb_jax.display import terminal
from imdb_jax.storage.tensor_file import Arrays


def layers(weights: Arrays) -> list[dict[str, Any]]:
    """From input to output. Each has a name, its largest array's shape and a parameter count."""
    grouped: dict[str, list] = {}
    for name, array in weights.items():
        if array.dtype.kind == "f":  # not the counters and keys of a custom module
            grouped.setdefault(name.rpartition(".")[0] or name, []).append(array)
    return [
        {
            "name": name,
            "shape": list(max(arrays, key=lambda array: (array.ndim, array.size)).shape),
            "parameters": sum(array.size for array in arrays),
        }
        for name, arrays in sorted(grouped.items(), key=lambda item: _position(item[0]))
    ]


def layer_table(weights: Arrays) -> str:
    described = layers(weights)
    rows = [
        (layer["name"], " x ".join(f"{n:,}" for n in layer["shape"]), f"{layer['parameters']:,}")
        for layer in described
    ]
    total = ("total", "", f"{sum(layer['parameters'] for layer in described):,}")
    return terminal.table(("layer", "shape", "parameters"), [*rows, total])


def _position(name: str) -> tuple[bool, list[str]]:
    return name == "output", [part.zfill(4) for part in name.split(".")]
