"""Finding the text and the label among a table's columns."""

import re
from collections.abc import Callable, Sequence

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.table import Table
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError, suggestion
from imdb_jax.text import printable

_TEXT_NAME = re.compile(
    r"((review|tweet|comment|message|full) ?)?(text|body|content)s?"
    r"|(review|sentence|tweet|comment|message|phrase|document|feedback)s?"
)
_LABEL_NAME = re.compile(
    r"(\w+ )?(labels?|sentiment|class|polarity|rating)|target|liked|stars?|score"
)
_ID_NAME = re.compile(r"(\w+ ){0,2}(id|idx|index|uuid|guid|key|url|file|filename)|unnamed: \d+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")  # Thai to Han
_MOST_LABELS = 12  # ten stars, and a stray value or two


def is_text_name(name: str) -> bool:
    return _TEXT_NAME.fullmatch(_words(name)) is not None


def is_label_name(name: str) -> bool:
    return _LABEL_NAME.fullmatch(_words(name)) is not None


def is_usual_name(name: str) -> bool:
    return any(usual.fullmatch(_words(name)) for usual in (_TEXT_NAME, _LABEL_NAME, _ID_NAME))


def find_text(table: Table, config: DataConfig, label: int | None = None) -> int:
    if config.text_column:
        return find_named(table, config.text_column, "text_column")
    if len(table.header) == 1:
        return 0
    others = [c for c, name in enumerate(table.header) if c != label and not is_label_name(name)]
    cells = {c: [row[c] for row in table.sample if row[c].strip()] for c in others}
    named = [column for column in others if is_text_name(table.header[column])]
    possible = [c for c in others if c in named or not _is_id(table, c, cells[c])]
    # From the strongest sign to the weakest: words, the name, sentences, variety, phrases.
    possible = _narrow(possible, lambda column: any(map(_has_letters, cells[column])))
    possible = _narrow(possible, lambda column: column in named)
    possible = _narrow(possible, lambda column: _mean_words(cells[column]) >= 2.5)
    possible = _narrow(possible, lambda c: len({*cells[c]}) > min(_MOST_LABELS, len(cells[c]) / 2))
    possible = _narrow(possible, lambda column: _mean_words(cells[column]) > 1)
    return _only(table, possible, "text")


def find_text_and_label(table: Table, config: DataConfig) -> tuple[int, int]:
    if len(table.header) < 2:
        raise UserError(
            f"{table.name} has only one column, so no labels. It needs a text and a label in "
            "each row, separated by a comma, a semicolon or a tab."
        )
    label = find_named(table, config.label_column, "label_column") if config.label_column else None
    text = find_text(table, config, label)
    if text == label:
        raise UserError("data.text_column and data.label_column name the same column.")
    return text, _find_label(table, config, text) if label is None else label


def _find_label(table: Table, config: DataConfig, text: int) -> int:
    possible = [
        column
        for column, name in enumerate(table.header)
        if column != text and (not _ID_NAME.fullmatch(_words(name)) or "label" in name.lower())
    ]
    named = [column for column in possible if is_label_name(table.header[column])]
    if named and not config.labels:
        possible = named
    if len(possible) <= 1:
        return _only(table, possible, "label")
    values = _few_values(table, possible)
    possible = _narrow(list(values), lambda column: len(values[column]) > 1)
    if config.labels:
        wanted = labels.named_values(config.labels)
        possible = _narrow(possible, lambda column: len(values[column] & wanted) > 1)
        possible = _narrow(possible, lambda column: column in named)
    elif named:
        possible = _narrow(possible, lambda column: len(values[column]) == 2)
    # In a short file, an unnamed id has few values too, but none that repeats.
    possible = _narrow(possible, lambda column: len(values[column]) < len(table.sample))
    return _only(table, possible, "label")


def _few_values(table: Table, candidates: Sequence[int]) -> dict[int, set[str]]:
    """The values of the columns that have few. Reads every row: files come sorted by label."""
    seen: dict[int, set[str]] = {column: set() for column in candidates}
    for _, cells in table.rows():
        for column, spellings in seen.items():
            if len(spellings) <= 10 * _MOST_LABELS:
                spellings.add(cells[column])
    values = {c: {*map(labels.canonical, found)} - labels.MISSING for c, found in seen.items()}
    return {column: found for column, found in values.items() if 0 < len(found) <= _MOST_LABELS}


def _narrow(columns: list[int], test: Callable[[int], bool]) -> list[int]:
    """Keeps the columns that pass, unless none does."""
    return [column for column in columns if test(column)] or columns


def _only(table: Table, possible: list[int], role: str) -> int:
    if len(possible) == 1:
        return possible[0]
    flag = f"--config.data.{role}_column={'NAME' if any(table.header) else 'NUMBER'}"
    problem = f"More than one column of {table.name} could be the {role}"
    if not possible:
        problem = f"No column of {table.name} looks like the {role}. Its columns are"
    shown = [
        table.mention(column) + "".join(f" ({quoted(r[column], 25)})" for r in table.sample[:1])
        for column in possible or range(len(table.header))
    ]
    raise UserError(f"{problem}: {listed(shown, 20)}. Choose with {flag}.")


def find_named(table: Table, wanted: str, field: str) -> int:
    for spelling in (str, _words):
        found = [c for c, name in enumerate(table.header) if spelling(name) == spelling(wanted)]
        if found:
            return _only(table, found, field.removesuffix("_column"))
    if wanted.isdecimal() and 1 <= int(wanted) <= len(table.header):
        return int(wanted) - 1
    raise UserError(
        f"{table.name} has no column {quoted(wanted)}.{printable(suggestion(wanted, table.header))}"
        f" It has {listed(map(table.mention, range(len(table.header))), 20)}. "
        f"Give a name, or a number from 1, with --config.data.{field}=NAME."
    )


def _words(name: str) -> str:
    """`reviewText`, `review_text` and `Review Text` all become `review text`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_./-]+", " ", name[:200]).strip().casefold()


def _has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def _is_id(table: Table, column: int, cells: list[str]) -> bool:
    """Whether the column is named as an id is, or holds only numbers, dates or codes."""
    codes = sum(
        not _has_letters(cell) or bool(re.fullmatch(r"(?=.*\d)[!-~]{1,80}", cell.strip()))
        for cell in cells
    )
    return _ID_NAME.fullmatch(_words(table.header[column])) is not None or codes >= 0.9 * len(cells)


def _mean_words(cells: list[str]) -> float:
    """Words to a cell, or 0 where figures abound, as in written-out dates."""
    joined = " ".join(cell[:200] for cell in cells)
    if 4 * sum(map(str.isdigit, joined)) >= len(joined):
        return 0
    return (len(joined.split()) + len(_UNSPACED.findall(joined)) / 2) / len(cells)
