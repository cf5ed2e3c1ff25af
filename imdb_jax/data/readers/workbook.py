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
from imdb_jax.data.readers.layouts import Layout, extent
from imdb_jax.data.readers.table import Notes, Row, Table, cell_text, in_batches, take_some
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
        sheets = {name: rows for name in shown if (rows := _rows(path, book, name))} or {"": []}

    def merit(title: str) -> tuple[bool, float]:
        top = [c for n, r in sheets[title][:20] for c in r if n == 1 or extent(r) > 1]
        is_given = any(c.casefold() in config.text_column.casefold().split(",") for c in top if c)
        return is_given, float("inf") if "text" in map(role, top) else len(sheets[title])

    rows = sheets.pop(title := max(sheets, key=merit))
    if sheets:
        notes.add(f"Sheets not read: {listed(map(quoted, sheets))}. To use one, save it alone.")
    layout = Layout(take_some(row for row in rows if row[1]), config, notes, ",")
    form = f"sheet {quoted(title)}"
    return Table(form, layout.header, lambda wanted: in_batches(layout.rows(rows), wanted), notes)


def _refuse_too_large(file: Any, name: str) -> None:
    """Calamine holds every cell of a sheet's range, so one far cell can take gigabytes."""
    for part in (book := zipfile.ZipFile(file)).infolist() if zipfile.is_zipfile(file) else []:
        is_huge = part.file_size > 1_000_000_000
        xml = book.read(part) if "sheets/" in part.filename and not is_huge else b""
        height = max(map(int, re.findall(rb"row r=.(\d+)", xml)), default=0)
        letters = {match[1] for match in re.finditer(rb" r=.([A-Z]{1,3})\d", xml)}
        width = max([0, *(functools.reduce(lambda n, c: 26 * n + c - 64, s, 0) for s in letters)])
        if is_huge or height * width > 25_000_000:
            problem = "has a sheet over the limit of 25 million cells, empty ones included, or 1 GB"
            raise UserError(f"{name} {problem}. Delete any stray far cell, or save it as CSV.")
    file.seek(0)


def _rows(path: Path, book: Any, title: str) -> list[Row]:
    """Up to the last row with content. A row without any has no cells."""
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    (top, left), formulas = sheet.start or (0, 0), functools.cache(lambda: _formulas(path, title))
    rows: list[Row] = []
    for row, values in enumerate(sheet.to_python(preserve_errors=True), top + 1):
        cells = list(map(cell_text, values)) if values.count("") < len(values) else []
        # Excel takes a text such as "- great food" for a formula, and shows #NAME? in its place.
        for c in (c for c in range(len(cells)) if isinstance(values[c], calamine.CellError)):
            cells[c] = formulas().get((row, left + c + 1), "") if "#NAME?" in cells[c] else ""
        rows.append((row, cells if extent(cells) else []))
    return rows[: max((n for n, (_, cells) in enumerate(rows, 1) if cells), default=0)]


def _formulas(path: Path, title: str) -> dict[tuple[int, int], str]:
    """What was typed into each formula cell of an xlsx sheet, which calamine does not tell."""
    import openpyxl

    with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
        is_xlsx = zipfile.is_zipfile(file) and "xl/workbook.xml" in zipfile.ZipFile(file).namelist()
        rows = openpyxl.load_workbook(file, read_only=True)[title].iter_rows() if is_xlsx else []
        cells = (cell for cells in rows for cell in cells if cell.data_type == "f")
        return {(c.row, c.column): c.value[1:] for c in cells if isinstance(c.value, str)}
