"""A report as plain data, worded and rounded but in no format yet. Templates receive these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import ClassVar, Literal, TypeAlias

from evalspec.presentation.charts import Chart

_WRAPPED = 42  # Longer texts take several lines.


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

    sentences: Sequence[Sentence]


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

    @property
    def groups(self) -> list[tuple[str, list[TableColumn]]]:
        return [(label, list(run)) for label, run in groupby(self.columns, lambda c: c.group)]

    @property
    def characters(self) -> int:
        """About how wide the table is, by which a page can choose the size of its type."""
        widths = [min(_WRAPPED, max((len(row.label) for row in self.rows), default=0))]
        for column in self.columns:
            longest = max((len(cell.text + cell.padding) for cell in column.cells), default=0)
            widths.append(min(_WRAPPED, max(longest, len(column.label))))
        return sum(widths) + 2 * len(widths) + len(self.groups)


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
