"""Finding the text and the label among a table's columns."""

import re
from collections.abc import Callable

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.table import Table
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError, suggestion
from imdb_jax.text import printable

_NAMES = {
    "text": r"((review|tweet|comment|message|full) ?)?(text|body|content)s?"
    r"|(review|sentence|tweet|comment|message|phrase|document|feedback|utterance)s?",
    "label": r"(\w+ )?(labels?( id)?|sentiment|class|polarity|rating)|target|liked|stars?|score",
    "often label": r"category|intent|topic|emotion|genre|tags?|spam",
    "id": r"(\w+ ){0,2}(id|idx|index|uuid|guid|key|url|file|filename)|unnamed: \d+|split|fold",
    "other": r"(e ?)?mail|sms|title|subject|question|description|summary|name|date",
}
_CODE = re.compile(r"[\W\d]*|(?=.*\d)[!-~]{1,80}")  # numbers, dates and ids
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")  # Thai to Han
_FEW = 12  # ten stars, and a stray value or two


def role(name: str, config: DataConfig | None = None) -> str:
    """What a column of this name holds, as `config` says or as usual. Empty for other names."""
    words, given = _words(name), (config.text_column, config.label_column) if config else ("", "")
    if words and not words.isdecimal() and words in map(_words, [*given, *given[0].split(",")]):
        return "label" if words == _words(given[1]) else "text"
    return next((found for found, usual in _NAMES.items() if re.fullmatch(usual, words)), "")


def find_texts(table: Table, config: DataConfig) -> list[int]:
    """The columns that make up the text."""
    roles, wanted = list(map(role, table.header)), config.text_column
    label = find_named(table, config.label_column, "label") if config.label_column else None
    others = [c for c in range(len(roles)) if c != label and roles[c] not in ("label", "id")]
    cells = {c: [row[c].strip() for row in table.sample if row[c].strip()] for c in others}
    codes = {c: sum(map(bool, map(_CODE.fullmatch, cells[c]))) for c in others}
    possible = [c for c in others if roles[c] == "text" or codes[c] < 0.9 * len(cells[c])]
    words = {c: _mean_words(cells[c]) for c in possible}
    variety = {c: len({*cells[c]}) / max(len(cells[c]), 1) for c in possible}
    # From the strongest sign to the weakest: words, the name, sentences, variety, phrases.
    possible = _narrow(possible, lambda c: any(map(str.isalpha, "".join(cells[c]))))
    possible = _narrow(possible, lambda c: roles[c] == "text")
    possible = _narrow(possible, lambda c: words[c] >= 2.5)
    possible = _narrow(possible, lambda c: variety[c] > 0.5 or len({*cells[c]}) > _FEW)
    possible = _narrow(_narrow(possible, lambda c: variety[c] > 0.8), lambda c: words[c] > 1)
    parts = [wanted] if called(table, wanted) else wanted.split(",") if wanted else []
    chosen = [find_named(table, part.strip(), "text") for part in parts]
    return chosen or [_only(table, possible, "text") if roles[1:] else 0]


def note_unused(table: Table, texts: list[int], others: list[int]) -> None:
    """Names each column that holds sentences and is neither text, label nor group."""
    for c, cells in enumerate({*column} for column in zip(*table.sample, strict=True)):
        if c not in texts + others and len(cells) > _FEW and _mean_words([*cells]) >= 2.5:
            both = quoted(",".join(table.header[n] or str(n + 1) for n in sorted([*texts, c])), 200)
            flag = f"--config.data.text_column={both}"
            table.notes.add(f"The text in {table.mention(c)} is not used. To join it, say {flag}.")


def find_label(table: Table, config: DataConfig, texts: list[int]) -> int:
    if config.label_column:
        if (label := find_named(table, config.label_column, "label")) in texts:
            raise UserError("data.text_column and data.label_column name the same column.")
        return label
    roles = list(map(role, table.header))
    possible = [c for c in range(len(roles)) if c not in texts and roles[c] != "id"]
    named = [c for c in possible if roles[c] == "label"]
    if len(possible := named if named and not config.labels else possible) <= 1:
        return _only(table, possible, "label")
    values, rows = _values(table, possible)
    possible = _narrow(list(values), lambda c: len(values[c]) > 1)
    wanted = labels.named_values(config.labels) if config.labels else set()
    possible = _narrow(possible, lambda c: len(values[c] & wanted) > 1)
    possible = _narrow(possible, lambda c: c in named)
    possible = _narrow(possible, lambda c: c in named and not wanted and len(values[c]) == 2)
    possible = _narrow(possible, lambda c: _words(table.header[c]) == "label")
    # In a short file, ids and titles have few values too, but most of them do not repeat.
    possible = _narrow(possible, lambda c: 2 * len(values[c]) <= rows)
    likely = [c for c in possible if len(values[c]) == 2 or roles[c] == "often label"]
    rivals = [c for c in possible if c in likely or len(values[c]) <= _FEW]
    return _only(table, rivals if likely else possible, "label")


def _values(table: Table, candidates: list[int]) -> tuple[dict[int, set[str]], int]:
    """Each column's values, if few enough, and the row count. Files come sorted by label."""
    seen, rows, most = {column: set[str]() for column in candidates}, 0, labels.MOST_CLASSES
    for places, columns in table.batches(candidates):
        rows += len(places)
        for spellings, cells in zip(seen.values(), columns, strict=True):
            spellings.update(cells if len(spellings) <= 4 * most else ())
    values = {c: {*map(labels.canonical, found)} - labels.MISSING for c, found in seen.items()}
    return {column: found for column, found in values.items() if 0 < len(found) <= most}, rows


def find_named(table: Table, wanted: str, use: str) -> int:
    is_number = wanted.isdecimal() and 1 <= int(wanted) <= len(table.header)
    found = called(table, wanted) or ([int(wanted) - 1] if is_number else [])
    problem = f"There is no column {quoted(wanted)}.{printable(suggestion(wanted, table.header))} "
    return _only(table, found, use, "" if found else problem)


def called(table: Table, wanted: str) -> list[int]:
    alike = [c for c, name in enumerate(table.header) if name and _words(name) == _words(wanted)]
    return _narrow(alike, lambda column: table.header[column] == wanted)


def _narrow(columns: list[int], test: Callable[[int], bool]) -> list[int]:
    """Keeps the columns that pass, unless none does."""
    return [column for column in columns if test(column)] or columns


def _only(table: Table, possible: list[int], use: str, problem: str = "") -> int:
    if len(possible) == 1:
        return possible[0]
    shown = possible or range(len(table.header))
    found = listed((f"{table.mention(c)} ({quoted(table.sample[0][c], 25)})" for c in shown), 20)
    problem = problem or f"{'More than one' if possible else 'No'} column looks like the {use}. "
    flag = f"--config.data.{use}_column={'NAME' if any(table.header) else 'NUMBER'}"
    raise UserError(f"{problem}{table.notes.name} has {found}. Choose with {flag}.")


def _words(name: str) -> str:
    """`reviewText`, `review_text` and `Review Text` all become `review text`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_./-]+", " ", name[:200]).strip().casefold()


def _mean_words(cells: list[str]) -> float:
    """Words to a cell, or 0 where figures abound, as in written-out dates."""
    joined = " ".join(cell[:200] for cell in cells)
    if 4 * sum(map(str.isdigit, joined)) >= len(joined):
        return 0
    return (len(joined.split()) + len(_UNSPACED.findall(joined)) / 2) / len(cells)
