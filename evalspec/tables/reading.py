"""What the readers of numbers, dates and text take and give."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa

from evalspec.column import Column
from evalspec.results.common import Note
from evalspec.tables.options import ReadOptions

MISSING = ("NA", "N/A", "NaN", "null", "?")
# What can surround a value unseen: white space, NUL, a zero-width space, a byte-order mark.
PADDING = " \t\r\n\v\f\0\x1a\xa0\u2007\u2009\u202f\u3000\u200b\ufeff"
_QUOTED_LENGTH = 40


@dataclass(frozen=True)
class ColumnContext:
    """What is known of a column, apart from its cells."""

    name: str
    options: ReadOptions
    declared: str | None = None  # "text" or "numbers", where that option lists the column.
    in_memory: bool = False  # A DataFrame takes no options, so its way out is in pandas.
    point_is_usual: bool = True  # False where cells are separated as decimal commas require.
    marks_elsewhere: Callable[[], frozenset[str]] = frozenset  # Proven by the other columns.

    def way_out(self, option: str, in_pandas: str) -> str:
        return f"{in_pandas} in pandas" if self.in_memory else f"add `with {option}` to `data`"

    def as_text(self) -> str:
        return self.way_out(f'text = ["{self.name}"]', 'use `astype("category")`')

    def note(self, code: str, predicate: str) -> Note:
        return Note(code, f"`{self.name}` {predicate}.")


@dataclass(frozen=True)
class Reading:
    column: Column
    notes: tuple[Note, ...] = ()
    cells: pa.ChunkedArray | None = None  # As they were written, if they were.


class CellError(Exception):
    """A cell that cannot be read. `problem` is a clause that follows the cell and its place."""

    def __init__(self, cell: str, problem: str, hint: str, row: int = 0) -> None:
        super().__init__(cell, problem, hint, row)
        self.cell = cell
        self.problem = problem
        self.hint = hint
        self.row = row


def tidy(cell: str) -> str:
    """The cell without the differences that nobody can see."""
    cell = cell.strip(PADDING).replace("\r\n", "\n").replace("\r", "\n")
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell.replace("\xa0", " "))


def quoted(cell: str) -> str:
    """A cell for a message, cut short if it is long."""
    return f"`{cell}`" if len(cell) <= _QUOTED_LENGTH else f"`{cell[:_QUOTED_LENGTH]}…`"


def written(value: object, decimal: str | None = None) -> str:
    """A value of a workbook or a DataFrame as the cell that a text file would have for it."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | Decimal):
        return str(value).removesuffix(".0").replace(".", decimal or ".")
    # Arrow refuses half of a surrogate pair, which Python allows in a string.
    return str(value).encode(errors="backslashreplace").decode()
