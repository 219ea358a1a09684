"""Notes for the options that match no cell, which is most often a slip of the pen."""

import re
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from evalspec.errors import listed
from evalspec.results.common import Note
from evalspec.tables.dates import parse_date
from evalspec.tables.flags import without_flag
from evalspec.tables.numbers import parse_number
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import MISSING, PADDING, quoted, tidy

_PIECE = 20_000  # Rows.


def _has_short_year(cell: str) -> bool:
    date = parse_date(cell)
    return date is not None and date.short


# For each option: what it settles, a pattern that finds such cells quickly, and the exact test.
_SETTLED: dict[str, tuple[str, str, Callable[[str], object]]] = {
    "decimal": ("number written with a point or a comma", r"[.,]\d", parse_number),
    "dates": ("date whose order is in doubt", r"^\W*\d\d?[-/.]\d\d?[-/.]\d", parse_date),
    "last_year": ("year of two digits", r"\w\D\d\d(\D|$)", _has_short_year),
}


def idle_notes(
    options: ReadOptions, table: str, columns: Callable[[], Iterator[pa.ChunkedArray]]
) -> tuple[Note, ...]:
    """`columns` goes through the table's columns anew at each call."""

    def finds(pattern: str, test: Callable[[str], object]) -> bool:
        return any(test(cell) for column in columns() for cell in _cells_like(column, pattern))

    def is_flag(flag: str) -> bool:
        return finds(re.escape(flag), lambda cell: flag in without_flag(cell, options.flags)[1])

    missing = [
        spelling
        for spelling in options.missing or ()
        if spelling not in ("", *MISSING)
        if not any(_holds(column, tidy(spelling), options.flags) for column in columns())
    ]
    flags = [flag for flag in options.flags if not is_flag(flag)]
    messages = [
        f"`{option}` lists {listed([*map(quoted, idle)])}, which no cell of {table} matches."
        for option, idle in (("missing", missing), ("flags", flags))
        if idle
    ]
    messages += [
        f"`{option}` finds no {what} in {table}."
        for option, (what, pattern, test) in _SETTLED.items()
        if getattr(options, option) and not finds(pattern, test)
    ]
    return tuple(Note("option-unused", message) for message in messages)


def _holds(column: pa.ChunkedArray, spelling: str, flags: tuple[str, ...]) -> bool:
    """Whether an entry of `missing` matches any cell. A number does however it is written."""
    number = parse_number(spelling)
    if column.type not in (pa.string(), pa.large_string()):
        values = column.cast(pa.float64(), safe=False).to_numpy()
        return number is not None and number.value(number.marks[0]) in values
    if pc.any(pc.equal(pc.utf8_trim(column, PADDING), spelling)).as_py():
        return True
    # Few cells have the same letters and digits, so only those need to be parsed.
    signs = re.findall("[1-9]" if number else "[0-9A-Za-z]", spelling)
    gap = r"[\D0]*" if number else ".*"
    pattern = f"(?s)^{gap}{gap.join(signs)}{gap}([eE].*)?$"
    cells = {without_flag(cell, flags)[0] for cell in _cells_like(column, pattern)}
    if number is None:
        return spelling in cells
    others = filter(None, map(parse_number, cells))
    wanted = number.value(number.marks[0])
    return any(other.value(mark) == wanted for other in others for mark in other.marks)


def _cells_like(column: pa.ChunkedArray, pattern: str) -> Iterator[str]:
    """Piece by piece, since the first match ends most searches."""
    if column.type in (pa.string(), pa.large_string()):
        for start in range(0, len(column), _PIECE):
            piece = column[start : start + _PIECE]
            found = piece.filter(pc.match_substring_regex(piece, pattern))
            yield from map(tidy, found.unique().to_pylist())
