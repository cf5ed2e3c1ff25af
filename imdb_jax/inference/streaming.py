"""Predictions for a file or a pipe of any size, a batch at a time."""

import codecs
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from imdb_jax.display import terminal
from imdb_jax.encoders import shards
from imdb_jax.errors import UserError
from imdb_jax.inference.classifier import Classifier, require_model
from imdb_jax.inference.output import Cell, Row, distinct_names, write_rows
from imdb_jax.inference.prediction import class_probabilities
from imdb_jax.paths import typed_path
from imdb_jax.scoring.task import Answers, Column, Task

_BATCH_CHARACTERS = 8_000_000  # enough for the featurizer to use several cores
_BATCH_ROWS = 20_000
_READ_BYTES = 2**20


def predict_file(
    model: Classifier,
    source: str | Path,
    output: str | Path | None = None,
    *,
    all_probabilities: bool = False,
    overrides: Mapping[str, object] | None = None,
    say: terminal.Say = terminal.say,
) -> None:
    r"""Copies each row of a file of any size, with its prediction.

    Args:
        model: From `load_model` or `fit`.
        source: A file, folder or glob of texts, in any format that training reads.
        output: A `.csv`, `.tsv` or `.jsonl` file. By default, CSV goes to standard output.
        all_probabilities: Add a `probability_of_NAME` column for each class.
        overrides: May set `data.text_column`, `data.encoding`, `data.header`, `data.delimiter`
            and `data.quoting`.
        say: Is called with each note on how the file was read.

    >>> import pathlib, imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("dull", "fine")]
    >>> model = imdb_jax.fit("custom", texts=texts, labels=["bad", "good"] * 50).model
    >>> _ = pathlib.Path("new.csv").write_text("id,text\n7,so dull\n")
    >>> imdb_jax.predict_file(model, "new.csv", "scored.csv")
    >>> pathlib.Path("scored.csv").read_text().splitlines()[1].split(",")[:3]
    ['7', 'so dull', 'bad']
    """
    from imdb_jax.data.readers.columns import find_texts
    from imdb_jax.data.readers.listing import matches
    from imdb_jax.data.readers.reader import open_table
    from imdb_jax.data.reading import joiner
    from imdb_jax.inference.new_files import data_config

    require_model(model)
    if not isinstance(source, str | os.PathLike):
        raise UserError(f"Expected a path, not {type(source).__name__}. For texts, use predict.")
    source, output = typed_path(source), typed_path(output) if output else None
    if output and any(_is_part_of(output, match) for match in matches(source)):
        raise UserError(f"Writing {output} would change the input. Choose another --output.")
    config = data_config(source, model.config.data, overrides or {}, labelled=False)
    table = open_table(source, config, labelled=False)
    parts = find_texts(table, config)
    own = [
        name or ("text" if parts == [column] else f"column_{column + 1}")
        for column, name in enumerate(table.header)
    ]
    wanted = _added_columns(model, all_probabilities)
    columns = distinct_names([*own, *wanted])
    say(f"Reading {table.describe(parts)}.")
    if (added := columns[len(own) :]) != wanted:
        say(f"The input's own columns keep their names, so the new ones are {', '.join(added)}.")
    batches = _batched(cells for _, cells in table.rows())
    write_rows(output, columns, _answered(model, batches, joiner(parts), all_probabilities))
    for note in table.notes:
        say(note)


def predict_batches(
    model: Classifier,
    batches: Iterable[Sequence[str]],
    output: Path | None = None,
    *,
    all_probabilities: bool = False,
) -> None:
    """Writes the predictions for each batch of texts before asking for the next."""
    rows = ([[text] for text in batch] for batch in batches)
    columns = ["text", *_added_columns(model, all_probabilities)]
    write_rows(output, columns, _answered(model, rows, "".join, all_probabilities))


def arriving_lines(pipe: BinaryIO) -> Iterator[list[str]]:
    """Yields the complete lines that have arrived, without waiting for a batch to fill."""
    decoder = codecs.getincrementaldecoder("utf-8-sig")()
    unfinished: list[str] = []
    while True:
        data = pipe.read1(_READ_BYTES)  # type: ignore[attr-defined]
        try:
            *lines, rest = decoder.decode(data, final=not data).split("\n")
        except UnicodeError:
            raise UserError(
                "Standard input is not UTF-8. Convert it, or give the file with --input."
            ) from None
        if lines:
            lines[0], unfinished = "".join(unfinished) + lines[0], []
            yield [line.removesuffix("\r") for line in lines]
        unfinished.append(rest)
        if not data:
            break
    if last := "".join(unfinished):
        yield [last]


def _columns(task: Task, answers: Answers, all_probabilities: bool) -> dict[str, Column]:
    columns = task.columns(answers)
    if all_probabilities:
        by_class = zip(task.names, class_probabilities(task, answers).T.tolist(), strict=True)
        columns |= {f"probability_of_{name}": column for name, column in by_class}
    return columns


def _added_columns(model: Classifier, all_probabilities: bool) -> list[str]:
    task = model.task
    no_answers = task.answers(task.logits(np.zeros((0, task.outputs))))
    return list(_columns(task, no_answers, all_probabilities))


def _answered(
    model: Classifier,
    batches: Iterable[Sequence[Sequence[str]]],
    text_of: Callable[[Sequence[str]], str],
    all_probabilities: bool,
) -> Iterator[list[Row]]:
    for batch in batches:
        for part in model.task.batches(len(batch)):
            texts = list(map(text_of, batch[part]))
            with shards.keeping("none"):
                answers = model.answers(texts)
            columns = _columns(model.task, answers, all_probabilities)
            added = zip(*map(_rounded, columns.values()), strict=True)
            yield [[*row, *cells] for row, cells in zip(batch[part], added, strict=True)]


def _rounded(column: Column) -> list[Cell]:
    return [float(f"{cell:.9g}") if isinstance(cell, float) else cell for cell in column]


def _batched(rows: Iterable[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        characters += sum(map(len, row))
        if characters >= _BATCH_CHARACTERS or len(batch) >= _BATCH_ROWS:
            yield batch
            batch, characters = [], 0
    yield batch


def _is_part_of(output: Path, source: Path) -> bool:
    """Whether `output` is the source, under any name, or lies in a source folder."""
    is_same = output.exists() and output.samefile(source)
    return is_same or output.resolve().is_relative_to(source.resolve())
