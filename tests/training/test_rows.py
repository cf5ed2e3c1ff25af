"""Ids, extras and weights stay with their rows, from a file or a list to the step."""

import csv

import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import imdb_jax
from imdb_jax import Step, UserError, train_step
from imdb_jax.runs import continuation
from imdb_jax.storage import tensor_file
from tests.reviews import SMALL, reviews

ROWS = 120
TEXTS, LABELS = ([column[n * 61 % ROWS] for n in range(ROWS)] for column in reviews(ROWS))
WEIGHTS = 1.0 + np.arange(ROWS) % 4
AUTHORS = np.arange(ROWS) % 30
QUICK = {name: value for name, value in SMALL.items() if not name.startswith("data.")}
QUICK |= {"train.epochs": 2, "train.batch_size": 32}


def recording(config, rows):
    """Keeps, for each row of the source, what the steps were told of it."""

    def step(state, batch, key):
        state, metrics = train_step(state, batch, key)
        count = (batch.ids < rows).sum()
        told = jnp.stack([batch.labels, batch.weights * count, batch.extras["number"]], axis=1)
        wrong = jnp.where(batch.ids < rows, batch.ids != batch.extras["number"], False).sum()
        return state.replace(extra=state.extra.at[batch.ids].set(told)), metrics | {"wrong": wrong}

    return Step(step, init=lambda params: jnp.full((rows, 3), -1.0))


def write(path, rows, extra=()):
    with path.open("w", newline="", encoding="utf-8") as file:
        header = ["text", "label", "w", "author", "number"]
        cells = [[TEXTS[n], LABELS[n], WEIGHTS[n], AUTHORS[n], n] for n in rows]
        csv.writer(file).writerows([header, *cells, *extra])
    return str(path)


def recorded(run):
    (told,) = tensor_file.load(run.folder / "state.safetensors", continuation.FORMAT)[0]["step"][
        None
    ]
    return told


COLUMNS = {"data.weight_column": "w", "data.extra_columns": "number", "train.step": recording}


@pytest.mark.parametrize(
    ("changes", "trained"),
    [
        ({"data.fold": 3, "data.group_column": "author"}, 96),
        ({"data.fold": 1, "data.train_size": 50}, 50),
        ({"data.group_column": "author", "train.refit": True}, ROWS),
    ],
)
def test_a_step_knows_each_row_in_any_split(changes, trained, tmp_path):
    unlabelled = ["a text", "", "", "", ""]  # it has an id too, and needs no weight
    source = {"data.source": write(tmp_path / "rows.csv", range(ROWS), [unlabelled])}
    overrides = QUICK | COLUMNS | source | changes
    told = recorded(imdb_jax.train("baseline", tmp_path / "run", overrides=overrides, quiet=True))
    assert len(told) == ROWS + 1
    ids = np.flatnonzero(told[:, 2] >= 0)
    assert len(ids) == trained and ROWS not in ids
    names = sorted(set(map(str, LABELS)))
    labels = [names.index(str(LABELS[n])) for n in ids]
    np.testing.assert_allclose(told[ids].T, [labels, WEIGHTS[ids] / WEIGHTS[ids].mean(), ids], 1e-5)
    if "data.group_column" in changes:
        assert np.isin(np.bincount(AUTHORS[ids]), [0, 4]).all()


def test_a_validation_files_rows_are_numbered_after_the_sources(tmp_path):
    files = {
        "data.source": write(tmp_path / "train.csv", range(90)),
        "data.validation": write(tmp_path / "held.csv", range(90, ROWS)),
    }
    overrides = QUICK | COLUMNS | files | {"train.refit": True}
    run = imdb_jax.train("baseline", tmp_path / "run", overrides=overrides, quiet=True)
    assert recorded(run)[:, 2].tolist() == list(range(ROWS))

    (tmp_path / "held.csv").write_text(f"text,label\nfine,{LABELS[0]}\npoor,{LABELS[1]}\n")
    with pytest.raises(UserError, match="lack the extra number"):
        imdb_jax.fit("baseline", overrides=overrides)


def test_python_gives_the_same_columns_to_a_sweep_and_to_the_estimator(tmp_path):
    step, extras = QUICK | {"train.step": recording}, {"number": range(ROWS)}
    rows = {"texts": TEXTS, "labels": LABELS, "weights": WEIGHTS, "groups": AUTHORS}
    result = imdb_jax.sweep(
        "baseline", {}, tmp_path, overrides=step, extras=extras, quiet=True, **rows
    )
    assert len(result.histories) == 10 and not any(row["wrong"] for row in result.histories)
    assert result.summary["measure"] == "objective"

    fitted = imdb_jax.fit("baseline", overrides=step, extras=extras, **rows)
    estimator = imdb_jax.TextClassifier("baseline", step)
    estimator.fit(TEXTS, LABELS, sample_weight=WEIGHTS, groups=AUTHORS, extras=extras)
    assert estimator.history_[-1]["val_objective"] == fitted.history[-1]["val_objective"]


