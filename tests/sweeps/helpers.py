import csv

import imdb_jax

VARY = {"model.dropout": [0, 0.5], "model.hidden": [(4,), (8, 8)]}


def sweep(folder, overrides, vary=VARY, config="baseline", **options):
    overrides = {name: value for name, value in overrides.items() if name not in vary}
    options = {"seeds": 2, "quiet": True} | options
    return imdb_jax.sweep(config, vary, folder, overrides=overrides, **options)


def results(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


def losses(folder):
    return [float(row["val_loss"]) for row in results(folder)]


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "trials").iterdir()}
