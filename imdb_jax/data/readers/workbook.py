"""Spreadsheet workbooks: xlsx, xls and ods."""

import functools
import warnings
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    CellErrorType,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers import layouts
from imdb_jax.data.readers.columns import is_text_name
from imdb_jax.data.readers.decoding import open_bytes
from imdb_jax.data.readers.table import Row, Table, cell_text
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError
from imdb_jax.text import printable


def read_workbook(path: Path, config: DataConfig) -> Table:
    """Reads the first sheet with a column named as texts are, or else the longest."""
    name = printable(str(path))
    sheets = _sheets(path)
    if not sheets:
        raise UserError(f"{name} is empty.")
    found = {
        title: layouts.find_layout(layouts.take_sample(rows), config)
        for title, rows in sheets.items()
    }
    wanted = config.text_column.casefold()
    with_text = [
        title
        for title, layout in found.items()
        if any(c.casefold() == wanted if wanted else is_text_name(c) for c in layout.header)
    ]
    chosen = with_text[0] if with_text else max(sheets, key=lambda title: len(sheets[title]))
    others = [quoted(title) for title in sheets if title != chosen]
    notes = [f"Sheets not read: {listed(others)}. To use one, save it alone."] if others else []
    rows = sheets[chosen]
    form = f"sheet {quoted(chosen)}"
    return layouts.to_table(name, form, "row", found[chosen], lambda: iter(rows), notes)


def _sheets(path: Path) -> dict[str, list[Row]]:
    """The visible sheets that have something in them."""
    try:
        with open_bytes(path) as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                entry.name: _rows(path, book.get_sheet_by_name(entry.name, load_merged_cells=False))
                for entry in book.sheets_metadata
                if entry.typ == SheetTypeEnum.WorkSheet
                and entry.visible == SheetVisibleEnum.Visible
            }
    except CalamineError as error:
        raise UserError(
            printable(f"{path} is a binary file but not a readable workbook ({error}). ")
            + "Unpack it if it is a zip archive, or save it again as xlsx or CSV."
        ) from error
    return {title: rows for title, rows in sheets.items() if layouts.take_sample(rows)}


def _rows(path: Path, sheet: CalamineSheet) -> list[Row]:
    top, left = sheet.start or (0, 0)
    formulas = functools.cache(lambda: _formulas(path, sheet.name))

    def text(value: object, row: int, column: int) -> str:
        if not isinstance(value, CellError):
            return cell_text(value)
        # Excel takes a text such as "- great food" for a formula, and shows #NAME? in its place.
        return formulas().get((row, column), "") if value.type == CellErrorType.Name else ""

    cells: list[list[Any]] = sheet.to_python(preserve_errors=True)
    return [
        (row, [text(value, row, column) for column, value in enumerate(values, left + 1)])
        for row, values in enumerate(cells, top + 1)
    ]


def _formulas(path: Path, title: str) -> dict[tuple[int, int], str]:
    """What was typed into each formula cell of an xlsx sheet, which calamine does not tell."""
    import openpyxl

    with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            rows = openpyxl.load_workbook(file, read_only=True)[title].iter_rows()
        except (zipfile.BadZipFile, KeyError, OSError):  # xls or ods: the cells stay empty
            return {}
        return {
            (cell.row, cell.column): cell.value.removeprefix("=")
            for cells in rows
            for cell in cells
            if cell.data_type == "f" and isinstance(cell.value, str)
        }
