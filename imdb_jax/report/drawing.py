"""The look that all figures share, and turning one into SVG or a file.

Margins are fixed and pyplot is left alone, because a page is drawn at the end of every run and
either would take longer than the drawing itself.
"""

import base64
import contextlib
import io
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from imdb_jax.report.wording import shorten
from imdb_jax.storage import files

INK, MUTED, FAINT, ACCENT = "#1d2733", "#66717f", "#e4e8ed", "#0b7a6b"
LABEL_COLORS = ("#cf5f17", "#2670b8")  # negative, positive; apart for colour-blind readers too
LABEL_CHARACTERS = 16
SIZE = (4.6, 3.1)  # inches

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a user's `$x$` is text
    "axes.formatter.useoffset": False,
    "svg.fonttype": "none",  # the viewer's fonts cover every script
    "svg.hashsalt": "imdb_jax",
    "pdf.fonttype": 42,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # spares the search for a free place
    "axes.labelcolor": MUTED,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": FAINT,
    "lines.linewidth": 1.8,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.1,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0.1,
}


@contextlib.contextmanager
def style() -> Iterator[None]:
    """Figures must be made and saved inside this."""
    import matplotlib

    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a notebook's dark theme would hide the text
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        yield


@dataclass(frozen=True)
class Chart:
    name: str  # of its file
    title: str
    caption: str
    figure: Any

    @cached_property
    def svg(self) -> bytes:
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
        return buffer.getvalue()

    @property
    def uri(self) -> str:
        """As an image, an SVG can share neither ids nor styles with the page."""
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()

    @property
    def pixels(self) -> int:
        return round(self.figure.get_figwidth() * 96)

    def save(self, folder: Path, extension: str) -> None:
        with files.writing(folder / f"{self.name}.{extension}") as scratch:
            if extension == "svg":
                scratch.write_bytes(self.svg)
            else:
                mark = {"Software" if extension == "png" else "Creator": "imdb_jax"}
                self.figure.savefig(scratch, format=extension, dpi=200, metadata=mark)


def new_figure(size: tuple[float, float] = SIZE) -> Any:
    from matplotlib.figure import Figure

    return Figure(size)


def add_axes(figure: Any, left: float, bottom: float, width: float, height: float) -> Any:
    """Places axes by inches."""
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return axes


def plot(x_label: str, y_label: str) -> Any:
    """The axes of a figure of the usual size, with room above for a legend."""
    axes = add_axes(new_figure(), 0.66, 0.48, SIZE[0] - 0.8, SIZE[1] - 0.82)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_label_coords(0.5, -0.135)
    axes.yaxis.set_label_coords(-0.135, 0.5)
    axes.grid(axis="y")
    return axes


def sketch(size: tuple[float, float] = SIZE) -> Any:
    """Invisible axes that fill a figure and run from 0 to 1 both ways."""
    axes = add_axes(new_figure(size), 0, 0, *size)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()
    return axes


def legend(axes: Any, handles: dict[str, Any]) -> None:
    """One row above the axes."""
    place = {"loc": "lower left", "bbox_to_anchor": (-0.02, 1.01), "ncols": len(handles)}
    axes.legend(list(handles.values()), list(handles), **place)


def short_labels(label_names: list[str]) -> list[str]:
    return [shorten(name, LABEL_CHARACTERS) for name in label_names]


def drawable(values: list[Any]) -> list[float]:
    """A diverged epoch becomes a gap in the line."""
    return [v if v is not None and abs(v) < 1e30 else math.nan for v in values]
