"""Runs what the docs show, with a small stand-in for the IMDB corpus."""

import doctest
import importlib
import inspect
import io
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

import imdb_jax
from imdb_jax.data import source
from imdb_jax.data.examples import Examples
from imdb_jax.main import main
from tests.reviews import ROOT, environment, reviews, write_reviews

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
QUICK = ("README.md", "extending.md")
# Users are handed these, and do not build them.
NOT_FOR_CALLING = {"Batch", "TrainState", "UserError", "__version__"}
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(ROOT.glob("imdb_jax/**/*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def example(mark):
    (block,) = (block for _, block in blocks(ROOT / "docs" / "extending.md") if mark in block)
    return block


def stand_in(rows=400):
    def split(seed):
        texts, labels = reviews(rows, seed)
        return lambda: Examples(texts, np.array(labels, np.uint8))

    splits, names = {"train": split(0), "test": split(1)}, ("negative", "positive")
    return lambda *_: source.Source(splits, names, "exact", in_tfds_order=True)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_open_imdb", stand_in())
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "configs", "configs")
    for seed, name in enumerate(("reviews", "labelled", "train", "dev", "test")):
        write_reviews(tmp_path / f"{name}.csv", seed=seed)
    return tmp_path


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(p, id=p.name, marks=() if p.name in QUICK else pytest.mark.slow)
        for p in PAGES
        if blocks(p)
    ],
)
def test_the_commands_and_code_run(page, project, monkeypatch):
    for name in ("baseline", "dropout"):
        if page.name != "README.md" and f"runs/{name}" in page.read_text():
            imdb_jax.train(name, f"runs/{name}")
    for language, block in blocks(page):
        if saved_as := re.match(r"# (\w+\.py)\n", block):
            (project / saved_as[1]).write_text(block)
        elif language == "python":
            exec(block, {})
        else:
            for line in block.replace("\\\n", "").splitlines():
                words = shlex.split(
                    line.replace("python -m imdb_jax.main", "imdb-jax"), comments=True
                )
                monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"piped text\n")))
                assert main(words[words.index("imdb-jax") + 1 :]) == 0, line


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "docs" / "lessons" / "README.md"],
    ids=lambda page: page.name,
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert generator["PAGE"].read_text() == generator["updated_page"]()


def test_the_loop_of_your_own_is_short_and_reproduces_the_baseline(project, monkeypatch):
    # Enough rows for several batches, of which the last is smaller.
    monkeypatch.setattr(source, "_open_imdb", stand_in(rows=1500))
    loop = example("epoch_batches")
    assert len(loop.splitlines()) < 40
    exec(loop, names := {})
    expected = [row["val_loss"] for row in imdb_jax.fit("baseline").history[:4]]
    assert min(-np.diff(expected)) > 1e-3, "training must move the loss for this to show anything"
    assert names["val_losses"] == pytest.approx(expected, abs=1e-4)


def test_sam_is_short():
    assert len(example("def sam(").splitlines()) < 30


@pytest.mark.parametrize("mark", ["epoch_batches", "def sam("])
def test_the_loop_and_sam_use_public_names_only(mark):
    used = re.findall(r"imdb_jax(?:\.| import )(\w+(?:, \w+)*)", example(mark))
    assert used and set(", ".join(used).split(", ")) <= set(imdb_jax.__all__)


@pytest.mark.parametrize("name", sorted(set(imdb_jax.__all__) - NOT_FOR_CALLING))
def test_a_public_name_documents_each_argument_and_has_an_example(name):
    public = getattr(imdb_jax, name)
    assert ">>> " in public.__doc__
    constructor = getattr(public, "from_scipy", public)
    if inspect.isclass(constructor) and constructor.__init__ is not object.__init__:
        constructor = constructor.__init__  # a Flax module's metaclass hides the signature
    arguments = [name for name in inspect.signature(constructor).parameters if name != "self"]
    text = inspect.getdoc(getattr(public, "from_scipy", public))
    section = text.partition("Args:\n")[2].partition("\n\n")[0]
    assert sorted(re.findall(r"^    \**(\w+):", section, re.MULTILINE)) == sorted(arguments)


@pytest.mark.slow
@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_docstring_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed


@pytest.mark.slow
def test_the_slurm_script_as_a_job_array(tmp_path, reviews_csv):
    (tmp_path / "srun").write_text(f'#!/bin/sh\nshift\nexec "{sys.executable}" "$@"\n')
    (tmp_path / "srun").chmod(0o755)
    flags = [f"--config.data.source={reviews_csv}", "--config.backend=numpy", "--seeds=1"]
    job = {
        "EXPERIMENT": "depth",
        "WORKDIR": str(tmp_path / "out"),
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
    }
    array = {"SLURM_ARRAY_TASK_MIN": "1", "SLURM_ARRAY_TASK_COUNT": "2"}
    line = ["bash", ROOT / "experiments" / "sweep.slurm", *flags]
    tasks = [
        subprocess.Popen(line, env=environment(**job, **array, SLURM_ARRAY_TASK_ID=n)) for n in "12"
    ]
    assert [task.wait() for task in tasks] == [0, 0]
    assert len((tmp_path / "out" / "results.csv").read_text().splitlines()) == 7
    assert (tmp_path / "out" / "report.html").exists()


def test_the_architecture_page_shows_the_true_way_to_the_step(tmp_path, small):
    stacks = []

    def loss(*arguments):
        stacks.append(traceback.extract_stack())
        return imdb_jax.loss_fn(*arguments)

    overrides = small | {"backend": "jax", "train.step": lambda config: imdb_jax.Step(loss=loss)}
    imdb_jax.train("baseline", tmp_path, overrides=overrides | {"train.epochs": 1}, quiet=True)
    package = Path(imdb_jax.__file__).parent
    ours = [frame for frame in stacks[0] if Path(frame.filename).is_relative_to(package)]
    real = [(Path(frame.filename).relative_to(package).as_posix(), frame.name) for frame in ours]

    page, shown = (ROOT / "docs" / "architecture.md").read_text(), []
    for file, function in re.findall(r"^\|(?: \[`(\S+)`\]\S+)? \| `(\w+)` \|", page, re.MULTILINE):
        shown.append((file or shown[-1][0], function))
    assert [call for call in real if call in shown] == shown
    # Up to the engine nothing is left out. From there on, only JAX's transformations are.
    engine = shown.index(("training/jax_engine.py", "start_epoch"))
    assert real[:engine] == shown[:engine] and shown[-1] == real[-1]
