"""The written cells of a text file or a sheet, as a table."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalspec.arrays import Bools, Ints
from evalspec.errors import EvalspecError, counted
from evalspec.results.common import Note
from evalspec.spreading import in_parts
from evalspec.tables.cells import read_cells
from evalspec.tables.header import Place, RawRow
from evalspec.tables.numbers import proven_mark
from evalspec.tables.options import ReadOptions
from evalspec.tables.preamble import Preamble
from evalspec.tables.reading import (
    MISSING,
    PADDING,
    CellError,
    ColumnContext,
    Reading,
    quoted,
    tidy,
)
from evalspec.tables.table import Table
from evalspec.tables.totals import find_totals

_BATCH_ROWS = 2000  # Python strings take many times the memory of Arrow's.
_EVIDENCE_CELLS = 5000  # Searched for the decimal mark that a column leaves in doubt.
_TRIM_FLOPS = 1000  # Trimming and comparing a cell takes as long as so many.


@dataclass(frozen=True)
class Grid:
    place: Place
    preamble: Preamble
    columns: list[pa.ChunkedArray]  # One for each cell of the header.
    lines: Ints
    notes: tuple[Note, ...] = ()
    point_is_usual: bool = True
    encoding_note: Note | None = None  # For the columns that have more than ASCII.
    # Given a column's position and the lines in use, what only the file's format knows of it.
    inspect: Callable[[int, Ints, ColumnContext], list[Note]] | None = None

    def without(self, rows: Ints) -> "Grid":
        if not len(rows):
            return self
        keep = np.ones(len(self.lines), dtype=bool)
        keep[rows] = False
        mask = pa.array(keep)
        columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[keep])

    def locate(self, row: int) -> str:
        return f"row {row + 1} ({self.place.line(self.lines[row])})"

    def noting(self, code: str, message: str) -> "Grid":
        return replace(self, notes=(*self.notes, Note(code, message)))


def gather(records: Iterable[RawRow], width: int) -> tuple[list[pa.ChunkedArray], Ints]:
    """The columns and the line numbers of records that all have `width` cells."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines: list[int] = []
    records = iter(records)
    while batch := list(islice(records, _BATCH_ROWS)):
        lines += (record.line for record in batch)
        columns = zip(*(record.cells for record in batch), strict=True)
        for chunk, cells in zip(chunks, columns, strict=True):
            chunk.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks], np.array(lines, int)


def without_footer(records: Iterable[RawRow], footer: int) -> Iterator[RawRow]:
    held: deque[RawRow] = deque()
    for record in records:
        held.append(record)
        if len(held) > footer:
            yield held.popleft()


