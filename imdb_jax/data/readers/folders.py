"""A folder per class, with a file per text."""

import os
from collections.abc import Iterator
from pathlib import Path

from imdb_jax.data.readers.decoding import note_guess, open_text
from imdb_jax.data.readers.table import Row, Table
from imdb_jax.data.wording import counted, listed, quoted
from imdb_jax.errors import UserError
from imdb_jax.text import printable

_SPLITS = (
    dict.fromkeys(("train", "training"), "train")
    | dict.fromkeys(("test", "testing"), "test")
    | dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
)
_UNLABELLED = "unsup"  # aclImdb's reviews without a rating
_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini"}


def named_splits(path: Path) -> dict[str, Path]:
    """The split folders in a folder laid out as aclImdb is. Empty for anything else."""
    inside = _entries(path) if path.is_dir() else []
    found = {_SPLITS[e.name.lower()]: e for e in inside if e.name.lower() in _SPLITS and e.is_dir()}
    return found if "train" in found else {}


def read_folder(path: Path, encoding: str, *, labelled: bool) -> Table:
    name = printable(str(path))
    if splits := named_splits(path):
        example = printable(str(splits.get("test", splits["train"])))
        raise UserError(f"{name} holds whole splits. Name one of them, such as {example}.")
    classes = [e for e in _entries(path) if e.is_dir() and e.name != _UNLABELLED]
    if labelled and not classes:
        raise UserError(f"{name} has no folder per class, such as neg/ and pos/. Name a file.")
    texts = [(f, folder.name) for folder in classes for f in _files(folder)]
    if not classes:
        texts = [(file, "") for file in _files(path)]
    notes = []
    if classes and (loose := [quoted(e.name) for e in _entries(path) if e.is_file()]):
        notes.append(f"Skipped {counted(len(loose), 'file')} in no class: {listed(loose, 3)}.")
    # Among .txt files, anything else is an index or a thumbnail.
    if plain := [entry for entry in texts if entry[0].suffix.lower() == ".txt"]:
        if others := [quoted(file.name) for file, _ in texts if file.suffix.lower() != ".txt"]:
            notes.append(f"Skipped {counted(len(others), 'file')} not .txt: {listed(others, 3)}.")
        texts = plain

    def rows() -> Iterator[Row]:
        for place, (file, label) in enumerate(texts, 1):
            text = open_text(file, encoding)
            note_guess(text, encoding, notes)
            cells = [file.relative_to(path).as_posix(), "".join(text.lines()).rstrip("\n")]
            yield place, [*cells, label] if classes else cells

    header = ["file", "text", "label"] if classes else ["file", "text"]
    return Table(name, "a file per text", header, rows, "file", notes)


def _files(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from _files(entry)


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(entry.name for entry in os.scandir(folder))
    except OSError as error:
        raise UserError(f"Cannot read {printable(str(folder))}: {error.strerror}.") from error
    return [folder / name for name in names if name[0] != "." and name.lower() not in _CLUTTER]
