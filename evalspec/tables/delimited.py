"""CSV, TSV and their relatives, as a grid of cells."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from evalspec import limits
from evalspec.arrays import Ints
from evalspec.decoding import decoded
from evalspec.errors import EvalspecError, counted
from evalspec.results.common import Note
from evalspec.tables import dialect
from evalspec.tables.grid import Grid, gather, without_footer
from evalspec.tables.header import Place, RawRow, find_header, is_blank
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import quoted, tidy

_ARROW_FROM = 50_000  # Characters. Below this, setting Arrow up takes longer than it saves.
_BLOCK = 1 << 22  # Bytes for one of Arrow's threads, which must hold a whole row.
_EXCEL_HINT = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*[\r\n]')
_SEPARATOR_NAMES = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons"}
_THOUSANDS = re.compile(r",\W?\d{1,3},\d{3}\b")
_DECIMAL_POINT = re.compile(r"-?\d*\.\d+")


@dialect.long_cells()
def read_delimited(raw: bytes, file: str, options: ReadOptions, mentioned: frozenset[str]) -> Grid:
    place = Place(file)
    text, encoding = _decode(raw, place, options.encoding)
    hint = _EXCEL_HINT.match(text)
    after = options.header - 1 if options.header else 1 if hint else 0
    sep = options.sep or (
        hint[1] if hint else dialect.find_separator(text, place, after, mentioned)
    )
    sample = dialect.sample(text, sep, place, after)
    header = find_header(sample, options.header, mentioned, place)
    titles = [record for record in sample if record.line < header.line]
    body = [record for record in sample if record.line > header.line]
    after = max(after, header.line + len(re.findall(r"\r\n?|\n", ",".join(header.cells))))
    notes: tuple[Note, ...] = ()
    if _has_row_names(header, body, sep, text):
        header = RawRow(header.line, ["", *header.cells])
        if not _starts_quoted(text, body[0]):
            why = f"The header of {place.brief} is one cell short, so rows start with their names."
            notes = (Note("row-names", why),)
    split = None
    if body and len(text) >= _ARROW_FROM and not options.footer:
        data = raw if encoding == "utf_8" and not raw.startswith(BOM_UTF8) else text.encode()
        split = _split_with_arrow(data, text, sep, body, len(header.cells))
    if split is None:
        rows = without_footer(dialect.records(text, sep, place, after), options.footer)
        split = gather(_as_wide_as(header, rows, sep, place, text), len(header.cells))
    limits.CELLS.check(len(split[0]) * len(split[1]))
    why = f"{place.brief} is read as Windows-1252; if its letters look wrong, set `encoding`."
    encoding_note = Note("encoding", why) if encoding == "cp1252" and not options.encoding else None
    return Grid(place, header, titles, *split, notes, sep not in ";\t|", encoding_note)


def _decode(raw: bytes, place: Place, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    best = decoded(raw, encoding)
    text = "" if best is None else str(best).removeprefix("\ufeff")
    if best is None or text.count("\0", 0, 1000) > len(text[:1000]) / 4:
        raise EvalspecError(
            f"{place} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}",
            hint='if it is a table, give `data` its encoding, as in `with encoding = "utf-16-le"`',
        )
    return text, best.encoding


def _has_row_names(header: RawRow, body: Sequence[RawRow], sep: str, text: str) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R writes them."""
    longer = [record for record in body if len(record.cells) == len(header.cells) + 1]
    if 2 * len(longer) <= len(body) or is_blank([record.cells[-1] for record in longer]):
        return False
    labels = {tidy(record.cells[0]) for record in longer}
    if len(labels) < len(longer) or "" in labels:
        return False
    if _starts_quoted(text, body[0]):
        return True
    if sep != ",":  # Measurements in front mean that it is the last name that is lost.
        return not any(map(_DECIMAL_POINT.fullmatch, labels))
    # The extra cell may also be the second half of `2,5` or `1,200`.
    points = any(_DECIMAL_POINT.fullmatch(cell) for record in longer for cell in record.cells)
    thousands = all(_THOUSANDS.search(",".join(record.cells)) for record in longer)
    return all(map(str.isdigit, labels)) and points and not thousands


