"""Tables for `_repr_html_`, in which users' text stays text."""

import html
from collections.abc import Iterable, Mapping, Sequence

from imdb_jax.display.text import printable

_MOST_EPOCHS = 20


def table(header: Sequence[object], rows: Iterable[Sequence[object]], caption: str = "") -> str:
    """Like `terminal.table`: the first column is flush left and the rest are flush right."""
    title = f'<caption style="text-align: left">{_escaped(caption)}</caption>' if caption else ""
    body = "".join(_row("td", row) for row in rows)
    # Without these classes, Jupyter would typeset whatever stands between two dollar signs.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore">{title}'
        f"<thead>{_row('th', header)}</thead><tbody>{body}</tbody></table>"
    )


def history(epochs: Sequence[Mapping[str, float]], best_epoch: int) -> str:
    """A row for each epoch. Of a long run, evenly spaced ones with the last and the best."""
    columns = list(epochs[0]) if epochs else []
    step = -(-len(epochs) // _MOST_EPOCHS)
    rows = [
        [f"{number}{' (best)' * (number == best_epoch)}"]
        + [f"{row[name]:.4g}" if name in row else "" for name in columns[1:]]
        for number, row in enumerate(epochs, start=1)
        if number % step == 0 or number in (1, best_epoch, len(epochs))
    ]
    return table(columns, rows)


def _row(tag: str, cells: Sequence[object]) -> str:
    tagged = (
        f'<{tag} style="text-align: {"right" if index else "left"}">{_escaped(cell)}</{tag}>'
        for index, cell in enumerate(cells)
    )
    return f"<tr>{''.join(tagged)}</tr>"


def _escaped(cell: object) -> str:
    return html.escape(printable(str(cell)))
