"""The short way through a long column of bare numbers or ISO dates.

Each function returns None on meeting anything that needs thought, and `cells` then does the
thinking, so this module changes no result.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalspec.arrays import Floats
from evalspec.tables.column import Column
from evalspec.tables.dates import SECONDS_A_DAY
from evalspec.tables.numbers import EXACT_INTEGERS, parse_number

_GLANCE = 20  # Cells looked at first, since a cast that fails takes longer than one that works.
_BARE_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")
_ISO_DATE = re.compile(r"[12]\d{3}-\d\d-\d\d([T ][\d:.]{5,15}(?P<utc>Z)?)?")


def read_plain(cells: pa.ChunkedArray, missing: set[str], decimal: str | None) -> Column | None:
    written = cells[:_GLANCE].to_pylist()
    glance = [cell.strip() for cell in written if cell.strip() not in missing]
    numbers = all(map(_BARE_NUMBER.fullmatch, glance))
    if not glance or not (numbers or all(map(_ISO_DATE.fullmatch, glance))):
        return None
    if any(cell != cell.strip() for cell in written):
        cells = pc.ascii_trim_whitespace(cells)

    def convert(cells: pa.ChunkedArray) -> Column | None:
        try:
            return _numbers(cells, glance, decimal) if numbers else _dates(cells, glance[0])
        except pa.ArrowInvalid:
            return None

    # Looking for missing cells takes as long as converting, and a cast fails early on one.
    surely_fail = not any(char.isdigit() for spelling in missing for char in spelling)
    if surely_fail and len(glance) == len(written) and (column := convert(cells)):
        return column
    return convert(pc.if_else(pc.is_in(cells, pa.array(missing, cells.type)), None, cells))


def _numbers(cells: pa.ChunkedArray, glance: list[str], decimal: str | None) -> Column | None:
    parsed = (parse_number(cell) for cell in glance)
    proven = next((one.marks for one in parsed if one and len(one.marks) == 1), None)
    mark = decimal or proven
    if mark != "." and _anywhere(cells, "."):
        return None
    if mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    values: Floats = pc.cast(cells, pa.float64()).to_numpy()
    # NaN fails this test, so it also finds `nan` written among the numbers.
    ordinary = np.abs(values) < (np.inf if proven else EXACT_INTEGERS)
    if np.count_nonzero(ordinary) + cells.null_count < len(cells):
        return None
    if not proven and len({*map(len, glance)}) == 1 and len(glance[0]) > 2:
        return None if pc.any(pc.starts_with(cells, "0")).as_py() else Column("number", values)
    return Column("number", values)


def _anywhere(cells: pa.ChunkedArray, sign: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, sign)).as_py())


def _dates(cells: pa.ChunkedArray, first: str) -> Column | None:
    utc = first.endswith("Z")
    if utc and not pc.all(pc.ends_with(cells, "Z")).as_py():
        return None
    moments = pc.cast(cells, pa.timestamp("us", "UTC" if utc else None)).to_numpy()
    return Column("date", days_from_1970(moments))


def days_from_1970(moments: np.ndarray[tuple[int], np.dtype[np.datetime64]]) -> Floats:
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s") / SECONDS_A_DAY
