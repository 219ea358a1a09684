"""The short way through a long column of bare numbers or ISO dates.

Each function returns None on meeting anything that needs thought, and `cells` then does the
thinking, so this module changes no result.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalspec.arrays import Floats
from evalspec.column import Column
from evalspec.spreading import in_parts
from evalspec.tables.dates import SECONDS_A_DAY
from evalspec.tables.numbers import EXACT_INTEGERS, doubts_comma, proven_mark, takes_point
from evalspec.tables.reading import ColumnContext

_GLANCE = 20  # Cells looked at first, since a cast that fails takes longer than one that works.
_CAST_FLOPS = 2000  # Parsing a number takes as long as so many.
_BARE_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")
_ISO_DATE = re.compile(r"[12]\d{3}-\d\d-\d\d([T ][\d:.]{5,15}Z?)?")


def read_plain(cells: pa.ChunkedArray, missing: set[str], context: ColumnContext) -> Column | None:
    written = cells[:_GLANCE].to_pylist()
    glance = [cell.strip() for cell in written if cell.strip() not in missing]
    numbers = all(map(_BARE_NUMBER.fullmatch, glance))
    if not glance or not (numbers or all(map(_ISO_DATE.fullmatch, glance))):
        return None
    if any(cell != cell.strip() for cell in written):
        cells = pc.ascii_trim_whitespace(cells)

    def convert(cells: pa.ChunkedArray) -> Column | None:
        try:
            return _numbers(cells, glance, context) if numbers else _dates(cells, glance[0])
        except pa.ArrowInvalid:
            return None

    # Looking for missing cells takes as long as converting, and a cast fails early on one.
    surely_fail = not any(char.isdigit() for spelling in missing for char in spelling)
    if surely_fail and len(glance) == len(written) and (column := convert(cells)):
        return column
    return convert(pc.if_else(pc.is_in(cells, pa.array(missing, cells.type)), None, cells))


def _numbers(cells: pa.ChunkedArray, glance: list[str], context: ColumnContext) -> Column | None:
    mark = proven_mark(glance)
    if mark == "," and doubts_comma(glance, context):
        return None
    if mark != "." and pc.any(pointed := pc.match_substring(cells, ".")).as_py():
        later = proven_mark(cell.strip() for cell in cells.filter(pointed)[:_GLANCE].to_pylist())
        if mark or not (later == "." or context.options.decimal or takes_point(context)):
            return None
        mark = "."
    if mark and context.options.decimal not in (mark, None):
        return None
    if (values := _ordinary_values(cells, mark)) is None:
        return None
    could_be_codes = not mark and len({*map(len, glance)}) == 1 and len(glance[0]) > 2
    if could_be_codes and pc.any(pc.starts_with(cells, "0")).as_py():
        return None
    return Column("number", values)


def _ordinary_values(cells: pa.ChunkedArray, mark: str | None) -> Floats | None:
    """None if any is infinite, too large a whole number, or `nan` written among the numbers."""
    values = np.empty(len(cells))

    def fill(rows: slice) -> bool:
        part = pc.replace_substring(cells[rows], ",", ".") if mark == "," else cells[rows]
        values[rows] = found = pc.cast(part, pa.float64()).to_numpy()
        ordinary = np.abs(found) < (np.inf if mark else EXACT_INTEGERS)
        return bool(np.count_nonzero(ordinary) + part.null_count == len(part))

    return values if all(in_parts(fill, len(cells), _CAST_FLOPS)) else None


def _dates(cells: pa.ChunkedArray, first: str) -> Column | None:
    utc = first.endswith("Z")
    if utc and not pc.all(pc.ends_with(cells, "Z")).as_py():
        return None
    moments = pc.cast(cells, pa.timestamp("us", "UTC" if utc else None)).to_numpy()
    return Column("date", days_from_1970(moments))


def days_from_1970(moments: np.ndarray[tuple[int], np.dtype[np.datetime64]]) -> Floats:
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s") / SECONDS_A_DAY
