"""Finding the text and the label among a table's columns."""

import re
import shlex
from collections.abc import Callable

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.table import Table
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError, suggestion
from imdb_jax.text import printable

_TEXT_NAME = re.compile(
    r"((review|tweet|comment|message|full) ?)?(text|body|content)s?"
    r"|(review|sentence|tweet|comment|message|phrase|document|feedback|utterance)s?"
)
_LABEL_NAME = re.compile(
    r"(\w+ )?(labels?|sentiment|class|polarity|rating)|target|liked|stars?|score"
)
_CLASS_NAME = re.compile(r"category|intent|topic|emotion|genre|tags?|spam")  # often the label
_OTHER_NAME = re.compile(r"(e ?)?mail|sms|title|subject|question|description|summary|name|date")
_ID_NAME = re.compile(
    r"(\w+ ){0,2}(id|idx|index|uuid|guid|key|url|file|filename)|unnamed: \d+|split|fold"
)
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")  # Thai to Han
_FEW = 12  # ten stars, and a stray value or two


def is_text_name(name: str) -> bool:
    return _is(_TEXT_NAME, name)


def is_usual_name(name: str) -> bool:
    return any(_is(k, name) for k in (_TEXT_NAME, _LABEL_NAME, _CLASS_NAME, _OTHER_NAME, _ID_NAME))


def find_texts(table: Table, config: DataConfig, label: int | None = None) -> list[int]:
    """The columns that make up the text. Notes any other that holds sentences."""
    header, wanted = table.header, config.text_column
    others = [c for c, name in enumerate(header) if c != label and not _is(_LABEL_NAME, name)]
    cells = {c: [row[c] for row in table.sample if row[c].strip()] for c in others}
    named = [column for column in others if is_text_name(header[column])]
    possible = [c for c in others if c in named or not _is_id(header[c], cells[c])]
    words = {column: _mean_words(cells[column]) for column in possible}
    variety = {column: len({*cells[column]}) / max(len(cells[column]), 1) for column in possible}
    if wanted:
        parts = [wanted] if called(table, wanted) else wanted.split(",")
        chosen = [find_named(table, part.strip(), "text") for part in parts]
    else:
        # From the strongest sign to the weakest: words, the name, sentences, variety, phrases.
        possible = _narrow(possible, lambda c: any(map(_has_letters, cells[c])))
        possible = _narrow(possible, lambda c: c in named)
        possible = _narrow(possible, lambda c: words[c] >= 2.5)
        possible = _narrow(possible, lambda c: variety[c] > 0.5 or len({*cells[c]}) > _FEW)
        possible = _narrow(possible, lambda c: variety[c] > 0.8)
        possible = _narrow(possible, lambda c: words[c] > 1)
        chosen = [0 if len(header) == 1 else _only(table, possible, "text")]
    for c in (c for c in words if c not in chosen and words[c] >= 2.5 and variety[c] > 0.7):
        both = printable(",".join(header[n] or str(n + 1) for n in sorted([*chosen, c])))
        flag = shlex.quote(f"--config.data.text_column={both}")
        table.notes.add(f"The text in {table.mention(c)} is not used. Join it: {flag}")
    return chosen


def find_texts_and_label(table: Table, config: DataConfig) -> tuple[list[int], int]:
    if len(table.header) < 2:
        raise UserError(
            f"{table.notes.name} has only one column, so no labels. It needs a text and a label "
            "in each row. If it has, say what parts them with --config.data.delimiter=CHARACTER."
        )
    label = find_named(table, config.label_column, "label") if config.label_column else None
    texts = find_texts(table, config, label)
    if label in texts:
        raise UserError("data.text_column and data.label_column name the same column.")
    return texts, _find_label(table, config, texts) if label is None else label


