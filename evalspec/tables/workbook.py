"""One sheet of a workbook, as a grid of cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from evalspec import limits
from evalspec.errors import EvalspecError, counted, listed, suggest
from evalspec.tables.grid import Grid, gather, without_footer
from evalspec.tables.header import SAMPLE, Place, RawRow, find_header, is_blank, mentions
from evalspec.tables.names import match_name
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import written
from evalspec.tables.sizes import check_unpacked

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]{0,40}?\br="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_SPARSE_FROM = 5_000_000  # Cells, of which under one in a hundred is filled.


def read_workbook(raw: bytes, file: str, options: ReadOptions, mentioned: frozenset[str]) -> Grid:
    _check_archive(raw, file)
    book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    sheets = _tables(book) if options.sheet is None else [_named(book, options.sheet, file)]
    if not sheets:
        raise EvalspecError(f"{file} is empty", hint="save the table again")

    def names_found(sheet: CalamineSheet) -> int:
        top = islice(_records(sheet, options), 20)
        return max((mentions(record, mentioned) for record in top), default=0)

    sheet = max(sheets, key=names_found) if len(sheets) > 1 else sheets[0]
    place = Place(file, sheet.name)
    rows = list(_records(sheet, options))
    sample = [record for record in rows if record.line >= (options.header or 0)][:SAMPLE]
    header = find_header(sample, options.header, mentioned, place)
    titles = [record for record in sample if record.line < header.line]
    body = without_footer((record for record in rows if record.line > header.line), options.footer)
    grid = Grid(place, header, titles, *gather(body, len(header.cells)))
    if others := [f"`{other.name}`" for other in sheets if other is not sheet]:
        message = f"The table is {place.brief}; `sheet` can pick {listed(others, last='or')}."
        return grid.noting("sheet", message)
    return grid


def _tables(book: CalamineWorkbook) -> list[CalamineSheet]:
    """The visible sheets that hold a table; a single column of notes is not one."""
    visible = [
        book.get_sheet_by_name(sheet.name, load_merged_cells=True)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in visible if sheet.height]
    return [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled


def _named(book: CalamineWorkbook, sheet: str | int, file: str) -> CalamineSheet:
    names = book.sheet_names
    if isinstance(sheet, int):
        if sheet <= len(names):
            return book.get_sheet_by_index(sheet - 1, load_merged_cells=True)
        message = f"{file} has {counted(len(names), 'sheet')}, so there is no sheet {sheet}"
        hint = f"its sheets are {listed([f'`{name}`' for name in names])}; quote a name"
        raise EvalspecError(message, hint=hint)
    if name := match_name(sheet, names):
        return book.get_sheet_by_name(name, load_merged_cells=True)
    hint = suggest(sheet, names, "its sheets are")
    raise EvalspecError(f"{file} has no sheet named `{sheet}`", hint=hint)


def _records(sheet: CalamineSheet, options: ReadOptions) -> Iterator[RawRow]:
    """The rows that are not empty. A cell that is merged over several rows is in each of them."""
    top, left = sheet.start or (0, 0)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    for line, row in enumerate(rows, top + 1):
        values = (value.value if isinstance(value, CellError) else value for value in row)
        cells = [written(value, options.decimal) for value in values]
        if not is_blank(cells):
            yield RawRow(line, cells)


def _check_archive(raw: bytes, file: str) -> None:
    """Calamine lays out a sheet's whole rectangle, and ends the process if it cannot."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if not any(part.startswith("xl/") for part in archive.namelist()):
            message = f"{file} is a zip archive, but not an xlsx workbook"
            raise EvalspecError(message, hint="unpack it, or save the table as xlsx or CSV")
        check_unpacked(sum(part.file_size for part in archive.infolist()), len(raw), file)
        for part in archive.namelist():
            cells = _FILLED_CELL.findall(archive.read(part)) if "worksheets/" in part else []
            if not cells:
                continue
            letters = max({column for column, _ in cells}, key=lambda name: (len(name), name))
            width = sum((code - 64) * 26**power for power, code in enumerate(letters[::-1]))
            height = max(int(row) for _, row in cells)
            limits.CELLS.check(width * height)
            if width * height > max(_SPARSE_FROM, 100 * len(cells)):
                raise EvalspecError(
                    f"a sheet of {file} reaches to {letters.decode()}{height}, "
                    f"with only {counted(len(cells), 'cell')} filled",
                    hint="delete the stray cells far from the table",
                )
