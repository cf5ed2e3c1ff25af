"""Fills a template and saves the page. Every value is escaped, control characters too."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.config.values import spell
from imdb_jax.display.text import printable
from imdb_jax.report import drawing, wording
from imdb_jax.storage import files, run_folder, streams
from imdb_jax.version import VERSION

FIGURES = "figures"
_SHADES = 5  # the strongest is .shade-5 in style.css


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(version=VERSION, **values)


def save_page(
    page: str, path: Path, charts: Sequence[drawing.Chart], extension: str | None
) -> Path:
    if extension:
        folder = FIGURES if path.name == run_folder.REPORT else f"{path.stem}_{FIGURES}"
        for chart in charts:
            chart.save(path.with_name(folder), extension)
    is_users_choice = path.name != run_folder.REPORT
    if is_users_choice and streams.is_stream(path):
        with streams.appending(path) as stream:
            stream.write(page)
    else:
        files.write_text(path, page, overwrite=is_users_choice)
    return path


def is_page(path: Path) -> bool:
    """For a page outside any run's folder, where no manifest is kept."""
    return path.is_file() and b"<footer>Written by imdb_jax " in path.read_bytes()


def config_rows(config: Config) -> list[dict[str, Any]]:
    defaults = fields.flatten(Config())
    return [
        {
            "name": name,
            "value": spell(value),
            "changed": value != defaults.get(name),
            "meaning": fields.FIELDS[name].metadata["meaning"] if name in fields.FIELDS else "",
        }
        for name, value in fields.flatten(config).items()
    ]


@functools.cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_inert,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = wording.decimal, wording.percent, wording.measured, wording.thousands
    for function in (*numbers, wording.sentence, shaded):
        environment.filters[function.__name__] = function
    return environment


def _inert(value: Any) -> Any:
    is_plain_text = isinstance(value, str) and not hasattr(value, "__html__")
    return printable(value) if is_plain_text else value


def shaded(mistake: dict[str, Any]) -> list[tuple[str, float, int]]:
    """Each piece of a text with its effect and a shade, from 0 to the text's strongest."""
    strongest = max(map(abs, mistake["effects"]), default=0) or 1
    blanks = str.maketrans("\t\r\n\x85", "    ")
    return [
        (piece.translate(blanks), effect, round(_SHADES * abs(effect) / strongest))
        for piece, effect in zip(mistake["pieces"], mistake["effects"], strict=True)
    ]
