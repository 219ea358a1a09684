"""A result's table as CSV, at full precision."""

import io

import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

# A spreadsheet runs a cell that starts so, unless it is a plain number or has no letters or digits.
_FORMULA = r"^\s*[-+=@]"
_HARMLESS = r"^\s*(?:[-+][\d.,]+(?:[eE][-+]?\d+)?%?|[-+]+|[-+]Inf)\s*$"
_ROWS_AT_ONCE = 2**15  # So that a large table is never copied whole.


def to_csv(frame: pd.DataFrame) -> bytes:
    """A named index is the first column, or columns."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = _as_text(pa.array([str(name) for name in frame.columns])).to_pylist()
    table = pa.table([pa.array(column, from_pandas=True) for _, column in frame.items()], names)
    file = io.BytesIO()
    for start in range(0, max(1, len(table)), _ROWS_AT_ONCE):
        columns = map(_as_text, table.slice(start, _ROWS_AT_ONCE).columns)
        csv.write_csv(pa.table([*columns], names), file, csv.WriteOptions(include_header=not start))
    return file.getvalue()


def _as_text(column: pa.Array) -> pa.Array:
    """An apostrophe before each text that a spreadsheet would take for a formula."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    matches = (compute.match_substring_regex(column, each) for each in (_FORMULA, _HARMLESS))
    quoted = compute.utf8_replace_slice(column, 0, 0, "'")
    return compute.if_else(compute.and_not(*matches), quoted, column)
