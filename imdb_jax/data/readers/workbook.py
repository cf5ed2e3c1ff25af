"""Spreadsheet workbooks: xlsx, xls and ods."""

import functools
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import python_calamine as calamine

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.columns import is_text_name
from imdb_jax.data.readers.decoding import open_bytes
from imdb_jax.data.readers.layouts import Layout, extent
from imdb_jax.data.readers.table import Notes, Row, Table, cell_text, in_batches, take_some
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError
from imdb_jax.text import printable

_MOST_CELLS = 25_000_000  # from a sheet's first cell to its last, empty ones included
_LARGEST_BOOK = 1 << 30  # bytes, unpacked


def read_workbook(path: Path, config: DataConfig) -> Table:
    """Reads the first visible sheet with a column named as texts are, or else the longest."""
    notes = Notes(path, "row")
    try:
        with open_bytes(path) as file:
            _refuse_too_large(file, notes.name)
            book = calamine.CalamineWorkbook.from_filelike(file)
        shown = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
        titles = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown]
        sheets = {
            t: _rows(path, book.get_sheet_by_name(t, load_merged_cells=False)) for t in titles
        }
    except calamine.CalamineError as error:
        raise UserError(printable(f"{path} is not a readable workbook ({error}).")) from error
    wanted = config.text_column.casefold().split(",")
    is_text = (lambda cell: cell.casefold() in wanted) if config.text_column else is_text_name
    tops = {
        t: [c for _, row in rows[:20] if extent(row) > 1 or row is rows[0][1] for c in row]
        for t, rows in sheets.items()
        if rows
    }
    longest = max(tops, key=lambda title: len(sheets[title]), default="")
    chosen = next((title for title, cells in tops.items() if any(map(is_text, cells))), longest)
    if others := [quoted(title) for title in tops if title != chosen]:
        notes.add(f"Sheets not read: {listed(others)}. To use one, save it alone.")
    rows = sheets.get(chosen, [])
    layout = Layout(take_some(row for row in rows if row[1]), config, notes, ",")
    return Table(
        f"sheet {quoted(chosen)}", layout.header, lambda c: in_batches(layout.rows(rows), c), notes
    )


def _refuse_too_large(file: Any, name: str) -> None:
    """Calamine holds every cell of a sheet's range, so one far cell can take gigabytes."""
    members = (book := zipfile.ZipFile(file)).infolist() if zipfile.is_zipfile(file) else []
    if sum(member.file_size for member in members) > _LARGEST_BOOK:
        raise UserError(f"{name} unpacks to more than the limit of 1 GB. Save it as CSV.")
    for sheet in (book.open(m) for m in members if re.search(r"sheets/[^/]*\.xml$", m.filename)):
        column, row, chunk = b"", 0, b""
        while len(chunk := chunk[-20:] + sheet.read(1 << 22)) > 20:
            column = max(
                column, b"", *{*re.findall(rb" r=.([A-Z]+)\d", chunk)}, key=lambda c: (len(c), c)
            )
            row = max(row, 0, *map(int, re.findall(rb"row r=.(\d+)", chunk)))
        if row * functools.reduce(lambda n, letter: 26 * n + letter - 64, column, 0) > _MOST_CELLS:
            raise UserError(
                f"A sheet of {name} reaches to {column.decode()}{row}, past the limit of "
                f"{_MOST_CELLS:,} cells. Delete any stray cells out there, or save it as CSV."
            )
    file.seek(0)


def _rows(path: Path, sheet: calamine.CalamineSheet) -> list[Row]:
    """Up to the last row with content. A row without any has no cells."""
    formulas = functools.cache(lambda: _formulas(path, sheet.name))

    def text(value: object, row: int, column: int) -> str:
        if not isinstance(value, calamine.CellError):
            return cell_text(value)
        # Excel takes a text such as "- great food" for a formula, and shows #NAME? in its place.
        return formulas().get((row, column), "") if value.value == "#NAME?" else ""

    (top, left), rows = sheet.start or (0, 0), []
    for row, values in enumerate(sheet.to_python(preserve_errors=True), top + 1):
        cells = (
            [text(v, row, c) for c, v in enumerate(values, left + 1)]
            if values.count("") < len(values)
            else []
        )
        rows.append((row, cells if extent(cells) else []))
    while rows and not rows[-1][1]:
        rows.pop()
    return rows


def _formulas(path: Path, title: str) -> dict[tuple[int, int], str]:
    """What was typed into each formula cell of an xlsx sheet, which calamine does not tell."""
    import openpyxl

    with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            rows = openpyxl.load_workbook(file, read_only=True)[title].iter_rows()
        except (zipfile.BadZipFile, KeyError, OSError):  # xls or ods: the cells stay empty
            return {}
        cells = (cell for cells in rows for cell in cells if cell.data_type == "f")
        return {(c.row, c.column): c.value[1:] for c in cells if isinstance(c.value, str)}