def _line_start(text: str, line: int) -> int:
    return next(islice(dialect.LINE.finditer(text), line - 1, None)).start()


def _starts_quoted(text: str, record: RawRow) -> bool:
    return text.startswith('"', _line_start(text, record.line))


def _as_wide_as(
    header: RawRow, rows: Iterable[RawRow], sep: str, place: Place, text: str
) -> Iterator[RawRow]:
    """The rows, which may differ from the header only by empty cells at their ends."""
    width = len(header.cells)
    named = max((at for at, cell in enumerate(header.cells, 1) if tidy(cell)), default=width)
    rows = iter(rows)
    for position, record in enumerate(rows, 1):
        cells = record.cells
        if len(cells) == width:
            yield record
        elif len(cells) >= named and is_blank(cells[width:]):
            yield RawRow(record.line, (cells + [""] * width)[:width])
        else:
            start = quoted(tidy(sep.join(cells)))
            message = (
                f"row {position} ({place.line(record.line)}) has {counted(len(cells), 'cell')}, "
                f"but the header has {named}: {start}"
            )
            rest = len(list(islice(rows, 10)))
            raise EvalspecError(message, hint=_ragged_hint(len(cells) > width, rest, sep, text))


def _ragged_hint(too_long: bool, rows_below: int, sep: str, text: str) -> str:
    signs = _SEPARATOR_NAMES.get(sep, f"`{sep}`")
    if too_long:
        return (
            f"put quotes around cells that hold {signs}, and give each column a cell in the "
            "header; or set `sep` or `header` on `data`"
        )
    if not rows_below and not text.endswith(("\n", "\r")):
        return "the file may be truncated; to leave the row out, add `with footer = 1` to `data`"
    if rows_below < 10:
        footer = f"`with footer = {rows_below + 1}`"
        return f"give the row all its cells; or, if the data end above it, add {footer} to `data`"
    return "give the row all its cells, empty ones too; or set `sep` or `header` on `data`"


def _split_with_arrow(
    data: bytes, text: str, sep: str, body: Sequence[RawRow], width: int
) -> tuple[list[pa.ChunkedArray], Ints] | None:
    """The same cells as `dialect.records` gives, much sooner, if each line is one regular row."""
    start = len(text[: _line_start(text, body[0].line)].encode())
    blank = re.search(rb"[\r\n][ \t\r\n\x1a]*\Z", data[-1000:])
    end = len(data) - (len(blank[0]) if blank else 0)
    has_quotes = data.find(b'"', start) >= 0
    if data.startswith(BOM_UTF8, start):  # Arrow would take it for the file's own.
        return None
    if (has_quotes or sep == " ") and _would_mislead_arrow(data, sep):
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
    if has_quotes:
        # Fewer rows than lines, or an odd quote in the last, may mean that one was left open.
        last = data[data.rfind(b"\n", 0, end) + 1 :]
        if len(table) != data.count(b"\n", start, end) + 1 or last.count(b'"') % 2:
            return None
        # A carriage return inside a cell starts a line of the file, but not a row.
        if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
            return None
    return table.columns, np.arange(len(table)) + body[0].line


def _would_mislead_arrow(data: bytes, sep: str) -> bool:
    """Arrow does not skip the spaces in front of a cell, nor know of R's escaped quote."""
    if sep == " ":
        return any(sign in data for sign in (b"  ", b"\n ", b" \n", b'\\"'))
    if b" " not in data or b' "' not in data:  # The quicker searches, which most files fail.
        return False
    return any(sign in data for sign in (f'{sep} "'.encode(), b'  "', b'\n "'))
