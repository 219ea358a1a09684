"""Blocks laid out for a terminal of 80 columns."""

import io
from collections.abc import Iterator, Sequence

from markupsafe import Markup
from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from evalspec.report.blocks import Column, Table
from evalspec.report.prose import plain, runs, with_backticks

WIDTH = 80
_WIDEST_STUB, _WIDEST_HEADING, _GAP = 34, 18, 2
_RULED = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def wrap(prose: str, color: bool, style: str = "", lead: str = "") -> Markup:
    """A paragraph, whose lines hang beside `lead`."""
    text = _styled(prose, style) if color else Text(with_backticks(prose))
    first, *rest = _lines(text, WIDTH - len(lead), color) or [""]
    return Markup("\n".join([lead + first, *(" " * len(lead) + line for line in rest)]))


def grid(table: Table, color: bool) -> Markup:
    """A table; one that is too wide comes in parts, each with the rows' labels."""
    stub = min(_WIDEST_STUB, max(cell_len(plain(t)) for t in (table.stub, *_labels(table))))
    room = WIDTH - stub - (_GAP if any(row.mark for row in table.rows) else 0)
    parts = [_lines(_grid(table, part, stub), WIDTH, color) for part in _parts(table, room)]
    return Markup("\n\n".join("\n".join(lines) for lines in parts))


def _labels(table: Table) -> list[str]:
    return [row.label for row in table.rows]


def _parts(table: Table, room: int) -> Iterator[list[Column]]:
    """Runs of columns that fit the room, which break between groups where they can."""
    part: list[Column] = []
    for _, columns in table.groups:
        for run in [columns] if _span(columns) <= room else [[each] for each in columns]:
            if part and _span(part + run) > room:
                yield part
                part = []
            part = part + run
    yield part


def _span(columns: Sequence[Column]) -> int:
    return sum(_width(each, columns) + _GAP for each in columns)


def _width(column: Column, among: Sequence[Column]) -> int:
    if column.role == "text":
        return 2 * _WIDEST_HEADING
    heading = max(cell_len(line) for line in _heading(column, among).split("\n"))
    cells = (cell_len(plain(cell.text)) + len(cell.padding) for cell in column.cells)
    return max([min(heading, _WIDEST_HEADING), *cells])


def _heading(column: Column, among: Sequence[Column]) -> str:
    """The column's label, under that of its group where it is the group's first."""
    is_first = column is next(each for each in among if each.group == column.group)
    group = column.group.replace(", ", ",\n") + "\n" if column.group and is_first else ""
    return plain(group + column.label)


def _grid(table: Table, columns: list[Column], stub: int) -> Grid:
    layout = Grid(box=_RULED, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    marked = any(row.mark for row in table.rows)
    layout.add_column(Text("  " * marked + table.stub), width=stub + 2 * marked, overflow="fold")
    for column in columns:
        heading = Text(_heading(column, columns))
        if column.role == "text":
            layout.add_column(heading, overflow="fold")
        else:
            style = "dim" if column.role == "minor" else ""
            width = _width(column, columns)
            layout.add_column(heading, justify="right", width=width, overflow="fold", style=style)
    for at, row in enumerate(table.rows):
        label = Text(f"{row.mark:2}" * marked + plain(row.label), "bold" * row.winner)
        cells = [column.cells[at] for column in columns]
        # Rich would trim plain spaces from a cell's end, and with them the alignment.
        texts = [Text(plain(c.text) + "\u2800" * len(c.padding), "bold" * c.strong) for c in cells]
        layout.add_row(label, *texts)
    return layout


def _styled(prose: str, style: str) -> Text:
    parts = ((text, "cyan" if is_name else "") for text, is_name in runs(prose))
    return Text.assemble(*parts, style=style)


def _lines(content: RenderableType, width: int, color: bool) -> list[str]:
    output = io.StringIO()
    console = Console(
        file=output,
        width=width,
        height=25,
        color_system="standard" if color else None,
        no_color=not color,
        force_terminal=color,
        force_jupyter=False,
        legacy_windows=False,
    )
    console.print(content)
    return [line.replace("\u2800", " ").rstrip() for line in output.getvalue().splitlines()]
