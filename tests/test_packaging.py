"""The installed package, from a wheel and from a git URL."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.reviews import ROOT

pytestmark = pytest.mark.slow


def run(*line, **options):
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_baseline_trains_outside_the_checkout_and_in_its_root(tmp_path, reviews_csv, origin):
    clone, site, pip = tmp_path / "clone", tmp_path / "site", (sys.executable, "-m", "pip")
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info"))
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