@pytest.mark.parametrize("backend", ["jax", "numpy"])
def test_weights_give_the_model_that_scikit_learn_finds(backend):
    linear = {"model.hidden": (), "penalty.l2": 0.05, "features.vocab_size": 30, "backend": backend}
    linear |= {"optimizer.name": "sgd", "optimizer.learning_rate": 0.5, "train.epochs": 150}
    linear |= {"optimizer.momentum": 0.8, "features.tokenizer": "unicode"}
    weights = np.where(np.array(LABELS) == LABELS[0], 5, 1) * WEIGHTS
    rows = {"texts": TEXTS, "labels": LABELS, "weights": weights}
    data = imdb_jax.load_arrays("baseline", overrides=linear, **rows)
    last = imdb_jax.fit("baseline", overrides=linear, **rows).history[-1]

    peer = LogisticRegression(C=1 / (0.1 * len(data.train.labels)), tol=1e-8)
    peer.fit(data.train.features, data.train.labels, sample_weight=data.train.weights)
    held, said = data.validation, peer.predict_proba(data.validation.features)
    losses = -np.log(said[np.arange(len(said)), held.labels])
    assert last["val_loss"] == pytest.approx(losses.mean(), abs=1e-3)
    assert last["val_objective"] == pytest.approx(
        np.average(losses, weights=weights[held.ids]), abs=1e-3
    )


def test_a_weight_of_zero_removes_a_row_and_the_scale_of_weights_is_nothing():
    overrides = {"backend": "numpy", "train.epochs": 3}
    kept = imdb_jax.fit("custom", overrides=overrides, texts=TEXTS[:90], labels=LABELS[:90])
    weights = np.where(np.arange(ROWS) < 90, 1000.0, 0)
    weighted = imdb_jax.fit(
        "custom", overrides=overrides, texts=TEXTS, labels=LABELS, weights=weights
    )
    np.testing.assert_allclose(weighted.model.logits(TEXTS), kept.model.logits(TEXTS), atol=1e-4)


def test_changed_weights_make_another_run(tmp_path):
    settings = {"overrides": QUICK | {"backend": "numpy"}, "texts": TEXTS, "labels": LABELS}
    imdb_jax.train("baseline", tmp_path, weights=WEIGHTS, quiet=True, **settings)
    with pytest.raises(UserError, match="rows"):
        imdb_jax.train("baseline", tmp_path, weights=WEIGHTS[::-1], quiet=True, **settings)


def extras_of(tmp_path, cells, field="data.extra_columns", name="rows.csv", **more):
    with (file := tmp_path / name).open("w", newline="", encoding="utf-8") as stream:
        rows = [[TEXTS[n], LABELS[n], cells[n % len(cells)]] for n in range(60)]
        csv.writer(stream).writerows([["text", "label", "teacher_label"], *rows])
    overrides = {"data.source": file, field: "teacher_label", **more}
    train = imdb_jax.load_arrays("baseline", overrides=overrides).train
    return {
        n % len(cells): own.tolist()
        for n, own in zip(train.ids, train.extras["teacher_label"], strict=True)
    }


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.5", "-2"], [0.5, -2]),
        (["0,5", "1,250"], [0.5, 1.25]),
        (["TRUE", "FALSE"], [1, 0]),
        (["[1, 0.5]", "[0, 2]"], [[1, 0.5], [0, 2]]),
        (["web", "mail", " web"], [1, 0, 1]),
    ],
)
def test_extras_are_numbers_lists_or_numbered_names(cells, expected, tmp_path):
    assert extras_of(tmp_path, cells) == dict(enumerate(expected))


@pytest.mark.parametrize(
    ("field", "cells", "message"),
    [
        ("extra_columns", ["1", "2", "l"], "line 4: .l. is no number"),
        ("extra_columns", ["1", "2", ""], "line 4: .. stands for no value"),
        ("extra_columns", ["1", "inf"], "line 3: .inf. is no finite number"),
        ("extra_columns", ["[1]", "[1, 2]"], "line 3.*another length"),
        ("weight_column", ["1", "1,250"], "line 3.*decimals or thousands"),
        ("weight_column", ["1", "-1"], "line 3.*below 0"),
        ("weight_column", ["0"], "every row a weight of 0"),
    ],
)
def test_a_bad_cell_is_named_with_its_line(field, cells, message, tmp_path):
    with pytest.raises(UserError, match=message):
        extras_of(tmp_path, cells, f"data.{field}")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"weights": [1, 2]}, "weights needs an item for each of the 120 texts"),
        ({"groups": "author"}, "groups must be a list"),
        ({"extras": [1] * ROWS}, "extras must be a dictionary"),
        ({"weights": [1.0] * 119 + [np.nan]}, "item 119.*no finite number"),
        ({"weights": WEIGHTS, "texts": None, "labels": None}, "go with texts and labels"),
    ],
)
def test_bad_columns_from_python_are_named(given, message):
    with pytest.raises(UserError, match=message):
        imdb_jax.fit("baseline", **{"texts": TEXTS, "labels": LABELS} | given)
