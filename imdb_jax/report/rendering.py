"""Fills a template. Every value is escaped, and control characters are spelled out."""

import functools
from pathlib import Path
from typing import Any

from imdb_jax.report import wording
from imdb_jax.text import printable
from imdb_jax.version import VERSION

_SHADES = 5  # the strongest is .shade-5 in style.css


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(version=VERSION, **values)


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
    for function in (wording.decimal, wording.percent, wording.thousands, shaded):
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
