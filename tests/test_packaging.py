"""The installed package, from a wheel, from a git URL, and with only what predict needs."""

import configparser
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import imdb_jax
from tests.reviews import ROOT

PREDICT = ROOT / "requirements-predict.txt"


def run(*line, **options):
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    ignore = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    # A pattern for the checkout's runs/ would drop the package's runs/ too.
    return shutil.copytree(
        ROOT,
        tmp_path / "clone",
        ignore=lambda at, names: ignore(at, names) | ({"runs"} if at == str(ROOT) else set()),
    )


def test_the_setup_lists_every_package_and_the_bounds_of_the_small_install():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    found = (path.parent.relative_to(ROOT) for path in ROOT.glob("imdb_jax/**/__init__.py"))
    assert {".".join(path.parts) for path in found} <= set(setup["options"]["packages"].split())
    small = {line for line in PREDICT.read_text().splitlines() if not line.startswith("#")}
    assert small < set(setup["options"]["install_requires"].splitlines())


@pytest.mark.parametrize(
    ("python", "name", "broken", "working"),
    [
        ("3.11", "optax", "0.2.7", "0.2.8"),
        ("3.12", "flax", "0.12.8", "0.12.10"),
        ("3.13", "flax", "0.12.9", "0.12.12"),
    ],
)
def test_the_bounds_exclude_what_does_not_import(python, name, broken, working):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    bounds = [
        need.specifier
        for need in map(Requirement, setup["options"]["install_requires"].strip().splitlines())
        if need.name == name
        and (not need.marker or need.marker.evaluate({"python_version": python}))
    ]
    assert all(working in bound for bound in bounds)
    assert not all(broken in bound for bound in bounds)


@pytest.mark.slow
@pytest.mark.posix
def test_the_smallest_install_predicts(tmp_path, clone, small):
    model = imdb_jax.train("custom", tmp_path / "run", overrides=small, quiet=True).folder
    (expected,) = imdb_jax.predict(imdb_jax.load_model(model), "A fine film")
    venv = tmp_path / "serve"
    alone = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ""}}
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin" / "pip", "install", "-r", PREDICT, **alone)
    run(venv / "bin" / "pip", "install", "--no-deps", clone, **alone)
    size = sum(path.lstat().st_size for path in venv.rglob("*"))
    print(f"{size / 1e6:.0f} MB")
    assert size < 350e6

    code = "import imdb_jax as i\n"
    code += "print(i.predict(i.load_model('run'), 'A fine film')[0].probability)"
    answer = run(venv / "bin" / "python", "-c", code, **alone)
    assert float(answer) == pytest.approx(expected.probability, abs=1e-5)
    program, source = venv / "bin" / "imdb-jax", small["data.source"]
    assert expected.label in run(program, "predict", "--model", model, "A fine film", **alone)
    assert "fine" in run(program, "explain", "--model", model, "A fine film", **alone)
    run(program, "predict", "--model", model, "--input", source, "--output", "out.csv", **alone)
    assert (tmp_path / "out.csv").stat().st_size > Path(source).stat().st_size
    training = subprocess.run([program, "--config=baseline"], capture_output=True, **alone)
    assert b"pip install" in training.stderr and b"Traceback" not in training.stderr


@pytest.mark.slow
@pytest.mark.posix
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_baseline_trains_outside_the_checkout_and_in_its_root(tmp_path, clone, reviews_csv, origin):
    site, pip = tmp_path / "site", (sys.executable, "-m", "pip")
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
        (package,) = tmp_path.glob("*.whl")
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for words in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run("git", *identity, *words, cwd=clone)
        package = f"git+{clone.as_uri()}"
    run(*pip, "install", "--no-deps", "--target", site, package)

    installed = {"env": os.environ | {"PYTHONPATH": str(site)}}
    where = "from imdb_jax.config.loading import shipped; print(shipped('configs')['baseline'])"
    assert run(sys.executable, "-c", where, cwd=tmp_path, **installed).startswith(str(site))
    script, module = [site / "bin" / "imdb-jax"], [sys.executable, "-m", "imdb_jax.main"]
    for program, folder in ((script, tmp_path), (module, clone)):
        words = ("--config", "baseline", f"--config.data.source={reviews_csv}")
        assert "Best epoch" in run(*program, *words, cwd=folder, **installed)
        assert list(folder.glob("runs/*/report.html"))
        assert "learning_rate" in run(*program, "experiment", cwd=folder, **installed)
