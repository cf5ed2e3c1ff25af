"""Spreadsheet workbooks: xlsx, xls and ods."""

import functools
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import python_calamine as calamine

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import open_bytes
from imdb_jax.data.readers.layouts import Layout
from imdb_jax.data.readers.table import Notes, Row, Table, cell_text, extent, in_batches, take_some
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError

_SHOWN = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)


def read_workbook(path: Path, config: DataConfig) -> Table:
    """Reads the first visible sheet with a column named as texts are, or else the longest."""
    notes = Notes(path, "row")
    with open_bytes(path, calamine.CalamineError) as file:
        _refuse_too_large(file, notes.name)
        book = calamine.CalamineWorkbook.from_filelike(file)
        shown = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == _SHOWN]
        sheets = {name: rows for name in shown if (rows := _rows(path, book, name))}
    title = max(sheets, key=lambda name: _merit(sheets[name], config), default="")
    rows = sheets.pop(title, [])
    if sheets:
        notes.add(f"Sheets not read: {listed(map(quoted, sheets))}. To use one, save it alone.")
    layout = Layout(take_some(row for row in rows if row[1]), config, notes, ",")
    form = f"sheet {quoted(title)}"
    return Table(form, layout.header, lambda wanted: in_batches(layout.rows(rows), wanted), notes)


def _merit(rows: list[Row], config: DataConfig) -> tuple[bool, float]:
    """A sheet with the given text column is best, then one with a usual one, then a long one."""
    top = [cell for place, cells in rows[:20] if place == 1 or extent(cells) > 1 for cell in cells]
    wanted = config.text_column.casefold().split(",")
    has_given = any(cell.casefold() in wanted for cell in top if cell)
    return has_given, float("inf") if "text" in map(role, top) else len(rows)


def _refuse_too_large(file: Any, name: str) -> None:
    """Calamine holds every cell of a sheet's range, so one far cell can take gigabytes."""
    if zipfile.is_zipfile(file):
        book = zipfile.ZipFile(file)
        sheets = (book.read(part) for part in book.namelist() if "sheets/" in part)
        is_huge = any(part.file_size > 1_000_000_000 for part in book.infolist())
        if is_huge or any(_cells_in_range(xml) > 25_000_000 for xml in sheets):
            problem = "has a sheet over the limit of 25 million cells, empty ones included, or 1 GB"
            raise UserError(f"{name} {problem}. Delete any stray far cell, or save it as CSV.")
    file.seek(0)


def _cells_in_range(xml: bytes) -> int:
    height = max(map(int, re.findall(rb"row r=.(\d+)", xml)), default=0)
    columns = {match[1] for match in re.finditer(rb" r=.([A-Z]{1,3})\d", xml)}
    width = 0
    for letter in max(columns, key=lambda letters: (len(letters), letters), default=b""):
        width = 26 * width + letter - ord("A") + 1
    return height * width


def _rows(path: Path, book: Any, title: str) -> list[Row]:
    """Up to the last row with content. A row without any has no cells."""
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    top, left = sheet.start or (0, 0)
    formulas = functools.cache(lambda: _formulas(path, title))

    def text(value: object, row: int, column: int) -> str:
        if not isinstance(value, calamine.CellError):
            return cell_text(value)
        # Excel takes a text such as "- great food" for a formula, and shows #NAME? in its place.
        return formulas().get((row, column), "") if "#NAME?" in str(value) else ""

    rows: list[Row] = []
    for row, values in enumerate(sheet.to_python(preserve_errors=True), top + 1):
        cells = []
        if values.count("") < len(values):
            cells = [text(value, row, column) for column, value in enumerate(values, left + 1)]
        rows.append((row, cells if extent(cells) else []))
    while rows and not rows[-1][1]:
        rows.pop()
    return rows


def _formulas(path: Path, title: str) -> dict[tuple[int, int], str]:
    """What was typed into each formula cell of an xlsx sheet, which calamine does not tell."""
    import openpyxl

    with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
        if not (zipfile.is_zipfile(file) and zipfile.Path(file, "xl/workbook.xml").exists()):
            return {}
        rows = openpyxl.load_workbook(file, read_only=True)[title].iter_rows()
        cells = (cell for cells in rows for cell in cells if cell.data_type == "f")
        return {(c.row, c.column): c.value[1:] for c in cells if isinstance(c.value, str)}
