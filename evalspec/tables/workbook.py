"""One sheet of a workbook, as a grid of cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

import numpy as np
import python_calamine
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from evalspec import limits
from evalspec.arrays import Ints
from evalspec.errors import EvalspecError, counted, listed, suggest
from evalspec.results.common import Note
from evalspec.tables.dates import in_days, in_days_note, parse_date
from evalspec.tables.formats import column_number, percentage_rows
from evalspec.tables.grid import Grid, gather, without_footer
from evalspec.tables.header import SAMPLE, Place, RawRow, find_header, is_blank, mentions
from evalspec.tables.labels import find_labels
from evalspec.tables.names import match_name
from evalspec.tables.options import ReadOptions
from evalspec.tables.preamble import Preamble
from evalspec.tables.reading import CellError, ColumnContext, tidy, written
from evalspec.tables.sizes import check_unpacked

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]{0,40}?\br="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_SPARSE_FROM = 5_000_000  # Cells, of which under one in a hundred is filled.
_DAY_ZERO = datetime(1899, 12, 31)  # From a day up, a time is stored as a date after this.


def read_workbook(raw: bytes, file: str, options: ReadOptions, mentioned: frozenset[str]) -> Grid:
    _check_archive(raw, file)
    book = _open(raw, file)
    sheets = _tables(book) if options.sheet is None else [_named(book, options.sheet, file)]
    if not sheets:
        raise EvalspecError(f"{file} is empty", hint="save the table again")

    def names_found(sheet: CalamineSheet) -> int:
        top = islice(_records(sheet, _values(sheet), options), 20)
        return max((mentions(record, mentioned) for record in top), default=0)

    sheet = max(sheets, key=names_found) if len(sheets) > 1 else sheets[0]
    place = Place(file, sheet.name)
    values = _values(sheet)
    rows = list(_records(sheet, values, options))
    sample = [record for record in rows if record.line >= (options.header or 0)][:SAMPLE]
    header = find_header(sample, options, mentioned, place)
    below = [record for record in rows if record.line > header.line]
    titles = sample[: len(sample) - sum(record.line > header.line for record in sample)]
    labels = find_labels(header, below, options, place)
    preamble = Preamble([record for record in titles if record is not header], header, labels)
    body = without_footer(below[len(labels) :], options.footer)
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        cells = _TypedCells(values, *(sheet.start or (0, 0)), percentage_rows(archive, sheet.name))
    grid = Grid(place, preamble, *gather(body, len(header.cells)), inspect=cells.inspect)
    if others := [f"`{other.name}`" for other in sheets if other is not sheet]:
        message = f"The table is {place.brief}; `sheet` can pick {listed(others, last='or')}."
        return grid.noting("sheet", message)
    return grid


def _open(raw: bytes, file: str) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_filelike(io.BytesIO(raw))
    except CalamineError:  # It gives its reason only where an extension has told it the format.
        return CalamineWorkbook.from_path(file)


@dataclass(frozen=True)
class _TypedCells:
    """A sheet's cells before they are written as text, which hides what follows."""

    values: list[list[Any]]
    top: int
    left: int
    percentages: dict[int, list[int]]

    def inspect(self, position: int, lines: Ints, context: ColumnContext) -> list[Note]:
        if context.declared == "text":
            return []
        cells = [self.values[line - self.top - 1][position] for line in lines.tolist()]
        _refuse_half_converted(cells, context)
        notes = []
        if any(isinstance(cell, time | timedelta) for cell in cells):
            notes.append(in_days_note(context))
        shown = np.flatnonzero(np.isin(lines, self.percentages.get(self.left + position + 1, [])))
        if shares := [cells[row] for row in shown if isinstance(cells[row], float | int)]:
            share = next(filter(None, shares), 0.12)
            example = f"{100 * share:.6g}% is {share:.6g}"
            how = f"has cells shown as percentages, which are read as fractions: {example}"
            notes.append(context.note("percentages", how))
        return notes


def _refuse_half_converted(cells: list[Any], context: ColumnContext) -> None:
    """A spreadsheet that expects the other order swaps the dates it can, and leaves the rest."""
    converted = [cell for cell in cells if isinstance(cell, date)]
    if all(cell.day == cell.month for cell in converted) or any(c.day > 12 for c in converted):
        return
    for row, cell in enumerate(cells):
        left = parse_date(tidy(cell)) if isinstance(cell, str) else None
        if left and max(int(left.parts.get(part, 0)) for part in "ab") > 12:
            raise CellError(
                left.cell,
                "as text among date cells whose days are all 12 or less: "
                "the column is half-converted, with day and month probably swapped in those",
                "import the dates into the spreadsheet again, as text or in their own order",
                row,
            )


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


def _values(sheet: CalamineSheet) -> list[list[Any]]:
    """The rows. A cell that is merged over several rows is in each of them."""
    top, left = sheet.start or (0, 0)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    for at in {at for row in rows for at, value in enumerate(row) if isinstance(value, time)}:
        for row in rows:
            if isinstance(row[at], date) and row[at].timetuple()[:2] <= (1900, 2):
                row[at] = datetime(*row[at].timetuple()[:6]) - _DAY_ZERO
    return rows


def _plain(value: object) -> object:
    if isinstance(value, python_calamine.CellError):
        return value.value
    return in_days(value) if isinstance(value, time | timedelta) else value


def _records(sheet: CalamineSheet, rows: list[list[Any]], options: ReadOptions) -> Iterator[RawRow]:
    """The rows that are not empty."""
    top, _ = sheet.start or (0, 0)
    for line, row in enumerate(rows, top + 1):
        cells = [written(_plain(value), options.decimal) for value in row]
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
            width = column_number(letters)
            height = max(int(row) for _, row in cells)
            limits.CELLS.check(width * height)
            if width * height > max(_SPARSE_FROM, 100 * len(cells)):
                raise EvalspecError(
                    f"a sheet of {file} reaches to {letters.decode()}{height}, "
                    f"with only {counted(len(cells), 'cell')} filled",
                    hint="delete the stray cells far from the table",
                )
