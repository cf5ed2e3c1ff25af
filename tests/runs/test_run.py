import csv
import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.fields import override
from imdb_jax.config.loading import resolve, shipped
from imdb_jax.data.dataset import load_dataset
from imdb_jax.runs import workdir
from imdb_jax.scoring import metrics
from imdb_jax.training.arrays import training_data
from imdb_jax.training.loop import make_engine, train_epochs
from imdb_jax.training.trial import Trial
from tests.reviews import environment, reviews, timeless, write_reviews

BACKENDS = pytest.mark.parametrize("backend", ["jax", "numpy"])


def train(folder, overrides, config="baseline", **options):
    return imdb_jax.train(config, folder, overrides=overrides, quiet=True, **options)


def weights(run):
    return imdb_jax.load_model(run, trust_code=True).weights


@BACKENDS
def test_the_saved_model_is_the_best_epochs(tmp_path, small, backend):
    run = train(tmp_path / "a", small | {"backend": backend, "train.epochs": 15})
    losses = [row["val_loss"] for row in run.history]
    assert run.metrics["best_epoch"] == np.argmin(losses) + 1 < 15
    held_out = load_dataset(run.config.data).validation
    logits = imdb_jax.load_model(run).logits(held_out.texts)
    assert metrics.cross_entropies(logits, held_out.labels).mean() == pytest.approx(
        min(losses), abs=1e-5
    )
    assert run.metrics["validation"]["loss"] == pytest.approx(min(losses), abs=1e-6)
    assert run.metrics["rows"] == {"train": 320, "validation": 80, "test": None}
    with (run.folder / "history.csv").open() as file:
        assert ", ".join(next(csv.reader(file))) == (
            "epoch, loss, accuracy, val_loss, val_accuracy, penalty, learning_rate, seconds"
        )

    again = imdb_jax.train(run.folder / "config.json", tmp_path / "b", quiet=True)
    model_bytes = [(r.folder / "model.safetensors").read_bytes() for r in (run, again)]
    assert model_bytes[0] == model_bytes[1]


@pytest.mark.parametrize("backend", ["numpy", pytest.param("jax", marks=pytest.mark.slow)])
# Those with JAX code of their own are tested in training/, and those with an encoder in encoders/.
@pytest.mark.parametrize(
    "name",
    [n for n in shipped("configs") if "pretrained" not in n and not custom_factories(resolve(n))],
)
def test_every_built_in_config_learns_from_a_file(tmp_path, reviews_csv, name, backend):
    changes = {"data.source": reviews_csv, "backend": backend, "train.epochs": 4}
    run = train(tmp_path, changes | {"train.batch_size": 16}, name)
    assert run.history[-1]["loss"] < run.history[0]["loss"]
    assert (tmp_path / "report.html").exists()


@BACKENDS
def test_continuing_equals_training_longer(tmp_path, small, backend):
    small |= {"backend": backend, "optimizer.name": "adam", "model.dropout": 0.3}
    whole, first = train(tmp_path / "w", small | {"train.epochs": 6}), train(tmp_path / "f", small)
    rest = train(tmp_path / "r", small | {"train.continue_from": first.folder})
    assert [r["val_loss"] for r in rest.history] == [r["val_loss"] for r in whole.history[3:]]
    for change in (
        {"data.split_seed": 1},
        {"backend": "numpy" if backend == "jax" else "jax"},
        {"model.hidden": (4,)},
        {"optimizer.name": "rmsprop"},
    ):
        with pytest.raises(UserError, match="Cannot continue"):
            train(
                tmp_path / "x",
                small | change | {"train.continue_from": first.folder},
                overwrite=True,
            )


def test_refitting_equals_training_on_all_rows_for_the_best_epochs(tmp_path, small):
    files = [write_reviews(tmp_path / f"{seed}.csv", seed=seed) for seed in (1, 2)]
    small |= {"data.source": files[0], "data.validation": files[1], "train.epochs": 40}
    small |= {"optimizer.schedule": "linear"}
    refit = train(tmp_path / "refit", small | {"train.refit": True})
    plain = train(tmp_path / "plain", small)
    assert timeless(refit.history) == timeless(plain.history)
    assert refit.metrics["validation"] == plain.metrics["validation"]

    data = load_dataset(plain.config.data)
    together = training_data(plain.config.features, data, refit=True)
    problem = dataclasses.replace(together, validation=together.train)
    assert plain.metrics["best_epoch"] < 40
    config = override(plain.config, {"train.epochs": plain.metrics["best_epoch"]})
    engine = make_engine([config], problem)
    list(train_epochs(engine, [Trial(config)], problem))
    for name, array in engine.weights().items():
        np.testing.assert_array_equal(weights(refit)[name], array)


@pytest.mark.parametrize("weighting", ["tfidf", "naive_bayes"])
def test_held_out_rows_change_nothing_that_is_fitted(tmp_path, small, weighting):
    def fitted(name, seed, positive):
        held_out = write_reviews(tmp_path / f"{name}.csv", seed=seed, positive=positive)
        held_out.write_text(held_out.read_text().replace("film", f"film {name} {name}"))
        features = {"features.weighting": weighting, "features.ngrams": 2, "features.length": True}
        splits = {"data.validation": held_out, "data.test": held_out, "train.epochs": 1}
        splits |= {"train.refit": False, "train.calibrate": False}  # which are meant to use them
        model = imdb_jax.load_model(train(tmp_path / name, small | features | splits, "custom"))
        return model.featurizer.to_arrays() | model.weights

    one, other = fitted("one", 5, 0.5), fitted("other", 6, 0.2)
    for name, array in one.items():
        np.testing.assert_array_equal(array, other[name])