def _find_label(table: Table, config: DataConfig, texts: list[int]) -> int:
    header = table.header
    possible = [c for c, n in enumerate(header) if not _is(_ID_NAME, n) or "label" in n.lower()]
    possible = [column for column in possible if column not in texts]
    named = [column for column in possible if _is(_LABEL_NAME, header[column])]
    if named and not config.labels:
        possible = named
    if len(possible) <= 1:
        return _only(table, possible, "label")
    values, rows = _values(table, possible)
    possible = _narrow(list(values), lambda c: len(values[c]) > 1)
    if config.labels:
        wanted = labels.named_values(config.labels)
        possible = _narrow(possible, lambda c: len(values[c] & wanted) > 1)
        possible = _narrow(possible, lambda c: c in named)
    elif named:
        possible = _narrow(possible, lambda c: len(values[c]) == 2)
        possible = _narrow(possible, lambda c: _words(header[c]) == "label")
    # In a short file, ids and titles have few values too, but most of them do not repeat.
    possible = _narrow(possible, lambda c: 2 * len(values[c]) <= rows)
    likely = [c for c in possible if len(values[c]) == 2 or _is(_CLASS_NAME, header[c])]
    possible = [c for c in possible if not likely or c in likely or len(values[c]) <= _FEW]
    return _only(table, possible, "label")


def _values(table: Table, candidates: list[int]) -> tuple[dict[int, set[str]], int]:
    """Each column's values, if few enough, and the row count. Files come sorted by label."""
    seen: dict[int, set[str]] = {column: set() for column in candidates}
    rows, most = 0, labels.MOST_CLASSES
    for places, columns in table.batches(candidates):
        rows += len(places)
        for spellings, cells in zip(seen.values(), columns, strict=True):
            spellings.update(cells if len(spellings) <= 4 * most else ())
    values = {c: {*map(labels.canonical, found)} - labels.MISSING for c, found in seen.items()}
    return {column: found for column, found in values.items() if 0 < len(found) <= most}, rows


def find_named(table: Table, wanted: str, role: str) -> int:
    if found := called(table, wanted):
        return _only(table, found, role)
    if wanted.isdecimal() and 1 <= int(wanted) <= len(table.header):
        return int(wanted) - 1
    hint = printable(suggestion(wanted, table.header))
    raise UserError(
        f"{table.notes.name} has no column {quoted(wanted)}.{hint} It has "
        f"{listed(map(table.mention, range(len(table.header))), 20)}. "
        f"Give a name, or a number from 1, with --config.data.{role}_column=NAME."
    )


def called(table: Table, wanted: str) -> list[int]:
    alike = [c for c, name in enumerate(table.header) if name and _words(name) == _words(wanted)]
    return _narrow(alike, lambda column: table.header[column] == wanted)


def _narrow(columns: list[int], test: Callable[[int], bool]) -> list[int]:
    """Keeps the columns that pass, unless none does."""
    return [column for column in columns if test(column)] or columns


def _only(table: Table, possible: list[int], role: str) -> int:
    if len(possible) == 1:
        return possible[0]
    flag = f"--config.data.{role}_column={'NAME' if any(table.header) else 'NUMBER'}"
    problem = f"More than one column of {table.notes.name} could be the {role}"
    if not possible:
        problem = f"No column of {table.notes.name} looks like the {role}. Its columns are"
    shown = [
        table.mention(column) + "".join(f" ({quoted(r[column], 25)})" for r in table.sample[:1])
        for column in possible or range(len(table.header))
    ]
    raise UserError(f"{problem}: {listed(shown, 20)}. Choose with {flag}.")


def _is(kind: re.Pattern[str], name: str) -> bool:
    return len(name) < 100 and kind.fullmatch(_words(name)) is not None


def _words(name: str) -> str:
    """`reviewText`, `review_text` and `Review Text` all become `review text`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_./-]+", " ", name[:200]).strip().casefold()


def _has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def _is_id(name: str, cells: list[str]) -> bool:
    """Whether the column is named as an id is, or holds only numbers, dates or codes."""
    codes = sum(
        not _has_letters(cell) or bool(re.fullmatch(r"(?=.*\d)[!-~]{1,80}", cell.strip()))
        for cell in cells
    )
    return _is(_ID_NAME, name) or codes >= 0.9 * len(cells)


def _mean_words(cells: list[str]) -> float:
    """Words to a cell, or 0 where figures abound, as in written-out dates."""
    joined = " ".join(cell[:200] for cell in cells)
    if 4 * sum(map(str.isdigit, joined)) >= len(joined):
        return 0
    return (len(joined.split()) + len(_UNSPACED.findall(joined)) / 2) / len(cells)
