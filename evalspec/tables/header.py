"""Find the row that names the columns, below any titles."""

import re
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
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import MISSING, quoted, tidy

SAMPLE = 100  # The header is looked for among this many rows that are not empty.
_MOST_TITLES = 20


class RawRow(NamedTuple):
    line: int  # From 1.
    cells: list[str]

    @property
    def end(self) -> int:
        """The last line of a text file's record, whose cells may hold line breaks."""
        return self.line + len(re.findall(r"\r\n?|\n", ",".join(self.cells)))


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


def usual_width(records: Sequence[RawRow]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it."""
    widths = Counter(len(record.cells) for record in records if not is_remark(record))
    return max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(1, 0))


def mentions(record: RawRow, mentioned: frozenset[str]) -> int:
    """How many of the spec's names, which are given folded, the record has."""
    return len(mentioned.intersection(map(loose, record.cells))) if mentioned else 0


def find_header(
    sample: Sequence[RawRow], options: ReadOptions, mentioned: frozenset[str], place: Place
) -> RawRow:
    """The header among the first records. For `header = false`, one without names is made up."""
    line = options.header
    if not sample:
        raise EvalspecError(f"{place} is empty", hint="save the table again")
    if line == 0:
        first = _first_row(sample)
        return RawRow(first.line - 1, [""] * len(first.cells))
    if line is not None:
        if given := next((record for record in sample if record.line == line), None):
            return given
        message = f"`header = {line}` points at {place.line(line)}, where no row starts"
        raise EvalspecError(message, hint="count lines from 1, empty ones too")
    header = _by_shape(sample)
    header = header and _above_sub_labels(header, sample, mentioned)
    if mentioned and not (header and mentions(header, mentioned)):
        header = _by_mention(sample, mentioned) or header
    if header is None:
        first = _first_row(sample)
        value = next(filter(is_value, first.cells), first.cells[0])
        raise EvalspecError(
            f"there is no header: {place.line(first.line)} has values, such as {quoted(value)}",
            hint=f"to call the columns `column1`, `column2` and so on, "
            f"{options.way_out('header = false')}; "
            f"if those are the names, {options.way_out(f'header = {first.line}')}",
        )
    return header


def _first_row(sample: Sequence[RawRow]) -> RawRow:
    """The first record of a table without a header, below any comments and titles."""
    width, _ = usual_width(sample)
    for record in sample:
        first = tidy(record.cells[0])
        is_title = len(record.cells) == 1 < width and not is_value(first)
        if not is_title and not (is_remark(record) and first.startswith("#")):
            return record
    return sample[0]


def _above_sub_labels(
    header: RawRow, sample: Sequence[RawRow], mentioned: frozenset[str]
) -> RawRow:
    """The row above, if `header` only looks fuller because it labels each answer to a question."""
    at = sample.index(header)
    above = sample[at - 1]
    if not at or len(above.cells) != len(header.cells) or _filled(above) < 2 or is_remark(above):
        return header
    pairs = [
        (tidy(upper), tidy(lower)) for upper, lower in zip(above.cells, header.cells, strict=True)
    ]
    names_first = pairs[0][0] and not pairs[0][1]
    answers = [upper for upper, lower in pairs if lower in ("Response", "Open-Ended Response")]
    is_survey = any(answers) and (names_first or len(answers) > 1)
    is_named = mentions(above, mentioned) and not mentions(header, mentioned)
    return above if is_survey or (is_named and not any(map(is_value, above.cells))) else header


def _by_shape(sample: Sequence[RawRow]) -> RawRow | None:
    """The row above the data that is most like a header, or None if the data start at once."""
    shape = _Shape.of(sample)
    if not shape.valued:  # In a table of words, only a title can be told from the header.
        return next(filter(shape.could_name, sample), sample[0])
    start = next((at for at, record in enumerate(sample) if shape.is_data(record)), len(sample))
    # Of rows that are equally like a header, those after the last empty line come first.
    gaps = [at for at in range(1, start) if sample[at].line > sample[at - 1].end + 1]
    split = gaps[-1] if gaps else 0
    best = max([*sample[split:start], *sample[:split]], key=shape.likeness, default=None)
    if start == len(sample) or (best and shape.could_name(best)):
        return best
    # A header that does not fit the rows is still the header: the rows are then refused.
    touches = best and best.end + 1 == sample[start].line and not is_remark(best)
    misfit = best and touches and len(best.cells) != shape.width and _filled(best) > 1
    return sample[start] if not misfit and shape.has_numbered_names(sample[start]) else best


@dataclass(frozen=True)
class _Shape:
    """What the body of a table looks like."""

    width: int
    used: list[int]  # The columns that are not empty all the way down.
    valued: list[int]  # The columns of numbers or dates.

    @staticmethod
    def of(sample: Sequence[RawRow]) -> "_Shape":
        width, _ = usual_width(sample)
        rows = [record.cells for record in sample if len(record.cells) == width]
        columns = list(enumerate(zip(*rows, strict=True)))
        used = [at for at, cells in columns if not is_blank(cells)]
        valued = [at for at, cells in columns if _are_values(cells[len(cells) // 2 :][-3:])]
        return _Shape(width, used, valued)

    def named(self, record: RawRow) -> int:
        """How many of the used columns the record fills. Row labels need no name."""
        cells = record.cells
        return sum(at == 0 or (at < len(cells) and bool(tidy(cells[at]))) for at in self.used)

    def spans(self, record: RawRow) -> bool:
        too_many = len(record.cells) > self.width and _filled(record) > len(self.used)
        enough = len(record.cells) >= self.width - 1 and 2 * self.named(record) > len(self.used)
        return enough and not too_many

    def could_name(self, record: RawRow) -> bool:
        lone = _filled(record) == 1 and len(self.used) > 1 and tidy(record.cells[0])
        return self.spans(record) and not lone and not is_remark(record)

    def likeness(self, record: RawRow) -> tuple[bool, bool, bool, int, bool]:
        words = not any(is_value(cell) or (tidy(cell) and is_absent(cell)) for cell in record.cells)
        exact = len(record.cells) == self.width
        return self.spans(record), not is_remark(record), words, self.named(record), exact

    def is_data(self, record: RawRow) -> bool:
        cells = [record.cells[at] for at in self.valued if at < len(record.cells)]
        return not is_remark(record) and 2 * sum(map(is_value, cells)) > len(self.valued)

    def has_numbered_names(self, record: RawRow) -> bool:
        """Whether a row with numbers is a header, as `land,2019,2020` and `y,0,1` are."""
        cells = [tidy(cell) for cell in record.cells]
        over_values = (cells[at] for at in self.valued if at < len(cells))
        if any(not is_value(cell) and not is_absent(cell) for cell in over_values):
            return True
        numbers = [one.value(one.marks[0]) for cell in cells if (one := parse_number(cell))]
        if not numbers:  # Dates, then.
            return sum(map(is_value, cells)) > 2
        if len(numbers) == 1:  # How pandas saves a Series that has no name.
            return cells in (["0"], ["", "0"])
        years = all(1800 <= number < 2200 and not number % 1 for number in numbers)
        steps = {round(later - earlier, 9) for earlier, later in pairwise(numbers)}
        even = len(steps) == 1 and min(steps) > 0
        return years or (even and (len(numbers) > 2 or numbers == [0, 1]))


def _filled(record: RawRow) -> int:
    return sum(bool(tidy(cell)) for cell in record.cells)


def is_absent(cell: str) -> bool:
    return tidy(cell) in ("", *MISSING)


def is_remark(record: RawRow) -> bool:
    """Whether the record starts as `# Exported` or `Source:` does."""
    first = tidy(record.cells[0])
    return first.endswith(":") or (first[:2] in ("# ", "##") and len(first) > 2)


def _are_values(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if not is_absent(cell)]
    return bool(present) and 2 * sum(map(is_value, present)) >= len(present)


def _by_mention(sample: Sequence[RawRow], mentioned: frozenset[str]) -> RawRow | None:
    """The first row in which a name from the spec stands over numbers or dates."""
    shape = _Shape.of(sample)
    for above, record in pairwise([sample[0], *sample[:_MOST_TITLES]]):
        if len(record.cells) == shape.width:
            # In a table of words the name could be a level, unless an empty line sets it off.
            heads = shape.valued or (shape.used if record.line > above.end + 1 else [])
            cells = (record.cells[at] for at in heads)
            if any(loose(cell) in mentioned and not is_value(cell) for cell in cells):
                return record
    return None
