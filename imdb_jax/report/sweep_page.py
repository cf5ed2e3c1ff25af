"""A sweep's page, from its summary alone."""

from pathlib import Path

from imdb_jax.config import fields
from imdb_jax.report import drawing, sweep_figures, sweep_summary, sweep_wording
from imdb_jax.report.rendering import config_rows, render, save_page
from imdb_jax.storage import run_folder


def write_sweep_page(folder: Path, output: Path | None = None, figures: str | None = None) -> Path:
    summary = sweep_summary.read_summary(folder)
    base = config_rows(fields.from_dict(summary["base_config"]))
    with drawing.style():
        charts = sweep_figures.draw(summary)
        page = render(
            "sweep.html",
            title=summary["title"] or folder.resolve().name,
            sweep=summary,
            ranking=sweep_summary.by_rank(summary["settings"]),
            words=sweep_wording,
            is_reference=sweep_summary.is_reference,
            config=[field for field in base if field["name"] not in summary["differing"]],
            charts=charts,
            links_to_winner=not output and (folder / run_folder.BEST / run_folder.REPORT).is_file(),
        )
        if output:
            return save_page(page, output, charts, figures)
        return save_page(page, folder / run_folder.REPORT, charts, figures or "svg")
