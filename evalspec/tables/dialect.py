"""Split text into records, and find the separator that does so."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile, islice, takewhile

from evalspec.errors import EvalspecError
from evalspec.host import shared_by_threads
from evalspec.tables.header import SAMPLE, Place, RawRow, is_blank, is_value, mentions, usual_width
from evalspec.tables.spaced import named_cells, table_start

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# The rarer in ordinary text comes first, and wins a tie.
_SEPARATORS = "\t;|,"
_COMMENT = re.compile(r"\s*(##|#( |$)|(%|//) |$)")
_NEAR_COMMENTS = 3  # The last comments above a table may be its names and units.
_ESCAPED_LINE = re.compile(r'^.*\\".*', re.MULTILINE)
# Quotes that open and close whole cells, under any of the separators.
_SOUND_QUOTES = re.compile(r'(?:[^"]++|(?<![^,;|\s])"(?:[^"]++|"")*+"(?![^,;|\s]))*+')
_SAMPLE_CELLS = 20_000  # A wide table shows its shape in few rows.
_FEWEST_ROWS = 12
_LONGEST_CELL = 2**31 - 1  # The most that `csv` accepts on Windows.


@contextmanager
@shared_by_threads
def long_cells() -> Iterator[None]:
    """Lifts the `csv` module's limit on a cell's length, which is one for the whole process."""
    before = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def with_doubled_quotes(text: str) -> str:
    """R's `write.table` escapes a quote with a backslash, but a path may just end in one."""
    if "\\" not in text or '\\"' not in text:
        return text
    lines = [found[0] for found in islice(_ESCAPED_LINE.finditer(text), SAMPLE)]
    for parts in (lines, [text]):  # A cell of several lines shows only in the whole.
        as_written = sum(bool(_SOUND_QUOTES.fullmatch(part)) for part in parts)
        as_escapes = sum(bool(_SOUND_QUOTES.fullmatch(part.replace('\\"', '""'))) for part in parts)
        if as_written or as_escapes:
            break
    return text.replace('\\"', '""') if as_escapes > as_written else text


def far_comments(text: str) -> list[RawRow]:
    """The comments that open a file, but for the last few. They may be many, and hold any quote."""
    lines = (found[0].rstrip("\r\n") for found in LINE.finditer(text))
    opening = enumerate(takewhile(_COMMENT.match, lines), 1)
    comments = [RawRow(number, [line]) for number, line in opening if line.strip()]
    unpaired = [at for at, one in enumerate(comments, 1) if one.cells[0].count('"') % 2]
    return comments[: max(0, len(comments) - _NEAR_COMMENTS, *unpaired)]


def records(text: str, sep: str, place: Place, after: int = 0) -> Iterator[RawRow]:
    """The records below line `after` that are not empty. Read them within `long_cells`."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for found in islice(LINE.finditer(text), after, None):
            line = found[0]
            if sep == " ":
                line = line.strip(" \r\n") + "\n"
            taken.append(line)
            yield line
        # A quote that is still open takes in this line too, which gives it away.
        taken.append("\n")
        yield "\n"

    line = after + 1
    for cells in csv.reader(lines(), delimiter=sep, skipinitialspace=True):
        if len(taken) > 1 and not _is_well_quoted("".join(taken), sep):
            raise EvalspecError(
                f"a quote opens in {place.line(line)} and is not closed",
                hint='close it, or write a quote inside a cell as ""; the file may be truncated',
            )
        if not is_blank(cells):
            yield RawRow(line, cells)
        line += len(taken)
        taken.clear()


def _is_well_quoted(record: str, sep: str) -> bool:
    sign = re.escape(sep)
    pad, between = ("", " ++") if sep == " " else (" *+", sign)
    cell = rf'{pad}(?:"(?:[^"]++|"")*+"{pad}|(?!")[^{sign}\r\n]*+)'
    return bool(re.fullmatch(rf"{cell}(?:{between}{cell})*+[\r\n]*", record))


def sample(text: str, sep: str, place: Place, after: int = 0) -> list[RawRow]:
    """The first records, enough to show the table's shape."""
    found: list[RawRow] = []
    cells = 0
    for record in islice(records(text, sep, place, after), SAMPLE):
        found.append(record)
        cells += len(record.cells)
        if cells > _SAMPLE_CELLS and len(found) >= _FEWEST_ROWS:
            break
    return found


