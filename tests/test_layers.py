"""Imports go one way, and the lower half needs no JAX."""

import ast

import pytest

from tests.reviews import ROOT

PACKAGE = ROOT / "imdb_jax"
# From the top down. Modules of one package may import each other.
ORDER = [
    *("main", "cli", "__init__", "estimator", "sweeps", "runs", "training", "models", "native"),
    *("report", "inference", "baseline", "features", "data"),
    *("storage", "config", "scoring", "display"),
    *("randomness", "machine", "paths", "errors", "version"),
]
HEAVY = {"jax", "flax", "optax", "orbax", "numba", "llvmlite", "scipy"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize(
    "layer",
    sorted(
        path.stem
        for path in PACKAGE.iterdir()
        if path.suffix == ".py" or (path / "__init__.py").exists()
    ),
)
def test_imports_only_go_down(layer):
    place = ORDER.index(layer)
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for top, *rest in imported(path):
            assert top not in {"tensorflow", "pickle", "keras", "pandas"}, path
            assert top != "sklearn" or layer == "estimator", path
            assert top not in HEAVY or place <= ORDER.index("native"), path
            if top == "imdb_jax":
                assert ORDER.index(rest[0]) >= place, f"{path} imports {rest[0]}"
