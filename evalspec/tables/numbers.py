"""Numbers as people write them: `1.234,5`, `$1,200`, `12%`, `(300)`, `−4`."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats
from evalspec.results.common import Note
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import CellError, ColumnContext, quoted

MARK_NAMES = {".": "point", ",": "comma"}
EXACT_INTEGERS = 2**53  # Above this, float64 gives neighbouring whole numbers the same value.

_CURRENCY = r"[A-Z]{0,2}\$|[¢£¤¥฿₠-₿]|USD|EUR|GBP|CHF|JPY|kr\.?|zł|Kč"
_NUMBER = re.compile(
    rf"(?P<outer>[-+(]?) ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.])?)(?P<power>[eE][-+]?\d+)?"
    rf" ?(?P<after>%|{_CURRENCY})?(?P<close>[-)]?)",
    re.ASCII,
)
# The digits that make sense under each decimal mark. India groups by two above the thousands.
_DIGITS = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?|,\d+"),
}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_TO_ASCII = str.maketrans("−–‒－\xa0\u2009\u202f’．，％", "----   '.,%")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_CHOICES = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*", re.ASCII)
_INFINITY = re.compile(r"[-+−]?(inf|infinity|∞)", re.IGNORECASE)


class WrittenNumber(NamedTuple):
    cell: str
    sign: str
    digits: str
    power: str
    unit: str  # A currency, `%` or nothing.
    marks: str  # The decimal marks under which the digits make sense.

    def value(self, mark: str) -> float:
        return float(self.sign + self.digits.translate(_TO_PYTHON[mark]) + self.power)


def parse_number(cell: str) -> WrittenNumber | None:
    """The parts of a tidy cell, if it is a number under either decimal mark."""
    found = _NUMBER.fullmatch(cell if cell.isascii() else _in_ascii(cell))
    if not found:
        return WrittenNumber(cell, "", "inf", "", "", ".,") if _INFINITY.fullmatch(cell) else None
    outer, before, inner, digits, power, after, close = found.groups("")
    sign = _SIGNS.get(outer + inner + close)
    marks = "".join(mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits))
    if power and len(marks) == 2:  # Nobody groups thousands in front of an exponent.
        marks = "".join(mark for mark in marks if mark in digits) or marks
    if sign is None or not marks or (before and after):
        return None
    return WrittenNumber(cell, sign, digits, power, before or after, marks)


def _in_ascii(cell: str) -> str:
    # NFKC would do this too, but would also turn 10² into 102.
    return "".join(str(unicodedata.decimal(char, char)) for char in cell.translate(_TO_ASCII))


def missing_numbers(options: ReadOptions) -> list[float]:
    """The entries of `missing` that are numbers, which match however they are written."""
    parsed = filter(None, map(parse_number, options.missing or ()))
    return [number.value(number.marks[0]) for number in parsed]


def are_choices(cells: Iterable[str]) -> bool:
    """Whether cells such as `2`, `1,3` and `2,4,5` could be the boxes ticked in a survey."""
    several = False
    for cell in cells:
        if not _CHOICES.fullmatch(cell):
            return False
        boxes = [int(box) for box in cell.split(",")]
        if boxes != sorted(set(boxes)):
            return False
        several |= len(boxes) > 1
    return several


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of a column of numbers, if its cells leave just one."""
    marks = {number.marks if (number := parse_number(cell)) else "" for cell in cells} - {".,"}
    return (marks.pop() or None) if len(marks) == 1 else None


def read_numbers(
    numbers: Sequence[WrittenNumber], context: ColumnContext
) -> tuple[Floats, list[Note]]:
    """The values of a column's numbers, under the one decimal mark that suits them all."""
    mark, notes = _decimal_mark(numbers, context)
    values = np.array([number.value(mark) for number in numbers], dtype=float)
    if np.isinf(values).any():
        raise infinite(
            [numbers[at].cell for at in np.flatnonzero(np.isinf(values)).tolist()], context
        )
    if bracketed := next((number for number in numbers if number.cell.endswith(")")), None):
        example = quoted(bracketed.cell)
        notes.append(context.note("brackets", f"has numbers such as {example}, read as negative"))
    return values, notes + _unit_notes(numbers, values, context)


