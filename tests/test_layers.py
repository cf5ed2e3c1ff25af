"""Imports go one way, and the lower half needs no JAX."""

import ast
import graphlib

import pytest

from tests.reviews import ROOT

PACKAGE = ROOT / "imdb_jax"
# From the top down. Modules of one package may import each other.
ORDER = [
    *("main", "cli", "__init__", "estimator", "sweeps", "runs", "training", "models", "native"),
    *("report", "inference", "baseline", "features", "encoders", "data"),
    *("storage", "config", "scoring", "display"),
    *("randomness", "machine", "forks", "paths", "errors", "version"),
]
HEAVY = {"jax", "flax", "optax", "orbax", "numba", "llvmlite", "scipy"}
# Lower down, only these have JAX. test_shards.py shows that cached texts do without them.
ON_DEMAND = {PACKAGE / "encoders" / f"{name}.py" for name in ("bert", "running", "weights")}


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
            assert top not in HEAVY or place <= ORDER.index("native") or path in ON_DEMAND, path
            if top == "imdb_jax":
                assert ORDER.index(rest[0]) >= place, f"{path} imports {rest[0]}"


def test_no_two_modules_have_one_name():
    names = [path.name for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]
    assert {name for name in names if names.count(name) > 1} == set()


def test_no_modules_import_each_other_in_a_circle():
    """An import inside a function counts too."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    needs = {
        module: {".".join(parts[:end]) for parts in imported(path) for end in (-1, None)}
        for module, path in paths.items()
    }
    assert "imdb_jax.native.code_cache" in needs["imdb_jax.native.machine_code"]
    graphlib.TopologicalSorter(needs).prepare()  # names the circle, if there is one
