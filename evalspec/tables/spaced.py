"""Tables whose cells are separated by spaces, where prose too seems to have cells."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from evalspec.tables.header import RawRow, is_absent, is_value, mentions
from evalspec.tables.reading import NOTHING, is_usual_missing

_NAMED_LINES = 30
_COMMENT_SIGNS = ("#", "##", "%", "//")


def table_start(records: Sequence[RawRow]) -> int | None:
    """The position of the first row of data; None if no rows have numbers or dates."""
    rows = [one for one in records if not _is_comment(one) and any(map(is_value, one.cells))]
    if not rows:
        return None
    lower = rows[len(rows) // 2 :]
    width = Counter(len(one.cells) for one in lower).most_common(1)[0][0]
    lower = [one for one in lower if len(one.cells) == width][-5:]
    valued = [
        at for at in range(width) if 2 * sum(is_value(r.cells[at]) for r in lower) > len(lower)
    ]

    def is_row(record: RawRow) -> bool:
        if len(record.cells) != width or _is_comment(record):
            return False
        cells = [record.cells[at] for at in valued]
        return 2 * sum(is_value(cell) or _is_gap(cell) for cell in cells) > len(valued)

    return next((at for at, record in enumerate(records) if is_row(record)), None)


def top_of(
    records: Sequence[RawRow], has_header: bool, mentioned: frozenset[str]
) -> tuple[list[RawRow], RawRow | None]:
    """The lines of prose, each as one cell, and the header if the words above the data have one."""
    start = table_start(records)
    if start is None:
        return [*map(_as_title, takewhile(_is_comment, records))], None
    width = len(records[start].cells)
    # Rows of numbers that are too short or too long are data, and must be refused as such.
    while start and _is_spoilt_row(records[start - 1]):
        start -= 1
    found = _header(records[:start], width, mentioned) if has_header else None
    start, header = found or (start, None)
    return [*map(_as_title, records[:start])], header


def named_cells(records: Sequence[RawRow], mentioned: frozenset[str]) -> bool | None:
    """By the spec's names: whether a line's words are cells or one name. None if they don't say."""
    top = [one for one in records[:_NAMED_LINES] if not _is_comment(one)]
    for at, record in enumerate(top[:-1]):
        width = len(record.cells)
        if width > 1 and mentions(record, mentioned):
            return True if all(len(one.cells) == width for one in top[at:]) else None
    return False if any(mentions(_as_title(one), mentioned) for one in top[:3]) else None


def _as_title(record: RawRow) -> RawRow:
    return RawRow(record.line, [" ".join(record.cells)])


def _is_gap(cell: str) -> bool:
    """Three dashes or more are a rule under the header."""
    is_sign = len(cell) < 3 and NOTHING.fullmatch(cell)
    return bool(is_sign) or is_absent(cell) or is_usual_missing(cell)


def _is_spoilt_row(record: RawRow) -> bool:
    return not _is_comment(record) and 2 * sum(map(is_value, record.cells)) > len(record.cells)


def _header(
    above: Sequence[RawRow], width: int, mentioned: frozenset[str]
) -> tuple[int, RawRow] | None:
    """The line that has a word for each column, as `# year mean` and `Data: y x` may."""
    fitting = []
    for at, record in enumerate(above):
        cells = record.cells
        if (_is_comment(record) or cells[0].endswith(":")) and len(cells) == width + 1:
            cells = cells[1:]
        # R writes no name over the names of the rows.
        is_short = len(cells) == width - 1 and not _is_comment(record)
        if len(cells) == width or is_short:
            fitting.append((at, RawRow(record.line, cells)))
    near = [pair for pair in fitting if pair[0] >= len(above) - 4 or mentions(pair[1], mentioned)]
    if not near:
        return None

    def merit(pair: tuple[int, RawRow]) -> tuple[int, bool, bool, int]:
        at, record = pair
        is_bare = not any(cell[0] in "([-=" for cell in record.cells if cell)
        return mentions(record, mentioned), is_bare, len(record.cells) == width, at

    return max(near, key=merit)


def _is_comment(record: RawRow) -> bool:
    return record.cells[0] in _COMMENT_SIGNS
