"""What stands above the data of a text file or a sheet: titles, the header, and labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalspec.errors import counted
from evalspec.results.common import Note
from evalspec.tables.header import Place, RawRow
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import quoted, tidy


@dataclass(frozen=True)
class Preamble:
    titles: Sequence[RawRow]
    header: RawRow  # Without a header, its cells are empty and its line is that above the data.
    labels: Sequence[RawRow]

    def names(self) -> list[str]:
        """A column without a name takes its label, as do the answers to one question."""
        names = [_name(cell) for cell in self.header.cells]
        if not self.labels or len(self.labels[0].cells) != len(names):
            return names
        labels = [_name(cell) for cell in self.labels[0].cells]
        times = Counter(name or label for name, label in zip(names, labels, strict=True))
        return [
            name or (label if at and times[label] == 1 else "")
            for at, (name, label) in enumerate(zip(names, labels, strict=True))
        ]

    def notes(self, place: Place, options: ReadOptions) -> tuple[Note, ...]:
        notes = []
        if self.titles and not options.header:
            rows = f"{counted(len(self.titles), 'row')} above it, from {_start(self.titles[0])}"
            message = f"The column names are taken from {place.line(self.header.line)}"
            if options.header == 0:
                message = f"The table starts in {place.line(self.header.line + 1)}"
            notes.append(Note("title-rows", f"{message}, skipping {rows}."))
        if unasked := [each for each in self.labels if each.line > (options.last_label or 0)]:
            message = (
                f"Skipped {counted(len(unasked), 'row')} of labels under the header, "
                f"from {_start(unasked[0])} in {place.line(unasked[0].line)}."
            )
            notes.append(Note("label-rows", message))
        return tuple(notes)

    def skipped(self, place: Place, options: ReadOptions) -> str:
        """A clause for an error about a name, which may stand in a line that was passed over."""
        unit = "line" if place.sheet is None else "row"
        passed = [*self.titles[-3:], *self.labels]
        if not passed or options.header == 0:
            return ""
        lines = " and ".join(f"{unit} {each.line} ({_start(each)})" for each in passed)
        lines = f"{len(self.titles) - 3} more and {lines}" if len(self.titles) > 3 else lines
        return f", whose names were taken from {unit} {self.header.line}, skipping {lines}"


def _name(cell: str) -> str:
    return " ".join(tidy(cell).split())


def _start(record: RawRow) -> str:
    return quoted(next(filter(None, map(tidy, record.cells)), ""))
