"""Self-contained HTML pages for a run, a sweep or several runs, from their folders alone."""

import contextlib
import importlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from imdb_jax.config import fields
from imdb_jax.config.values import spell
from imdb_jax.errors import UserError
from imdb_jax.inference.classifier import run_of
from imdb_jax.paths import read_json
from imdb_jax.report import drawing, task_pages, training_figures
from imdb_jax.report.rendering import config_rows, is_page, render, save_page
from imdb_jax.report.sweep_page import write_sweep_page
from imdb_jax.storage import run_folder, streams

COMPARISON = Path("comparison.html")


def import_libraries() -> None:
    """Half the time of a first page, which a caller may spend earlier."""
    for name in ("matplotlib.figure", "matplotlib.backends.backend_svg", "jinja2"):
        importlib.import_module(name)


def write_page(
    folders: Sequence[Path], output: Path | None = None, figures: str | None = None
) -> Path:
    """Writes whichever page the folders call for. `figures` is svg, png or pdf, for files too."""
    is_stream = output is not None and streams.is_stream(output)
    if is_stream and figures:
        raise UserError(f"{output} is no file, so the figures have no place beside it.")
    if output and not is_stream and output.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The page is HTML, so {output} must end in .html.")
    if len(folders) > 1 and not output and COMPARISON.exists() and not is_page(COMPARISON):
        raise UserError(f"{COMPARISON} is not an imdb_jax page. Name the new one with --output.")
    with _blaming(folders):
        if len(folders) > 1:
            return write_comparison_page(folders, output or COMPARISON, figures)
        if (folders[0] / run_folder.SUMMARY).is_file():
            return write_sweep_page(folders[0], output, figures)
        return write_run_page(run_of(folders[0]), output, figures)


def write_run_page(folder: Path, output: Path | None = None, figures: str | None = None) -> Path:
    run, stored = run_folder.read_run(folder), folder / run_folder.DIAGNOSTICS
    diagnostics = read_json(stored) if stored.is_file() else {}
    splits, own = run.scores, task_pages.of(run.task.kind)
    with drawing.style():
        charts = {
            "training": training_figures.curves(run),
            "model": [training_figures.layers(run.metrics["features"], run.metrics["layers"])],
        }
        if diagnostics:
            for group, added in own.charts(diagnostics, splits[diagnostics["split"]]).items():
                charts[group] = [*charts.get(group, []), *added]
        page = render(
            own.run_template,
            title=_names([folder])[0],
            run=run.metrics,
            config=config_rows(run.config),
            diagnostics=diagnostics,
            splits=splits,
            charts=charts,
            task=run.task,
            **own.helpers,
        )
        drawn = [chart for group in charts.values() for chart in group]
        return save_page(page, output or folder / run_folder.REPORT, drawn, figures)


def write_comparison_page(
    folders: Sequence[Path], output: Path, figures: str | None = None
) -> Path:
    """A sweep's folder stands for its best run."""
    runs = [run_folder.read_run(run_of(folder)) for folder in folders]
    if len(kinds := sorted({run.task.kind for run in runs})) > 1:
        raise UserError(
            f"These runs have different tasks ({', '.join(kinds)}), so no score in common."
        )
    names, own = _names(folders), task_pages.of(kinds[0])
    configs = [fields.flatten(run.config) for run in runs]
    differences = {
        name: [spell(config.get(name, "")) for config in configs]
        for name in dict.fromkeys(name for config in configs for name in config)
        if len({spell(config.get(name)) for config in configs}) > 1
    }
    fingerprints = [run.metrics["data"]["fingerprints"] for run in runs]
    with drawing.style():
        charts = training_figures.compared_curves(runs, names)
        page = render(
            own.comparison_template,
            title=f"{len(runs)} runs compared",
            names=names,
            runs=[run.metrics for run in runs],
            splits=[run.scores for run in runs],
            task=runs[0].task,
            **own.helpers,
            looks=training_figures.run_looks(len(runs)),
            differences=differences,
            unlike_splits=[
                split
                for split in ("validation", "test")
                if len({prints[split] for prints in fingerprints} - {None}) > 1
            ],
            charts=charts,
        )
        return save_page(page, output, charts, figures)


def _names(folders: Sequence[Path]) -> list[str]:
    """The folders' own names, or if two are alike, their paths from where they part."""
    paths = [folder.resolve() for folder in folders]
    own = [f"{p.parent.name}/{p.name}" if p.name == run_folder.BEST else p.name for p in paths]
    if len(set(own)) == len(set(paths)):
        return own
    shared = len(os.path.commonprefix([path.parent.parts for path in paths]))  # noqa: RUF071
    return ["/".join(path.parts[shared:]) for path in paths]


@contextlib.contextmanager
def _blaming(folders: Sequence[Path]) -> Iterator[None]:
    from jinja2 import UndefinedError

    try:
        yield
    except (LookupError, TypeError, AttributeError, UndefinedError) as error:
        where = " or ".join(map(str, folders))
        raise UserError(
            f"A file in {where} has a missing or wrong field ({error}). Was it edited?"
        ) from error
