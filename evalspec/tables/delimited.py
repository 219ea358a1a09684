"""CSV, TSV and their relatives, as a grid of cells."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from evalspec import limits
from evalspec.decoding import decoded
from evalspec.errors import EvalspecError, counted
from evalspec.results.common import Note
from evalspec.tables import bulk, dialect, spaced
from evalspec.tables.grid import Grid, gather, without_footer
from evalspec.tables.header import SAMPLE, Place, RawRow, find_header, is_blank
from evalspec.tables.labels import find_labels
from evalspec.tables.options import ReadOptions
from evalspec.tables.preamble import Preamble
from evalspec.tables.reading import quoted, tidy

_ARROW_FROM = 50_000  # Characters. Below this, setting Arrow up takes longer than it saves.
_TOP = 1 << 22  # Bytes of a large file that are decoded to find its header.
_EXCEL_HINT = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*[\r\n]')
_SEPARATOR_NAMES = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons"}
_GUESSED_ENCODINGS = {"cp1252": "Windows-1252", "latin_1": "Latin-1"}
_THOUSANDS = re.compile(r",\W?\d{1,3},\d{3}\b")
_DECIMAL_POINT = re.compile(r"-?\d*\.\d+")


@dialect.long_cells()
def read_delimited(raw: bytes, file: str, options: ReadOptions, mentioned: frozenset[str]) -> Grid:
    read = partial(_read, raw, Place(file), options, mentioned)
    if len(raw) > 2 * _TOP and raw.isascii() and b"\\" not in raw:
        # Its bytes are its text, and Arrow reads those. A fault is worded from the whole of it.
        with suppress(EvalspecError, _NeedsWholeError):
            return read(raw[:_TOP])
    return read(raw)


class _NeedsWholeError(Exception):
    """The top of a file does not show its shape, or its rows are not regular."""


def _read(
    raw: bytes, place: Place, options: ReadOptions, mentioned: frozenset[str], top: bytes
) -> Grid:
    written, encoding = _decode(top, place, options)
    text = dialect.with_doubled_quotes(written)
    hint = _EXCEL_HINT.match(text)
    comments = [] if options.header else dialect.far_comments(text)
    after = options.header - 1 if options.header else comments[-1].line if comments else bool(hint)
    sep = options.sep or (
        hint[1]
        if hint
        else dialect.find_separator(text, place, after, mentioned, options.header != 0)
    )
    sample = dialect.sample(text, sep, place, after)
    titles, header = _titles_and_header(sample, sep, options, mentioned, place)
    body = [record for record in sample if record.line > header.line]
    notes: tuple[Note, ...] = ()
    if options.sep and all(len(record.cells) == 1 for record in sample):
        notes = (Note("option-unused", f"`sep` finds no cells to separate in {place.brief}."),)
    elif _has_row_names(header, body, sep, text):
        header = RawRow(header.line, ["", *header.cells])
        if not _starts_quoted(text, body[0]):
            why = f"The header of {place.brief} is one cell short, so rows start with their names."
            notes = (Note("row-names", why),)
    preamble = Preamble([*comments, *titles], header, find_labels(header, body, options, place))
    body = body[len(preamble.labels) :]
    after = body[0].line - 1 if body else max(sample[-1].end, options.last_label or 0)
    split = None
    if body and len(text) >= _ARROW_FROM:
        is_raw = text is written and encoding == "utf_8" and not raw.startswith(BOM_UTF8)
        if top is not raw and not (is_raw and _has_lines_below(text, sample[-1].end + SAMPLE)):
            raise _NeedsWholeError
        start = len(text[: _line_start(text, body[0].line)].encode())
        data = raw if is_raw else text.encode()
        if found := bulk.split_rows(data, start, sep, len(header.cells), options.footer):
            split = found[0], found[1] + body[0].line
    if split is None and top is not raw:
        raise _NeedsWholeError
    if split is None:
        rows = without_footer(dialect.records(text, sep, place, after), options.footer)
        split = gather(_as_wide_as(header, rows, sep, place, text, options), len(header.cells))
    limits.CELLS.check(len(split[0]) * len(split[1]))
    encoding_note = None
    if not options.encoding and (guess := _GUESSED_ENCODINGS.get(encoding)):
        why = f"{place.brief} is read as {guess}; if its letters look wrong, set `encoding`."
        encoding_note = Note("encoding", why)
    return Grid(place, preamble, *split, notes, sep not in ";\t|", encoding_note)


def _titles_and_header(
    sample: list[RawRow], sep: str, options: ReadOptions, mentioned: frozenset[str], place: Place
) -> tuple[list[RawRow], RawRow]:
    prose: list[RawRow] = []
    header = None
    if sep == " " and not options.header:
        prose, header = spaced.top_of(sample, options.header is None, mentioned)
    rest = sample[len(prose) :]
    header = header or find_header(rest, options, mentioned, place)
    above = header.line + (options.header == 0)
    return [*prose, *(record for record in rest if record.line < above)], header


def _decode(raw: bytes, place: Place, options: ReadOptions) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    best = decoded(raw, options.encoding)
    text = "" if best is None else str(best).removeprefix("\ufeff")
    if best is not None and text.count("\0", 0, 1000) <= len(text[:1000]) / 4:
        return text, best.encoding
    hint = "remove `encoding`, or correct it" if options.encoding else "save the table as CSV"
    for wide in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if re.search("[\r\n]", raw[:100_000].decode(wide, "ignore")) and decoded(raw, wide):
            hint = options.way_out(f'encoding = "{wide}"')
            break
    tried = options.encoding or "UTF-8, UTF-16, Windows-1252 or Latin-1"
    raise EvalspecError(f"{place} is not text in {tried}", hint=hint)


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


def _has_lines_below(text: str, line: int) -> bool:
    return any(islice(dialect.LINE.finditer(text), line, None))


def _starts_quoted(text: str, record: RawRow) -> bool:
    return text.startswith('"', _line_start(text, record.line))


def _as_wide_as(
    header: RawRow, rows: Iterable[RawRow], sep: str, place: Place, text: str, options: ReadOptions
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
            hint = _ragged_hint(len(cells) > width, rest, sep, text, options)
            raise EvalspecError(message, hint=hint)


def _ragged_hint(too_long: bool, rows_below: int, sep: str, text: str, options: ReadOptions) -> str:
    signs = _SEPARATOR_NAMES.get(sep, f"`{sep}`")
    if too_long:
        return (
            f"put quotes around cells that hold {signs}, and give each column a cell in the "
            "header; or set `sep` or `header` on `data`"
        )
    footer = options.way_out(f"footer = {options.footer + rows_below + 1}")
    if not rows_below and not text.endswith(("\n", "\r")):
        return f"the file may be truncated, so save it again; or, to leave the row out, {footer}"
    if rows_below < 10:
        return f"give the row all its cells; or, if the data end above it, {footer}"
    return "give the row all its cells, empty ones too; or set `sep` or `header` on `data`"
