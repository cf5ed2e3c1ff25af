"""One table from many files: a row for each file of text, or the rows of every shard."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from imdb_jax.data.readers.decoding import TextFolder
from imdb_jax.data.readers.table import Notes, Row, Table
from imdb_jax.display.phrases import counted


def read_file_per_text(folder: Path, files: list[Path], encoding: str, notes: Notes) -> Table:
    """The folders that the files are in, if any, are their labels."""
    texts = TextFolder(files, encoding, notes)

    def read(_: Sequence[int]) -> Iterator[Row]:
        for place, file in enumerate(files, 1):
            parts = file.parts[len(folder.parts) :]
            label = [parts[0]] if len(parts) > 1 else []
            yield place, ["/".join(parts), texts.read(file).rstrip("\r\n"), *label]

    label = ["label"] if any(file.parent != folder for file in files) else []
    return Table("a file per text", ["file", "text", *label], read, notes)


def join_shards(found: dict[Path, Table], notes: Notes) -> Table:
    """One table. Folders such as `label=spam`, as Spark and Arrow write them, add columns."""
    parts = {file: table for file, table in found.items() if next(table.rows(), None)} or found
    first = parts[min(parts)]
    fixed = {file: dict(p.split("=", 1) for p in file.parent.parts if "=" in p) for file in parts}
    keys = [key for key in fixed[min(parts)] if len({f.get(key) for f in fixed.values()}) > 1]

    def rows(wanted: Sequence[int]) -> Iterator[list[str]]:
        for file, part in parts.items():
            names, added = part.header, [fixed[file].get(key, "") for key in keys]
            if sorted(names) != sorted(first.header) or part.class_names != first.class_names:
                raise part.notes.error(f"and {first.notes.name} differ in their columns.")
            order = [c if names[c] == n else names.index(n) for c, n in enumerate(first.header)]
            for _, cells in part.read([order[c] for c in wanted if c < len(order)] or order):
                yield [cells[column] for column in order] + added
            notes.places |= {f"{part.notes.name}: {note}": set() for note in part.notes}

    form, header = f"{counted(len(parts), 'file')}, {first.form}", first.header + keys
    return Table(form, header, lambda c: enumerate(rows(c), 1), notes, first.class_names)
