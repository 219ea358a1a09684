"""Find the row that names the columns, below any titles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from evalspec.errors import EvalspecError
from evalspec.tables.dates import parse_date
from evalspec.tables.names import loose
from evalspec.tables.numbers import parse_number
from evalspec.tables.reading import quoted, tidy

SAMPLE = 100  # The header is looked for among this many rows that are not empty.
_MOST_TITLES = 20


class Record(NamedTuple):
    line: int  # From 1.
    cells: list[str]


@dataclass(frozen=True)
class Place:
    """A text file or a sheet, for messages."""

    file: str
    sheet: str | None = None

    def __str__(self) -> str:
        return self.file if self.sheet is None else f"sheet `{self.sheet}` of {self.file}"

    @property
    def brief(self) -> "Place":
        """Without the folders, which a report must not show."""
        return Place(PurePath(self.file).name, self.sheet)

    def line(self, number: int) -> str:
        return f"{'line' if self.sheet is None else 'row'} {number} of {self}"


def is_blank(cells: Sequence[str]) -> bool:
    return not any(map(tidy, cells))


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, and so unlikely to be a name."""
    cell = tidy(cell)
    return bool(parse_number(cell) or parse_date(cell))


def usual_width(records: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it."""
    widths = Counter(len(record.cells) for record in records if not _is_remark(record))
    return max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(1, 0))


def mentions(record: Record, mentioned: frozenset[str]) -> int:
    """How many of the spec's names, which are given folded, the record has."""
    return len(mentioned.intersection(map(loose, record.cells))) if mentioned else 0


def find_header(
    sample: Sequence[Record], line: int | None, mentioned: frozenset[str], place: Place
) -> Record:
    """The header among the first records. Where `line` is 0, one without names is made up."""
    if not sample:
        raise EvalspecError(f"{place} is empty", hint="save the table again")
    if line == 0:
        return Record(0, [""] * len(sample[0].cells))
    if line is not None:
        if given := next((record for record in sample if record.line == line), None):
            return given
        message = f"`header = {line}` points at {place.line(line)}, where no row starts"
        raise EvalspecError(message, hint="count lines from 1, empty ones too")
    header = _by_shape(sample)
    if header is None or not mentions(header, mentioned):
        header = _by_mention(sample, mentioned) or header
    if header is None:
        first = next((record for record in sample if _has_values(record)), sample[0])
        value = next(filter(is_value, first.cells), first.cells[0])
        raise EvalspecError(
            f"{place} has no header: {place.line(first.line)} has values, such as {quoted(value)}",
            hint=f"if those are the names, add `with header = {first.line}` to `data`; "
            "`with header = false` names the columns `column1`, `column2` and so on",
        )
    return header


def _by_shape(sample: Sequence[Record]) -> Record | None:
    """The fullest row of words above the data; else a first row that has years or the like."""
    width, _ = usual_width(sample)
    # Columns that are empty all the way down say nothing of which row is the header.
    columns = zip(*(record.cells for record in sample if len(record.cells) == width), strict=False)
    used = [place for place, cells in enumerate(columns) if not is_blank(cells)]

    def filled(record: Record) -> int:
        return sum(bool(tidy(cell)) for cell in record.cells)

    def spans(record: Record) -> bool:
        return 2 * _named(record, used) > len(used) and len(record.cells) >= width - 1

    def rank(record: Record) -> tuple[bool, bool, int, bool]:
        beyond = len(record.cells) > width and filled(record) > len(used)
        fits = spans(record) and not beyond
        return fits, not _is_remark(record), _named(record, used), len(record.cells) == width

    data = (at for at, row in enumerate(sample) if _has_values(row) and spans(row))
    start = next(data, len(sample))
    best = max(sample[:start], key=rank, default=None)
    lone = best is None or (filled(best) == 1 and len(used) > 1 and tidy(best.cells[0]))
    if start == len(sample) or (best and spans(best) and not lone and not _is_remark(best)):
        return best
    if _has_numbered_names(sample[start], sample[start + 1 :]):
        return sample[start]
    # A header that does not fit the rows is still the header: the rows are then refused.
    return best if best and (filled(best) > 1 or spans(best)) else None


def _named(record: Record, used: Sequence[int]) -> int:
    """How many of the used columns the record names. That of row labels needs no name."""
    cells = record.cells
    return sum(at == 0 or (at < len(cells) and bool(tidy(cells[at]))) for at in used)


def _is_remark(record: Record) -> bool:
    """Whether the record starts as `# Exported` or `Source:` does."""
    first = tidy(record.cells[0])
    return first.endswith(":") or (first[:2] in ("# ", "##") and len(first) > 2)


def _has_values(record: Record) -> bool:
    return not _is_remark(record) and any(map(is_value, record.cells))


def _heads_values(at: int, below: Sequence[Record]) -> bool:
    cells = [record.cells[at] for record in below[:10] if at < len(record.cells)]
    return 2 * sum(map(is_value, cells)) > len(cells)


def _has_numbered_names(record: Record, below: Sequence[Record]) -> bool:
    """Whether a row with numbers is a header, as `country,2019,2020` and `y,0,1` are."""
    cells = [tidy(cell) for cell in record.cells]
    words = [at for at, cell in enumerate(cells) if cell and not is_value(cell)]
    if any(_heads_values(at, below) and loose(cells[at]) not in ("", "na", "nan") for at in words):
        return True
    numbers = [number.value(number.marks[0]) for cell in cells if (number := parse_number(cell))]
    if not numbers:  # Dates, then.
        return sum(map(is_value, cells)) > 2
    years = len(numbers) > 1 and all(1800 <= number < 2200 and not number % 1 for number in numbers)
    steps = {round(later - earlier, 9) for earlier, later in pairwise(numbers)}
    return (
        years
        or numbers == [*range(len(numbers))]
        or (len(numbers) > 2 and len(steps) == 1 and min(steps) > 0)
    )


def _by_mention(sample: Sequence[Record], mentioned: frozenset[str]) -> Record | None:
    """The first row in which a name from the spec stands over numbers or dates."""
    width, _ = usual_width(sample)
    for position, record in enumerate(sample[:_MOST_TITLES] if mentioned else ()):
        if len(record.cells) == width and mentions(record, mentioned):
            named = (at for at, cell in enumerate(record.cells) if loose(cell) in mentioned)
            words = (at for at in named if not is_value(record.cells[at]))
            if any(_heads_values(at, sample[position + 1 :]) for at in words):
                return record
    return None
