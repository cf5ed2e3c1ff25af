"""Finding the text and the label among a table's columns."""

import re
from collections.abc import Callable, Collection

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import labels
from imdb_jax.data.readers.table import Table
from imdb_jax.display.phrases import listed, quoted
from imdb_jax.errors import suggestion

_NAMES = {
    "text": r"((review|tweet|comment|message|full|data) ?)?(text|body|content)s?"
    r"|(review|sentence|tweet|comment|message|phrase|document|feedback|utterance)s?",
    "label": r"(\w+ )?(labels?( id)?|sentiment|class|polarity|rating)|target|liked|stars?|score",
    "often label": r"category|intent|topic|emotion|genre|tags?|spam",
    "id": r"(\w+ ){0,2}(id|idx|index|uuid|guid|key|url|file|filename)|unnamed: \d+|split|fold",
    "other": r"(e ?)?mail|sms|title|subject|question|description|summary|name|date",
}
_CODE = re.compile(r"[\W\d]*|(?=.*\d)[!-~]{1,80}")  # numbers, dates and ids
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")  # Thai to Han
SENTENCE = 2.5  # words to a cell
FEW = 12  # ten stars, and a stray value or two


def role(name: str, config: DataConfig | None = None) -> str:
    """What a column of this name holds, as `config` says or as usual. Empty for other names."""
    words = _words(name)
    if config and words and not words.isdecimal():
        if words == _words(config.label_column):
            return "label"
        if words in map(_words, [config.text_column, *config.text_column.split(",")]):
            return "text"
    return next((found for found, usual in _NAMES.items() if re.fullmatch(usual, words)), "")


def find_texts(table: Table, config: DataConfig, taken: Collection[int] = ()) -> list[int]:
    """The columns that make up the text."""
    if wanted := config.text_column:
        parts = [wanted] if called(table, wanted) else wanted.split(",")
        return [find_named(table, part.strip(), "text") for part in parts]
    if len(table.header) == 1:
        return [0]
    roles = list(map(role, table.header))
    label = find_label(table, config, []) if config.label_column else None
    others = [
        c for c in range(len(roles)) if c not in (label, *taken) and roles[c] not in ("label", "id")
    ]
    cells = {c: [row[c].strip() for row in table.sample if row[c].strip()] for c in others}
    codes = {c: sum(bool(_CODE.fullmatch(cell)) for cell in cells[c]) for c in others}
    possible = _narrow(
        [c for c in others if roles[c] == "text" or codes[c] < 0.9 * len(cells[c])],
        # From the strongest sign to the weakest: words, the name, sentences, variety, phrases.
        lambda c: len(table.sample) < 3 or any(map(str.isalpha, "".join(cells[c]))),
        lambda c: roles[c] == "text",
        lambda c: mean_words(cells[c]) >= SENTENCE,
        lambda c: len(set(cells[c])) > min(FEW, 0.5 * len(cells[c])),
        lambda c: len(set(cells[c])) > 0.8 * len(cells[c]),
        lambda c: mean_words(cells[c]) > 1,
    )
    return [_only(table, possible, "text")]


def find_label(table: Table, config: DataConfig, taken: list[int]) -> int:
    if config.label_column:
        return find_named(table, config.label_column, "label")
    roles = list(map(role, table.header))
    others = [c for c in range(len(roles)) if c not in taken and roles[c] != "id"]
    labelled = [c for c in others if roles[c] == "label"]
    wanted = labels.named_values(config.labels) if config.labels else set()
    candidates = labelled if labelled and not wanted else others
    if len(candidates) <= 1:
        return _only(table, candidates, "label")
    values, rows = _values(table, candidates), table.sample
    # In a short file, ids and titles have few values too, but most of them do not repeat.
    repeating = [c for c in candidates if len({row[c] for row in rows}) < 0.7 * len(rows)]
    possible = _narrow(
        [c for c in candidates if 0 < len(values[c]) <= labels.MOST_CLASSES],
        lambda c: len(values[c]) > 1,
        lambda c: len(values[c] & wanted) > 1,
        lambda c: c in labelled,
        lambda c: c in labelled and not wanted and len(values[c]) == 2,
        lambda c: _words(table.header[c]) == "label",
        lambda c: c in repeating,
    )
    if not (labelled or wanted or set(possible) & set(repeating)):
        possible = candidates  # nothing tells them apart
    elif likely := [c for c in possible if len(values[c]) == 2 or roles[c] == "often label"]:
        possible = [c for c in possible if c in likely or len(values[c]) <= FEW]
    return _only(table, possible, "label")


