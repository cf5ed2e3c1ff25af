"""Spreadsheet workbooks: xlsx, xls and ods."""

from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import grid
from imdb_jax.data.columns import is_text_name
from imdb_jax.data.decoding import open_bytes
from imdb_jax.data.table import Row, Table, cell_text
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError
from imdb_jax.text import printable


def read_workbook(path: Path, config: DataConfig) -> Table:
    """Reads the first sheet with a column named as texts are, or else the longest."""
    name = printable(str(path))
    sheets = _sheets(path)
    if not sheets:
        raise UserError(f"{name} is empty.")
    layouts = {
        title: grid.find_layout(grid.take_sample(rows), config) for title, rows in sheets.items()
    }
    wanted = config.text_column.casefold()
    with_text = [
        title
        for title, layout in layouts.items()
        if any(c.casefold() == wanted if wanted else is_text_name(c) for c in layout.header)
    ]
    chosen = with_text[0] if with_text else max(sheets, key=lambda title: len(sheets[title]))
    others = [quoted(title) for title in sheets if title != chosen]
    notes = [f"Sheets not read: {listed(others)}. To use one, save it alone."] if others else []
    rows = sheets[chosen]
    form = f"sheet {quoted(chosen)}"
    return grid.to_table(name, form, "row", layouts[chosen], lambda: iter(rows), notes)


def _sheets(path: Path) -> dict[str, list[Row]]:
    """The visible sheets that have something in them."""
    sheets = {}
    try:
        with open_bytes(path) as file, CalamineWorkbook.from_filelike(file) as book:
            for entry in book.sheets_metadata:
                if (entry.typ, entry.visible) == (
                    SheetTypeEnum.WorkSheet,
                    SheetVisibleEnum.Visible,
                ):
                    sheet = book.get_sheet_by_name(entry.name)
                    rows = ([*map(cell_text, row)] for row in sheet.to_python())
                    sheets[entry.name] = list(enumerate(rows, (sheet.start or (0, 0))[0] + 1))
    except CalamineError as error:
        raise UserError(
            printable(f"{path} is a binary file but not a readable workbook ({error}). ")
            + "Unpack it if it is a zip archive, or save it again as xlsx or CSV."
        ) from error
    return {title: rows for title, rows in sheets.items() if grid.take_sample(rows)}
