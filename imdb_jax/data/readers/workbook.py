"""Spreadsheet workbooks: xlsx, xls and ods."""

import functools
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import python_calamine as calamine

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import open_bytes
from imdb_jax.data.readers.layout import Layout
from imdb_jax.data.readers.table import Notes, Row, Table, cell_text, take_sample
from imdb_jax.display.phrases import listed, quoted

_SHOWN = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
_FILLED = re.compile(rb" r=.([A-Z]{1,3})(\d+)[^<>]*+(?<!/)>\s*+<(?!/)")  # a cell, in a sheet's XML
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TOO_LARGE = "has a sheet over the limit of 25 million cells, empty ones included, or 1 GB"


def read_workbook(path: Path, config: DataConfig) -> Table:
    """Reads the first visible sheet with a column named as texts are, or else the longest."""
    notes = Notes(path, "row")
    with open_bytes(path, calamine.CalamineError) as file:
        if zipfile.is_zipfile(file) and any(_too_large(zipfile.ZipFile(file))):
            raise notes.error(f"{_TOO_LARGE}. Delete any far cell, or save it as CSV.")
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        shown = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == _SHOWN]
        sheets = {name: rows for name in shown if (rows := _rows(path, book, name))}
    title = max(sheets, key=lambda name: _merit(sheets[name], config), default="")
    rows = sheets.pop(title, [])
    if sheets:
        notes.add(f"Sheets not read: {listed(map(quoted, sheets))}. To use one, save it alone.")
    layout = Layout(take_sample(r for r in rows if "".join(r[1]).strip()), config, notes, ",")
    return Table(f"sheet {quoted(title)}", layout.header, lambda _: layout.rows(rows), notes)


def _merit(rows: list[Row], config: DataConfig) -> tuple[bool, float]:
    """A sheet with the given text column is best, then one with a usual one, then a long one."""
    top = [cell for place, cells in rows[:20] if place == 1 or any(cells[1:]) for cell in cells]
    has_given = any(c.casefold() in config.text_column.casefold().split(",") for c in top if c)
    return has_given, float("inf") if "text" in map(role, top) else len(rows)


def _too_large(book: zipfile.ZipFile) -> Iterator[bool]:
    """Calamine holds every cell of a sheet's range, so one far cell can take gigabytes."""
    yield any(part.file_size > 10**9 for part in book.infolist())
    for xml in (book.read(part) for part in book.namelist() if "sheets/" in part):
        height = max((int(cell[2]) for cell in _FILLED.finditer(xml)), default=0)
        columns = {cell[1].decode() for cell in _FILLED.finditer(xml)}
        yield height * max(map(openpyxl.utils.column_index_from_string, columns), default=0) > 25e6


def _rows(path: Path, book: calamine.CalamineWorkbook, title: str) -> list[Row]:
    """A row without content has no cells."""
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        merged = [(row, last, column) for (row, column), (last, _) in sheet.merged_cell_ranges]
    except calamine.MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        merged = list(_merged_in_ods(path, title))
    top, left = sheet.start or (0, 0)
    formulas = functools.cache(lambda: _formulas(path, title))

    def text(value: object, row: int, column: int) -> str:
        if not isinstance(value, calamine.CellError):
            return cell_text(value)
        # Excel takes a text such as "- great food" for a formula, and shows #NAME? in its place.
        return formulas().get((row, column), "") if value.value == "#NAME?" else ""

    rows = []
    table: Sequence[Sequence[object]] = sheet.to_python(preserve_errors=True)
    for row, values in enumerate(table, top + 1):
        filled = values if values.count("") < len(values) else []
        rows.append([text(value, row, column) for column, value in enumerate(filled, left + 1)])
    for first, last, column in merged:
        if first >= top and column >= left:
            _fill_down(rows[first - top : last - top + 1], column - left)
    return list(enumerate(rows, top + 1))


def _fill_down(rows: list[list[str]], column: int) -> None:
    """A merged cell holds its value in its first row alone, but means it for all of them."""
    if rows and column < len(rows[0]):
        for cells in filter(None, rows):
            cells[column] = rows[0][column]


def _merged_in_ods(path: Path, title: str) -> Iterator[tuple[int, int, int]]:
    """The first row, last row and column of each merged cell, which calamine does not tell."""
    with open_bytes(path, ElementTree.ParseError) as file:
        content = zipfile.ZipFile(file).read("content.xml")
        if b"number-rows-spanned" not in content:
            return
        sheets = ElementTree.fromstring(content).iter(f"{_ODS}table")
    sheet = next(sheet for sheet in sheets if sheet.get(f"{_ODS}name") == title)
    row = 0
    for cells in sheet.iter(f"{_ODS}table-row"):
        column = 0
        for cell in cells:
            if height := cell.get(f"{_ODS}number-rows-spanned"):
                yield row, row + int(height) - 1, column
            column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        row += int(cells.get(f"{_ODS}number-rows-repeated", 1))


def _formulas(path: Path, title: str) -> dict[tuple[int, int], str]:
    """What was typed into each formula cell of an xlsx sheet, which calamine does not tell."""
    with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
        if not (zipfile.is_zipfile(file) and zipfile.Path(file, "xl/workbook.xml").exists()):
            return {}
        rows = openpyxl.load_workbook(file, read_only=True)[title].iter_rows()
        cells = (cell for cells in rows for cell in cells if cell.data_type == "f")
        return {(c.row, c.column): c.value[1:] for c in cells if isinstance(c.value, str)}
