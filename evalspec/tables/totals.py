"""Find rows that sum up other rows, which a model would take for huge observations."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalspec.tables.cells import read_cells
from evalspec.tables.numbers import parse_number
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import CellError, ColumnContext, tidy

_TOTAL = (
    "(grand |sub-? ?)?totals?|sum|summe|gesamt|gesamtergebnis|insgesamt|totale|totaal|totalt|"
    "somme|suma|summa|razem|итого|всего|合计|总计|合計|総計|합계"
)
_SURE_LABEL = re.compile(rf"({_TOTAL}|mean|average)( ?\(.*\))? ?:?", re.IGNORECASE)
# Also `Total sales` and `North total`, which could be data: the figures must bear these out.
_LIKELY_LABEL = rf"(?i)^\s*(({_TOTAL}|all|overall)([\s:(].*)?|.* total\s*)$"
_LAST_ROWS = 3
_LABEL_COLUMNS = 2


def find_totals(columns: Sequence[pa.ChunkedArray], options: ReadOptions) -> list[int]:
    """The positions of the rows that are totals, by their labels or their figures."""
    rows = len(columns[0])
    if rows < 3 or len(columns) < 2:
        return []
    found = {row for row in range(max(rows - _LAST_ROWS, 2), rows) if _is_labelled(columns, row)}
    if rows - 1 not in found:  # Above the end, a label alone proves nothing.
        found.clear()
    last = [tidy(column[-1].as_py()) for column in columns]
    suspect = not last[0] or any(re.match(_LIKELY_LABEL, cell) for cell in last)
    if suspect and _adds_up(columns, rows - 1, slice(rows - 1), options):
        found.add(rows - 1)
    for column in columns[:_LABEL_COLUMNS]:
        labelled = _likely_rows(column)
        if labelled and _adds_up(columns, labelled[0], _summed_by_first(labelled), options):
            found.update(labelled)
    return sorted(found)


def _is_labelled(columns: Sequence[pa.ChunkedArray], row: int) -> bool:
    """Whether the row starts with a word for a total that is not just a level of its column."""
    for column in columns:
        if cell := tidy(column[row].as_py()):
            is_label = bool(_SURE_LABEL.fullmatch(cell))
            return is_label and pc.sum(pc.equal(column, column[row])).as_py() == 1
    return False


def _likely_rows(column: pa.ChunkedArray) -> list[int]:
    if len(column) > 10_000 and all(parse_number(column[row].as_py()) for row in (0, -1)):
        return []  # Not a column of labels, and too long to search for nothing.
    return np.flatnonzero(pc.match_substring_regex(column, _LIKELY_LABEL).to_numpy()).tolist()


def _summed_by_first(labelled: list[int]) -> slice:
    """The rows above the first label; or, if it is on top, those down to the next."""
    if labelled[0]:
        return slice(labelled[0])
    return slice(1, labelled[1] if len(labelled) > 1 else None)


def _adds_up(
    columns: Sequence[pa.ChunkedArray], row: int, summed: slice, options: ReadOptions
) -> bool:
    """Whether at least half of the row's numbers are the sums of two or more in those rows."""
    verdicts = []
    for column in columns:
        if not parse_number(tidy(column[row].as_py())):
            continue
        cells = pa.chunked_array([*column[row : row + 1].chunks, *column[summed].chunks])
        try:
            values = read_cells(cells, ColumnContext("", options, "numbers")).column.values
        except CellError:
            continue
        total, parts = values[0], values[1:][np.nan_to_num(values[1:]) != 0]
        with np.errstate(over="ignore", invalid="ignore"):
            close = abs(parts.sum() - total) <= 1e-4 * abs(total)
        # 1, 2, 3 is more often a count of rows than a sum.
        verdicts.append(len(parts) > 1 and close and abs(total) > 3)
    return any(verdicts) and 2 * sum(verdicts) >= len(verdicts)
