"""Any task's scores as text."""

from collections.abc import Mapping, Sequence

from imdb_jax.scoring.scores import CommonScores

Table = tuple[list[str], list[list[str]]]  # the header and the rows


def figure(value: float | None, interval: Sequence[float] | None = None, form: str = ".4f") -> str:
    """A score, followed by its interval if it has one.

    >>> figure(0.875, [0.85, 0.9], ".1%")
    '87.5% (85.0% to 90.0%)'
    """
    if value is None:
        return "undefined"
    ends = f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    return f"{value:{form}}{ends}"


def row_count(scores: CommonScores) -> dict[str, str]:
    title = "rows, all seen in training" if scores.get("is_training_data") else "rows"
    return {title: f"{scores['rows']:,}"}


def side_by_side(columns: Mapping[str, Mapping[str, str]]) -> Table:
    """Each column has its cells by the titles of their rows."""
    cells = columns.values()
    # Each name stays as near the top as it is in any column.
    places = sorted((place, name) for column in cells for place, name in enumerate(column))
    names = dict.fromkeys(name for _, name in places)
    rows = [[name, *(column.get(name, "") for column in cells)] for name in names]
    return ["", *(f"{name} (95% interval)" for name in columns)], rows
