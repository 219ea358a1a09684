"""A report as plain data, worded and rounded but in no format yet. Templates receive these."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import ClassVar, Literal, TypeAlias

from evalspec.presentation.charts import Chart
from evalspec.presentation.prose import plain

# In characters: the room across, the lengths at which a text may wrap, and the gap between columns.
_ROOMS = {"page": (100, (42, 34, 27), 2), "phone": (44, (22, 16), 1)}
_SHORT = 25  # Lines.
# Notes on how the spec and its table were read, where nothing was guessed and nothing is amiss.
_ROUTINE = frozenset(["names-matched", "rows-filtered", "row-names"])
# Notes that help to read a result, and warn of nothing.
_ASIDES = frozenset(["dot", "reference", "date-unit"])


@dataclass(frozen=True)
class Sentence:
    code: str
    text: str


@dataclass(frozen=True)
class Verdict:
    kind: ClassVar[str] = "verdict"

    sentences: Sequence[Sentence]  # The first answers the question.


@dataclass(frozen=True)
class Notes:
    kind: ClassVar[str] = "notes"

    warnings: Sequence[Sentence]
    routine: Sequence[Sentence]  # A format may fold these away.

    @classmethod
    def of(cls, notes: Sequence[Sentence]) -> Notes:
        routine = [note for note in notes if note.code in _ROUTINE]
        others = [note for note in notes if note.code not in _ROUTINE]
        return cls(sorted(others, key=lambda note: note.code in _ASIDES), routine)

    @property
    def sentences(self) -> list[Sentence]:
        return [*self.warnings, *self.routine]


@dataclass(frozen=True)
class Methods:
    kind: ClassVar[str] = "methods"

    text: str


@dataclass(frozen=True)
class Cell:
    text: str
    strong: bool = False
    padding: str = ""  # Spaces as wide as digits, which line up the column's decimal points.


@dataclass(frozen=True)
class TableColumn:
    label: str
    cells: Sequence[Cell]
    group: str = ""  # A heading over neighbouring columns.
    role: Literal["number", "minor", "text"] = "number"
    names_rows: bool = False  # If so, each part of a table that is split repeats it.


@dataclass(frozen=True)
class Row:
    label: str
    mark: str = ""  # A sign that a footnote explains.
    winner: bool = False


@dataclass(frozen=True)
class TableBlock:
    kind: ClassVar[str] = "table"

    caption: str
    stub: str  # The heading over the rows' labels.
    rows: Sequence[Row]
    columns: Sequence[TableColumn]
    footnotes: Sequence[str] = ()
    wrap: int = _ROOMS["page"][1][0]
    gap: int = _ROOMS["page"][2]

    @property
    def groups(self) -> list[tuple[str, list[TableColumn]]]:
        return [(label, list(run)) for label, run in groupby(self.columns, lambda c: c.group)]

    @property
    def widths(self) -> list[int]:
        """About how many characters wide the rows' labels are, and then each column."""
        marks = 2 * any(row.mark for row in self.rows)
        stub = self._width([self.stub, *(row.label for row in self.rows)]) + marks
        widths = [stub]
        for group, columns in self.groups:
            own = [self._width([c.label, *(x.text + x.padding for x in c.cells)]) for c in columns]
            own[0] += max(0, self._width([group]) - sum(own) - self.gap * (len(own) - 1))
            widths += own
        return widths

    def _width(self, texts: Sequence[str]) -> int:
        return min(self.wrap, max(len(plain(text)) for text in texts))

    @property
    def characters(self) -> int:
        """About how wide the table is, by which a page can choose the size of its type."""
        return sum(width + self.gap for width in self.widths) + len(self.groups)

    @property
    def lines(self) -> int:
        """About how tall its rows are."""
        return sum(1 + (len(plain(row.label)) - 1) // self.wrap for row in self.rows)

    @property
    def is_short(self) -> bool:
        """Whether it should stay whole on a printed page."""
        return self.lines <= _SHORT

    def parts(self, medium: Literal["page", "phone"]) -> list[TableBlock]:
        """The table in as few parts as fit, each with the rows' labels, wrapped no more than so."""
        room, wraps, gap = _ROOMS[medium]
        choices = [replace(self, wrap=wrap, gap=gap)._within(room) for wrap in wraps]
        return min(
            choices, key=lambda parts: (max(room, *(e.characters for e in parts)), len(parts))
        )

    def _within(self, room: int) -> list[TableBlock]:
        runs = self.runs(lambda columns: replace(self, columns=columns).characters <= room)
        return [replace(self, columns=run) for run in runs]

    def runs(self, fits: Callable[[list[TableColumn]], bool]) -> Iterator[list[TableColumn]]:
        """Runs of columns that each fit, which break between groups where they can."""
        part: list[TableColumn] = []
        names: list[TableColumn] = []
        for _, columns in self.groups:
            for run in [columns] if fits(names + columns) else [[each] for each in columns]:
                if part and not fits(part + run):
                    yield part
                    part = names if fits(names + run) else []
                part = part + run
                names = names + [each for each in run if each.names_rows]
        yield part


@dataclass(frozen=True)
class Figure:
    chart: Chart
    caption: str
    alt: str


@dataclass(frozen=True)
class Figures:
    kind: ClassVar[str] = "figures"

    figures: Sequence[Figure]


Block: TypeAlias = Verdict | Notes | Methods | TableBlock | Figures


@dataclass(frozen=True)
class Answer:
    """What one statement found."""

    kind: ClassVar[str] = "result"

    heading: str
    statement: str
    blocks: Sequence[Block]
    in_section: bool


@dataclass(frozen=True)
class TextBlock:
    kind: Literal["section", "paragraph"]
    text: str


@dataclass(frozen=True)
class Claim:
    kind: ClassVar[str] = "claim"

    holds: bool
    text: str


Item: TypeAlias = Answer | TextBlock | Claim


@dataclass(frozen=True)
class Foot:
    spec: str
    facts: Sequence[tuple[str, str]]  # A label and a text.


def number_column(
    label: str,
    texts: Sequence[str],
    group: str = "",
    minor: bool = False,
    strong: int | None = None,
) -> TableColumn:
    """A column whose decimal points line up, and in which the cell at `strong` stands out."""
    cells = [Cell(text, row == strong) for row, text in enumerate(texts)]
    widest = max((_fraction(text) for text in texts if "e" not in text), key=len, default="")
    blank = widest.translate({ord("."): "\u2008"} | dict.fromkeys(b"0123456789%", "\u2007"))
    padded = [
        replace(cell, padding=blank[len(_fraction(cell.text)) :])
        if cell.text[-1:].isdigit() and "e" not in cell.text
        else cell
        for cell in cells
    ]
    return TableColumn(label, padded, group, "minor" if minor else "number")


def _fraction(text: str) -> str:
    return "".join(text.partition(".")[1:])
