"""The short way through the rows of a long text file, with Arrow's reader.

It gives the cells that `dialect.records` would, ten times sooner, or None if the rows are not
regular. Arrow cannot say on which line a fault lies, so `dialect.records` then finds it.
"""

import re
from codecs import BOM_UTF8

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evalspec.arrays import Ints
from evalspec.tables import dialect
from evalspec.tables.header import Place

_BLOCK = 1 << 22  # Bytes for one of Arrow's threads, which must hold a whole row.
_PADDED = (b"  ", b"\n ", b"\r ", b" \n", b" \r")
_TAIL = 100_000  # Bytes, in which a footer is looked for.


def split_rows(
    data: bytes, start: int, sep: str, width: int, footer: int
) -> tuple[list[pa.ChunkedArray], Ints] | None:
    """The columns of the rows from byte `start` on, and the line of each row, counted from 0."""
    if data.startswith(BOM_UTF8, start):  # Arrow would take it for the file's own.
        return None
    has_quotes = data.find(b'"', start) >= 0
    if has_quotes and sep == " ":
        if data.startswith(b" ", start) or any(data.find(sign, start) >= 0 for sign in _PADDED):
            return None
    elif sep == " ":
        data, start = _with_single_spaces(data[start:]), 0
    elif has_quotes and _may_pad_quotes(data, start, sep):
        # Arrow takes a quote for a letter of the cell if spaces come first.
        quoted_cell = rb'([%s\r\n]) *+("(?:[^"]++|"")*+")' % re.escape(sep.encode())
        data, start = b"".join(re.split(quoted_cell, b"\n" + data[start:])), 1
    end = _end_of_rows(data, sep, footer)
    if end <= start:
        return None
    names = [str(at) for at in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:end]),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=_BLOCK, use_threads=end > _BLOCK
            ),
            pyarrow.csv.ParseOptions(
                delimiter=sep, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    lines = _lines_of_rows(table, data, start, end, sep) if has_quotes else np.arange(len(table))
    return None if lines is None else (table.columns, lines)


def _may_pad_quotes(data: bytes, start: int, sep: str) -> bool:
    if data.find(b' "', start) < 0:  # The one quick search that most files need.
        return False
    signs = (f'{before} "'.encode() for before in (sep, " ", "\r", "\n"))
    return data.startswith(b" ", start) or any(data.find(sign, start) >= 0 for sign in signs)


def _with_single_spaces(rows: bytes) -> bytes:
    """Columns that were aligned with spaces, with just one between cells."""
    signs = np.frombuffer(b"\n" + rows + b"\n", np.uint8)
    for shift, gaps in ((1, b" \r\n"), (-1, b"\r\n")):
        beside = np.roll(signs, shift)
        signs = signs[(signs != ord(" ")) | np.all([beside != gap for gap in gaps], axis=0)]
    return signs[1:-1].tobytes()


def _end_of_rows(data: bytes, sep: str, footer: int) -> int:
    """Where the footer and the last empty lines start; 0 if their quotes leave that in doubt."""
    end, tail = len(data), data[-_TAIL:].splitlines(keepends=True)[1:]
    while footer:
        line = tail.pop() if tail else b'"'
        if line.count(b'"') % 2:
            return 0
        footer -= any(dialect.records(line.decode(), sep, Place("")))
        end -= len(line)
    blank = re.search(rb"[\r\n][ \t\r\n\x1a]*\Z", data[max(0, end - 1000) : end])
    return end - (len(blank[0]) if blank else 0)


def _lines_of_rows(table: pa.Table, data: bytes, start: int, end: int, sep: str) -> Ints | None:
    """The line of each row, from 0. None if a quote was left open, which Arrow lets pass."""
    signs = np.frombuffer(data, np.uint8)[start:end]
    ends = np.flatnonzero(signs == ord("\n"))
    if b"\r" in data:  # Alone, a carriage return ends a line too.
        returns = np.flatnonzero(signs[:-1] == ord("\r"))
        ends = np.sort(np.append(ends, returns[signs[returns + 1] != ord("\n")]))
    heights = np.ones(len(table), int)
    for column in table.columns if len(ends) >= len(table) else ():
        first = 0
        for chunk in column.chunks:
            if np.frombuffer(chunk.buffers()[2] or b"", np.uint8).min(initial=255) <= ord("\r"):
                breaks = pc.count_substring_regex(chunk, r"\r\n?|\n")
                heights[first : first + len(chunk)] += breaks.to_numpy()
            first += len(chunk)
    if heights.sum() != len(ends) + 1:
        return None
    lines = np.cumsum(heights) - heights
    offsets = np.append(np.append(0, ends + 1)[lines], len(signs)).astype(np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(signs)]
    records = pa.Array.from_buffers(pa.large_binary(), len(table), buffers)
    # An open quote makes a cell of several lines, unless it is in the last row.
    suspects = records.take(np.append(np.flatnonzero(heights > 1), len(table) - 1))
    sign = f"\\x{ord(sep):02x}"
    cell = rf'("([^"]|"")*"|([^"{sign}\r\n][^{sign}\r\n]*)?)'
    is_sound = pc.match_substring_regex(suspects, rf"^{cell}({sign}{cell})*[\r\n]*$")
    return lines if pc.all(is_sound).as_py() else None
