"""Blocks laid out for a terminal of 80 columns."""

import io
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from markupsafe import Markup

from evalspec.host import keeping_random_state
from evalspec.presentation.blocks import TableBlock, TableColumn
from evalspec.presentation.prose import plain, runs, with_backticks

with keeping_random_state():
    from rich.align import AlignMethod
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

WIDTH = 80
_WIDEST_STUB = 34  # Longer labels wrap, which leaves over half of a line for the figures.
_WIDEST_HEADING = 18  # A longer one wraps, and does not widen its columns.
_WIDEST_TEXT = 32  # So that a column of text fits beside the widest stub.
_GAP = 2  # Spaces between columns.
_CONSOLE = Console(file=io.StringIO())  # Rich needs one to look up styles; it prints nothing.

_Slot = tuple[Text, int, AlignMethod]  # A cell's text, its width and its alignment.


def wrap(prose: str, color: bool, style: str = "", lead: str = "") -> Markup:
    """A paragraph, whose lines hang beside `lead`."""
    parts = ((text, "cyan" if is_name else "") for text, is_name in runs(prose))
    text = Text.assemble(*parts, style=style) if color else Text(with_backticks(prose))
    slots: list[_Slot] = [(Text(lead), len(lead), "left"), (text, WIDTH - len(lead), "left")]
    return _printed(list(_lines(slots, gap=0)), color)


def grid(table: TableBlock, color: bool) -> Markup:
    """A table; one that is too wide comes in parts, each with the rows' labels."""
    labels = (table.stub, *(row.label for row in table.rows))
    stub = min(_WIDEST_STUB, max(cell_len(plain(label)) for label in labels))
    room = WIDTH - stub - _GAP * any(row.mark for row in table.rows)
    lines: list[Text] = []
    for columns in table.runs(lambda columns: _span(columns) <= room):
        lines += [Text(), *_part(table, columns, stub, room)]
    return _printed(lines[1:], color)


def _widths(columns: Sequence[TableColumn]) -> list[int]:
    widths: list[int] = []
    for group, run in groupby(columns, lambda column: column.group):
        in_group = [_width(column) for column in run]
        in_group[0] += max(
            0, min(len(group), _WIDEST_HEADING) - sum(in_group) - _GAP * (len(in_group) - 1)
        )
        widths += in_group
    return widths


def _width(column: TableColumn) -> int:
    cells = [cell_len(plain(cell.text)) + len(cell.padding) for cell in column.cells]
    return min(_WIDEST_TEXT, max([min(cell_len(plain(column.label)), _WIDEST_HEADING), *cells]))


def _span(columns: Sequence[TableColumn]) -> int:
    return sum(_widths(columns)) + _GAP * len(columns)


def _part(table: TableBlock, columns: list[TableColumn], stub: int, room: int) -> Iterator[Text]:
    widths = _widths(columns)
    if columns and columns[-1].role == "text":
        longest = max(cell_len(plain(cell.text)) for cell in columns[-1].cells)
        widths[-1] = max(widths[-1], min(longest, widths[-1] + room - _span(columns)))

    def line(mark: str, label: Text, slots: list[_Slot]) -> Iterator[Text]:
        marks: list[_Slot] = [(Text(mark), 1, "left")] * any(row.mark for row in table.rows)
        head = [*_lines([*marks, (label, stub, "left")], gap=1)]
        return _lines([(Text("\n").join(head), WIDTH - room, "left"), *slots], _GAP)

    def slots(texts: list[Text]) -> list[_Slot]:
        return [
            (text, width, "left" if column.role == "text" else "right")
            for text, width, column in zip(texts, widths, columns, strict=True)
        ]

    if any(column.group for column in columns):
        yield from line("", Text(), list(_spanners(columns, widths)))
    yield from line("", Text(table.stub), slots([Text(plain(each.label)) for each in columns]))
    yield Text("─" * (WIDTH - room + sum(widths) + _GAP * len(widths)), "dim")
    for at, row in enumerate(table.rows):
        cells = [_cell(column, at) for column in columns]
        yield from line(row.mark, Text(plain(row.label), "bold" * row.winner), slots(cells))


def _spanners(columns: list[TableColumn], widths: list[int]) -> Iterator[_Slot]:
    for label, run in groupby(zip(columns, widths, strict=True), lambda pair: pair[0].group):
        width = sum(width + _GAP for _, width in run) - _GAP
        has_room = label and cell_len(label) + 4 <= width
        yield Text(f" {label} ".center(width, "─") if has_room else label), width, "center"


def _cell(column: TableColumn, row: int) -> Text:
    cell = column.cells[row]
    style = "bold" if cell.strong else "dim" * (column.role == "minor")
    return Text(plain(cell.text) + " " * len(cell.padding), style)


def _lines(slots: list[_Slot], gap: int) -> Iterator[Text]:
    """Cells side by side, each wrapped to its width."""
    wrapped = [
        [text.copy()]
        if text.cell_len <= width and "\n" not in text.plain
        else list(text.wrap(_CONSOLE, width, overflow="fold"))
        for text, width, _ in slots
    ]
    for line in zip_longest(*wrapped):
        pieces = [piece or Text() for piece in line]
        for piece, (_, width, justify) in zip(pieces, slots, strict=True):
            piece.align(justify, width)
        yield Text(" " * gap).join(pieces)


def _printed(lines: list[Text], color: bool) -> Markup:
    for line in lines:
        line.rstrip()
    text = Text("\n").join(lines)
    if not color:
        return Markup(text.plain)
    segments = text.render(_CONSOLE)
    return Markup("".join(s.style.render(s.text) if s.style else s.text for s in segments))