class GridTable(Table):
    def __init__(self, grid: Grid, options: ReadOptions, sha256: str) -> None:
        grid = _without_totals(_data_rows(grid), options)
        named = grid.preamble.names()
        kept = [
            at for at, name in enumerate(named) if name or not _holds(grid.columns[at], "").all()
        ]
        names = tuple(named[at] or f"column{at + 1}" for at in kept)
        # R and pandas leave the index unnamed, in front of the named columns.
        unnamed = next((count for count, at in enumerate(kept) if named[at]), 0)
        self._grid = replace(grid, columns=[grid.columns[at] for at in kept])
        self._places = kept
        self._sha256 = sha256
        name, file = grid.place.brief.file, grid.place.file
        notes = grid.preamble.notes(grid.place.brief, options) + grid.notes
        skipped = grid.preamble.skipped(grid.place, options)
        rows = len(grid.lines)
        super().__init__(name, file, names, rows, options, names[:unnamed], notes, skipped)

    @property
    def sha256(self) -> str:
        return self._sha256

    def _locate(self, row: int, file: str) -> str:
        return replace(self._grid, place=replace(self._grid.place, file=file)).locate(row)

    def _read(self, position: int, context: ColumnContext) -> Reading:
        grid = self._grid
        context = replace(
            context,
            takes_flags=True,
            point_is_usual=grid.point_is_usual,
            marks_elsewhere=lambda: self._marks,
        )
        notes = grid.inspect(self._places[position], grid.lines, context) if grid.inspect else []
        try:
            reading = read_cells(grid.columns[position], context)
        except CellError as error:
            is_lone = _holds(grid.columns[position], error.cell).sum() == 1 < self.rows
            if error.row == 0 and self._options.header != 0 and is_lone:
                lines = f"header = {grid.preamble.header.line}..{grid.lines[0]}"
                error.hint += (
                    f"; or if the row holds labels or units, {self._options.way_out(lines)}"
                )
            raise
        if grid.encoding_note and not all(map(str.isascii, (context.name, *reading.column.levels))):
            notes.append(grid.encoding_note)
        return replace(reading, notes=(*reading.notes, *notes))

    def _stored(self, position: int) -> pa.ChunkedArray:
        return self._grid.columns[position]

    @cached_property
    def _marks(self) -> frozenset[str]:
        """The decimal marks that the table's columns prove."""
        absent = {"", *MISSING, *(self._options.missing or ())}
        rows = _EVIDENCE_CELLS // len(self.names) + 5
        heads = (column[:rows].to_pylist() for column in self._grid.columns)
        return frozenset(filter(None, (proven_mark({*map(tidy, head)} - absent) for head in heads)))


def _data_rows(grid: Grid) -> Grid:
    """Leave out empty rows, and refuse a second header."""
    grid = grid.without(_rows_like(grid, dict.fromkeys(range(len(grid.columns)), "")))
    if not len(grid.lines):
        message = f"{grid.place} has a header but no rows"
        raise EvalspecError(message, hint="save the table again, with its data")
    names = {
        at: name
        for at, cell in enumerate(grid.preamble.header.cells)
        if (name := cell.strip(PADDING))
    }
    if len(names) > 1 and len(repeats := _rows_like(grid, names)):
        message = f"the header is repeated in {grid.locate(repeats[0])}"
        raise EvalspecError(message, hint="delete it there, as when files were joined end to end")
    return grid


def _without_totals(grid: Grid, options: ReadOptions) -> Grid:
    rows = [] if options.totals == "keep" else find_totals(grid.columns, options)
    if not rows:
        idle = f'`totals = "drop"` finds no row of totals in {grid.place.brief}.'
        return grid.noting("option-unused", idle) if options.totals == "drop" else grid
    label = next(filter(None, (tidy(column[rows[0]].as_py()) for column in grid.columns)))
    if options.totals != "drop":
        keep, drop = (options.way_out(f'totals = "{word}"') for word in ("keep", "drop"))
        raise EvalspecError(
            f"{grid.locate(rows[0])}, which starts with {quoted(label)}, "
            "looks like a total of other rows",
            hint=f"if it is a total, {drop}; if it is data, {keep}",
        )
    first = grid.place.brief.line(grid.lines[rows[0]])
    message = f"Left out {counted(len(rows), 'row')} of totals, from {first}."
    return grid.without(np.array(rows)).noting("totals-dropped", message)


def _rows_like(grid: Grid, wanted: dict[int, str]) -> Ints:
    """The rows that have these cells in these columns."""
    (at, cell), *others = wanted.items()
    rows = np.flatnonzero(_holds(grid.columns[at], cell))
    for at, cell in others:
        if not len(rows):
            break
        column = grid.columns[at]
        rows = rows[_holds(column if len(rows) == len(column) else column.take(rows), cell)]
    return rows


def _holds(column: pa.ChunkedArray, cell: str) -> Bools:
    def within(rows: slice) -> Bools:
        return pc.equal(pc.utf8_trim(column[rows], PADDING), cell).to_numpy()

    return np.concatenate(in_parts(within, len(column), _TRIM_FLOPS))