def test_a_finished_run_is_kept_and_another_refused(tmp_path, small):
    source = write_reviews(tmp_path / "data.csv")
    small |= {"data.source": source}
    folder = train(tmp_path / "run", small).folder
    (folder / "notes.txt").write_text("mine")
    before = {path: path.stat().st_mtime_ns for path in folder.glob("[!.]*")}
    train(folder, small | {"train.checkpoint_seconds": 5})
    with pytest.raises(UserError, match=r"model\.dropout: 0\.0 -> 0\.5"):
        train(folder, small | {"model.dropout": 0.5})
    write_reviews(source, seed=9)
    with pytest.raises(UserError, match="train rows: changed"):
        train(folder, small)
    assert before == {path: path.stat().st_mtime_ns for path in folder.glob("[!.]*")}
    assert train(folder, small | {"train.epochs": 1}, overwrite=True).metrics["epochs"] == 1
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_failed_start_harms_nothing_and_blocks_nothing(tmp_path, small):
    doomed = small | {"optimizer.learning_rate": 1e30}
    with pytest.raises(UserError, match="first epoch"):
        train(tmp_path, doomed)
    run = train(tmp_path, small)
    with pytest.raises(UserError, match="first epoch"):
        train(tmp_path, doomed, overwrite=True)
    with pytest.raises(UserError, match="another --workdir"):
        train(tmp_path, small | {"train.continue_from": tmp_path}, overwrite=True)
    assert train(tmp_path, small) == run


def test_foreign_busy_and_unwritable_folders_are_refused(tmp_path, small):
    (tmp_path / "config.json").write_text("someone else's")
    with pytest.raises(UserError, match="not a run folder"):
        train(tmp_path, small, overwrite=True)
    with pytest.raises(UserError, match="Cannot write"):
        train(tmp_path / "config.json" / "run", small)
    with workdir.locked(tmp_path / "busy"), pytest.raises(UserError, match="Another process"):
        train(tmp_path / "busy", small)


def test_the_default_folder_follows_the_config(tmp_path, small, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [train(None, small | {"seed": seed}).folder for seed in (0, 0, 1)]
    assert folders[0] == folders[1] != folders[2]


@BACKENDS
def test_a_diverged_run_keeps_its_best_finite_epoch(tmp_path, small, backend):
    # Each step multiplies the kernels by -9, so they overflow in the second or third epoch.
    small |= {"backend": backend, "optimizer.weight_decay": 1000, "train.epochs": 9}
    run = train(tmp_path / "a", small)
    assert run.metrics["status"] == "diverged"
    assert run.metrics["best_epoch"] < run.metrics["epochs"] < 9
    assert all(np.isfinite(array).all() for array in weights(run).values())
    json.loads((run.folder / "metrics.json").read_text(), parse_constant=pytest.fail)
    with pytest.raises(UserError, match="first epoch"):
        train(tmp_path / "b", small | {"optimizer.learning_rate": 1e30})


def test_what_cannot_fit_is_refused_before_reading_data(tmp_path):
    changes = {"model.hidden": (65_536,) * 100, "data.source": tmp_path / "absent.csv"}
    with pytest.raises(UserError, match=r"need about [\d,.]+ GB"):
        train(tmp_path, changes)


def test_lopsided_labels_give_a_useful_model(tmp_path):
    texts, labels = reviews(2000, positive=0.05)
    run = train(tmp_path, {"backend": "numpy"}, "custom", texts=texts, labels=labels)
    assert run.metrics["validation"]["majority_accuracy"] == pytest.approx(0.95, abs=0.01)
    new = imdb_jax.evaluate(imdb_jax.load_model(run), *reviews(3000, seed=1, positive=0.05))
    assert new.f1 > 0.45  # TF-IDF logistic regression has 0.40 at its best threshold
    assert run.config.data.source != "imdb"


def test_the_numpy_backend_runs_without_jax(tmp_path, reviews_csv):
    program = (
        "import sys; sys.modules.update(dict.fromkeys('jax flax optax orbax numba scipy'.split()));"
        "from imdb_jax.main import main; sys.exit(main(sys.argv[1:]))"
    )

    def run(*words):
        line = [sys.executable, "-c", program, *map(str, words)]
        return subprocess.run(line, capture_output=True, text=True, env=environment())

    common = (
        "--config",
        "dropout",
        f"--config.data.source={reviews_csv}",
        "--config.train.epochs=2",
    )
    numpy = ("--config.backend=numpy", "--config.train.checkpoint_seconds=0")
    assert "Best epoch" in run(*common, *numpy, "--workdir", tmp_path / "a").stdout
    assert run("predict", "--model", tmp_path / "a", "great").returncode == 0
    assert "backend=numpy" in run(*common, "--workdir", tmp_path / "b").stderr