def _values(table: Table, candidates: list[int]) -> dict[int, set[str]]:
    """Each column's values, up to a limit. Reads every row, since files come sorted by label."""
    seen: dict[int, set[str]] = {column: set() for column in candidates}
    for _, cells in table.read(candidates):
        for column, spellings in seen.items():
            if len(spellings) <= 4 * labels.MOST_CLASSES:
                spellings.add(cells[column])
    return {c: set(map(labels.canonical, seen[c])) - labels.MISSING for c in seen}


def note_unused_text(table: Table, texts: list[int], others: list[int]) -> None:
    """Tells of each column of sentences that is neither among the `texts` nor the `others`."""
    for column, cells in enumerate(map(set, zip(*table.sample, strict=True))):
        has_sentences = len(cells) > FEW and mean_words(cells) >= SENTENCE
        if has_sentences and column not in [*texts, *others]:
            names = ",".join(table.header[c] or str(c + 1) for c in sorted([*texts, column]))
            remedy = f"To join it, say --config.data.text_column={quoted(names, 200)}."
            table.notes.add(f"The text in {table.mention(column)} is not used. {remedy}")


def find_named(table: Table, wanted: str, use: str) -> int:
    found = named(table, wanted)
    problem = f"There is no column {quoted(wanted)}.{suggestion(wanted, table.header)}"
    return _only(table, found, use, "" if found else problem)


def named(table: Table, wanted: str) -> list[int]:
    """By name, or else by number from 1."""
    return called(table, wanted) or [c for c in range(len(table.header)) if str(c + 1) == wanted]


def called(table: Table, wanted: str) -> list[int]:
    alike = [c for c, name in enumerate(table.header) if name and _words(name) == _words(wanted)]
    return _narrow(alike, lambda column: table.header[column] == wanted)


def _narrow(columns: list[int], *tests: Callable[[int], bool]) -> list[int]:
    """For each test in turn, keeps the columns that pass, unless none does."""
    for test in tests:
        columns = list(filter(test, columns)) or columns
    return columns


def _only(table: Table, possible: list[int], use: str, problem: str = "") -> int:
    if len(possible) == 1:
        return possible[0]
    shown = possible or range(len(table.header))
    found = listed((f"{table.mention(c)} ({quoted(table.sample[0][c], 25)})" for c in shown), 20)
    problem = problem or f"{'More than one' if possible else 'No'} column looks like the {use}."
    field = "extra_columns" if use == "extra" else f"{use}_column"
    flag = f"--config.data.{field}={'NAME' if any(table.header) else 'NUMBER'}"
    raise table.notes.error(f"has {found}. {problem} Choose with {flag}.")


def _words(name: str) -> str:
    """`reviewText`, `review_text` and `Review Text` all become `review text`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_./-]+", " ", name[:200]).strip().casefold()


def mean_words(cells: Collection[str]) -> float:
    """Words to a cell, or 0 where figures abound, as in written-out dates."""
    joined = " ".join(cell[:200] for cell in cells)
    if 4 * sum(map(str.isdigit, joined)) >= len(joined):
        return 0
    return (len(joined.split()) + len(_UNSPACED.findall(joined)) / 2) / len(cells)