def infinite(cells: Sequence[str], context: ColumnContext, row: int = 0) -> CellError:
    hint = f"correct it; or, to treat it as missing, {context.as_missing(cells)}"
    return CellError(cells[0], "which is not a finite number", hint, row)


def _decimal_mark(
    numbers: Sequence[WrittenNumber], context: ColumnContext
) -> tuple[str, list[Note]]:
    """The option decides; else the column; else the rest of the table."""
    witness = next((number for number in numbers if len(number.marks) == 1), None)
    if mark := context.options.decimal or (witness and witness.marks):
        if odd := next((number for number in numbers if mark not in number.marks), None):
            source = f'`decimal = "{mark}"` asks for'
            if witness and not context.options.decimal:
                source = f"{quoted(witness.cell)} has"
            hint = "write all of the column's numbers with the same decimal mark"
            raise CellError(odd.cell, f"but {source} a decimal {MARK_NAMES[mark]}", hint)
        if witness and mark == "," and doubts_comma((one.cell for one in numbers), context):
            how = (
                f"has numbers such as {quoted(witness.cell)}, read as {witness.value(mark):.15g}; "
                f"if they are lists of choices, {context.as_text()}"
            )
            return mark, [context.note("decimal-comma", how)]
        return mark, []
    doubtful = next((number for number in numbers if {*number.digits} & {".", ","}), None)
    return _settle(doubtful, context) if doubtful else (".", [])


def doubts_comma(cells: Iterable[str], context: ColumnContext) -> bool:
    """Whether the comma of `1,3` may be no decimal mark, although the column allows no other."""
    if context.options.decimal or context.declared:
        return False
    return "." in context.marks_elsewhere() or (context.point_is_usual and are_choices(cells))


def takes_point(context: ColumnContext) -> bool:
    """Whether `1.234` has a decimal point, in a column that does not say."""
    return context.point_is_usual and context.marks_elsewhere() != {","}


def _settle(doubtful: WrittenNumber, context: ColumnContext) -> tuple[str, list[Note]]:
    """Decide whether `1.234` or `1,234` is a little over one, or over a thousand."""
    if "." in doubtful.digits and takes_point(context):
        return ".", []
    elsewhere = context.marks_elsewhere()
    # Where a point is usual, a column like `1,2` could be a list, and is too little to go on.
    if len(elsewhere) == 1 and not (context.point_is_usual and "." in doubtful.digits):
        (mark,) = elsewhere
        if mark in doubtful.digits:
            return mark, []
        how = (
            f"has numbers such as {quoted(doubtful.cell)}, read as {doubtful.value(mark):.15g} "
            f"because other columns have a decimal {MARK_NAMES[mark]}"
        )
        return mark, [context.note("thousands", how)]
    point, comma = (f"{doubtful.value(mark):.15g}" for mark in ".,")
    by_point, by_comma = (context.options.way_out(f'decimal = "{mark}"') for mark in ".,")
    hint = f"for {point}, {by_point}; for {comma}, {by_comma}"
    problem = f"which is ambiguous: it could be {point} or {comma}, and no other cell decides"
    raise CellError(
        doubtful.cell, problem, "convert it in the frame" if context.in_memory else hint
    )


def _unit_notes(
    numbers: Sequence[WrittenNumber], values: Floats, context: ColumnContext
) -> list[Note]:
    first = next((number for number in numbers if number.unit), None)
    if first is None:
        return []
    # A bare 5 among dollars is $5, but a bare 0.5 among percentages could be 50%.
    allowed = ("%",) if first.unit == "%" else (first.unit, "")
    for number, value in zip(numbers, values, strict=True):
        if value and number.unit not in allowed:
            problem = f"which is not in the same unit as {quoted(first.cell)}"
            raise CellError(number.cell, problem, "write the whole column in one unit")
    example = f"{quoted(first.cell)} is {values[numbers.index(first)]:.15g}"
    if first.unit == "%":
        return [context.note("percentages", f"is read in percentage points: {example}")]
    return [context.note("currency", f"is read without its currency sign: {example}")]
