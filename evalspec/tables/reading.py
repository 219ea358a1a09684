"""What the readers of numbers, dates and text take and give."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa

from evalspec.column import Column
from evalspec.errors import EvalspecError
from evalspec.results.common import Note
from evalspec.tables.options import ReadOptions, list_setting

MISSING = ("NA", "N/A", "NaN", "null", "?")
_MISSING_IN_ANY_CASE = {spelling.casefold() for spelling in (*MISSING, "#N/A", "<NA>", "NaT")}
NOTHING = re.compile(r"[-–—.:*…]+")  # What stands where there is no figure, or no unit.
# What can surround a value unseen: white space, NUL, a zero-width space, a byte-order mark.
PADDING = " \t\r\n\v\f\0\x1a\xa0\u2007\u2009\u202f\u3000\u200b\ufeff"
# What people and codebooks write where there is no answer or no measurement.
NO_ANSWER = re.compile(
    r"(?i)\b(refus\w*|do(n.?t| not) know|no (answer|response|data|reply)|non-?response|missing|"
    r"not (applicable|available|asked|answered|stated|sure|known|ascertained|in universe|"
    r"measured|recorded|detected|done|tested|reported)|inap\w*|unknown|absent|skipped|declined|"
    r"prefer not|n[./]?[ad]|dk|niu|iap|bdl|tb[ad]|pending|keine angabe|wei(ß|ss) nicht|"
    r"ne sait pas|no sabe|no contesta)\b"
)
_QUOTED_LENGTH = 40
_LONGEST_SETTING = 600  # Characters. Nobody would paste more.


@dataclass(frozen=True)
class ColumnContext:
    """What is known of a column, apart from its cells."""

    name: str
    options: ReadOptions
    declared: str | None = None  # "text" or "numbers", where that option lists the column.
    in_memory: bool = False  # A DataFrame takes no options, so its way out is to change it.
    takes_flags: bool = False  # Only text files and workbooks do.
    point_is_usual: bool = True  # False where cells are separated as decimal commas require.
    marks_elsewhere: Callable[[], frozenset[str]] = frozenset  # Proven by the other columns.

    @property
    def has_usual_missing(self) -> bool:
        """Whether `missing` leaves the usual spellings in force, or only adds to them."""
        return self.options.missing is None or {*MISSING} <= {*self.options.missing}

    def way_out(self, setting: str | None, in_frame: str) -> str:
        if self.in_memory:
            return f"{in_frame} in the frame"
        if setting is None or len(setting) > _LONGEST_SETTING:
            return f"{in_frame} in the file"
        return self.options.way_out(setting)

    def as_text(self) -> str:
        setting = list_setting("text", [*self.options.text, self.name])
        return self.way_out(setting, "make it a category" if self.in_memory else "rename it")

    def as_numbers(self) -> str:
        setting = list_setting("numbers", [*self.options.numbers, self.name])
        return self.way_out(setting, "convert it to numbers")

    def as_missing(self, cells: Sequence[str]) -> str:
        return self.way_out(self.missing_setting(cells), "leave such cells empty")

    def missing_setting(self, cells: Sequence[str]) -> str | None:
        """The option replaces the usual spellings, which other cells may rely on."""
        kept = MISSING if self.options.missing is None else self.options.missing
        return list_setting("missing", [*cells, *kept])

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


class NestedError(EvalspecError):
    """A column whose cells are lists or records."""

    def __init__(self, name: str, file: str) -> None:
        message = f"column `{name}` of {file} holds lists or records, not single values"
        super().__init__(message, hint="give each of their parts a column of its own")

    def __reduce__(self) -> tuple[type[EvalspecError], tuple[object, ...]]:
        return EvalspecError, (self.message, self.span, self.hint)


@contextmanager
def as_damage(file: str, form: str) -> Iterator[None]:
    """Each library has its own ways to fail on a broken file, down to a panic in Rust."""
    try:
        yield
    except (EvalspecError, KeyboardInterrupt, SystemExit):
        raise
    except MemoryError:
        hint = "use fewer rows; or save it again, since a damaged file can claim any size"
        raise EvalspecError(f"{file} does not fit in memory", hint=hint) from None
    except BaseException as error:
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        hint = "save it again, or copy it again: it may be truncated or damaged"
        raise EvalspecError(f"{file} cannot be read as {form}: {reason}", hint=hint) from None


def tidy(cell: str) -> str:
    """The cell without the differences that nobody can see."""
    cell = cell.strip(PADDING).replace("\r\n", "\n").replace("\r", "\n")
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell.replace("\xa0", " "))


def is_usual_missing(cell: str) -> bool:
    """Among numbers and dates, that is. `Na` can be a level."""
    return cell.casefold() in _MISSING_IN_ANY_CASE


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
