"""Small run and sweep folders, written as training and sweeps write them."""

import itertools

import numpy as np

from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.data.examples import Examples
from imdb_jax.report import diagnostics
from imdb_jax.storage import files, run_folder
from tests.inference.samples import EXAMPLES, HOSTILE, make_model


def write_run(folder, model=None, examples=EXAMPLES, history=None, **changes):
    model = model or make_model()
    outcomes = model.outcomes(model.featurizer.transform(examples.texts), examples.labels)
    scores = model.task.summarize(outcomes)
    history = history or make_history(6)
    layers = [
        {"name": name.removesuffix(".kernel"), "shape": k.shape, "parameters": k.size + k.shape[1]}
        for name, k in model.weights.items()
        if k.ndim == 2
    ]
    record = {
        **run_folder.FORMAT.stamp(),
        **{"status": "finished", "best_epoch": 3, "epochs": len(history), "rate_cuts": [4]},
        "refit": False,
        "rows": {"train": 40, "validation": len(examples), "test": len(examples)},
        **{"validation": scores, "test": scores, "label_names": model.label_names},
        **{"layers": layers, "features": model.featurizer.width},
        "data": {
            "fingerprints": dict.fromkeys(("train", "validation", "test"), examples.fingerprint),
            "notes": ["Read reviews.csv."],
        },
        **{"versions": {"numpy": np.__version__}, "device": "cpu", "seconds": 1.5},
    }
    files.write_json(folder / run_folder.CONFIG, fields.as_dict(model.config))
    files.write_json(folder / run_folder.METRICS, record | changes)
    found = diagnostics.collect(model, examples, outcomes, "test")
    files.write_json(folder / run_folder.DIAGNOSTICS, found)
    run_folder.write_history(folder, history, model.task)
    return folder


def make_history(epochs, **extra):
    return [
        {"epoch": epoch, "loss": 0.6 / epoch, "accuracy": 1 - 0.3 / epoch}
        | {"val_loss": 0.3 + 0.01 * (epoch - 3) ** 2, "val_accuracy": 0.88 - 0.1 / epoch}
        | {"penalty": 0.0, "learning_rate": 1e-3, "seconds": 0.1, **extra}
        for epoch in range(1, epochs + 1)
    ]


def write_sweep(folder, factors, seeds=3, diverged=(), **changes):
    """A summary in format 1. Later settings are better. `diverged` holds indices of settings."""

    def estimate(mean):
        low, high = (mean - 0.004, mean + 0.004) if seeds > 1 else (None, None)
        return {"mean": mean, "low": low, "high": high}

    grid = [dict(zip(factors, v, strict=True)) for v in itertools.product(*factors.values())]
    order = [index for index in reversed(range(len(grid))) if index not in diverged]
    history, settings = make_history(8), []
    for index, values in enumerate(grid):
        rank = None if index in diverged else order.index(index) + 1
        behind = 0.001 * ((rank or 1) - 1)
        means = {"val_loss": 0.3 + behind, "val_accuracy": 0.88, "gap": 0.1, "difference": behind}
        settings.append(
            {"label": " ".join(f"{name}={value}" for name, value in values.items())}
            | {"values": values, "rank": rank, "trials": seeds, "diverged": 0 if rank else seeds}
            | {name: estimate(mean) if rank else None for name, mean in means.items()}
            | {"tied_with_best": rank < 3 if rank and seeds > 1 else None, "best_epoch": 3.0}
            | {"curves": {name: [row[name] for row in history] for name in ("loss", "val_loss")}}
        )
    effects = [
        {
            "field": name,
            "levels": [
                {"value": value, "val_loss": estimate(0.32 - 0.005 * place)}
                for place, value in enumerate(values)
            ],
        }
        for name, values in factors.items()
    ]
    test = make_model().task.scores(make_model().logits(EXAMPLES.texts), EXAMPLES.labels)
    summary = {
        **{"kind": "sweep", "format_version": 1},
        **{"title": "A study", "question": "Does it help?", "verdict": "The last is best."},
        **{"fields": list(factors), "seeds": list(range(seeds))},
        **{"base_config": fields.as_dict(Config()), "settings": settings, "effects": effects},
        "winner": {"label": settings[order[0]]["label"], "test": test} if order else None,
    }
    files.write_json(folder / run_folder.SUMMARY, summary | changes)
    return folder


def write_hostile_run(folder):
    """Markup, escapes and math in every place that takes a user's text."""
    changes = {"features.tokenizer": "keras", "data.text_column": HOSTILE}
    examples = Examples([HOSTILE, HOSTILE, "好 " + "x" * 300], np.array([0, 1, 1], np.uint8))
    model = make_model(changes, ("$x^{$ \x1b", "<script>x</script>"), examples)
    history = make_history(3, **{f"val_{HOSTILE}": 0.5})
    layers = [{"name": "$x^{$ <b>", "shape": [], "parameters": 1}]
    return write_run(folder, model, examples, history, device=HOSTILE, layers=layers)


def write_hostile_sweep(folder):
    texts = dict.fromkeys(("title", "question", "verdict"), HOSTILE)
    return write_sweep(folder, {"options.$x^{$": [HOSTILE, "好"]}, **texts)