def find_separator(
    text: str, place: Place, after: int, mentioned: frozenset[str], has_header: bool
) -> str:
    """The separator that gives the most records the same number of cells."""
    head = "".join(found[0] for found in islice(LINE.finditer(text), after, after + SAMPLE))
    samples = {sep: _try(text, sep, place, after) for sep in _SEPARATORS + " " if sep in head}
    spaced = samples.pop(" ", [])
    splitting = {sep: found for sep, found in samples.items() if usual_width(found)[0] > 1}
    is_spaced = None if splitting else named_cells(spaced, mentioned)
    if is_spaced is None:
        is_spaced = _is_spaced(spaced, head, "".join(splitting))
        is_spaced = is_spaced or _is_spaced_below_prose(spaced, has_header)
    if is_spaced:
        return " "
    if not splitting or (list(splitting) == [","] and _is_one_column(splitting[","])):
        # Any sign that the rows lack will do for one column, but a lone header must be split.
        first = head.lstrip().partition("\n")[0]
        broken = (sep for sep in samples if sep in first and not splitting)
        return next(broken, "\x1f")

    def merit(sep: str) -> tuple[bool, float]:
        found = splitting[sep]
        named = any(mentions(record, mentioned) for record in found[:5] if len(record.cells) > 1)
        return named, usual_width(found)[1] / len(found)

    return max(splitting, key=merit) if len(splitting) > 1 else next(iter(splitting))


def _try(text: str, sep: str, place: Place, after: int) -> list[RawRow]:
    """A sample; or none, as under the wrong separator sound quotes can seem unclosed."""
    try:
        return sample(text, sep, place, after)
    except EvalspecError:
        return []


def _is_one_column(found: Sequence[RawRow]) -> bool:
    """Whether the commas are inside values, as in `1,5`, under a name that has none."""
    rows = dropwhile(lambda record: len(record.cells) == 1, found)
    return len(found[0].cells) == 1 and all(is_value(",".join(row.cells)) for row in rows)


def _is_spaced(found: Sequence[RawRow], head: str, rivals: str) -> bool:
    """Whether spaces separate cells, as in R's `write.table`, and not just words."""
    width, count = usual_width(found)
    if width < 2 or len(found) < 2:
        return False
    if re.match(r'\s*"[^"\r\n]*"( +"[^"\r\n]*")+ *[\r\n]|"[^"\r\n]*"[\r\n]+"[^"\r\n]*" ', head):
        return True
    first = found[0].cells
    numbers = any(is_value(cell) for record in found[-3:] for cell in record.cells)
    if not rivals:
        return numbers and 2 * count > len(found) and len(first) > 1
    # Only a decimal comma can pass for the separator of such a file.
    cells = (cell for record in found for cell in record.cells)
    return (
        rivals == ","
        and len(first) > 1
        and all(len(record.cells) == width for record in found[1:])
        and all(is_value(cell) for cell in cells if "," in cell)
    )


def _is_spaced_below_prose(found: Sequence[RawRow], has_header: bool) -> bool:
    """Whether a table with no other separator starts further down, whatever the prose holds."""
    start = table_start(found)
    if not start:
        return False
    rows, above = found[start:], found[start - 1].cells
    width = len(rows[0].cells)
    cells = [cell for row in rows for cell in row.cells]
    if width < 2 or any(
        sign in cell for cell in cells for sign in _SEPARATORS if not is_value(cell)
    ):
        return False
    # Under one name, `3 Apr 2020`, `1 200` and `10 mg` are each one cell.
    is_whole = all(is_value(" ".join(row.cells)) for row in rows)
    is_headed = (
        not has_header or len(above) > 1 or above == ["#"] or all(map(is_value, rows[0].cells))
    )
    is_headed |= any(len(one.cells) == width for one in found[max(0, start - 4) : start])
    has_names = any(sign in "".join(above) for sign in _SEPARATORS) and "," in "".join(cells)
    regular = sum(len(row.cells) == width for row in rows)
    return is_headed and not is_whole and not has_names and 2 * regular > len(rows)
