"""Decide what a column of written cells holds, and convert it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from evalspec.arrays import Floats
from evalspec.column import Column, level_order
from evalspec.errors import counted, listed
from evalspec.results.common import Note
from evalspec.tables.dates import are_seasons, parse_date, read_dates
from evalspec.tables.flags import is_flagged, likely_flag, without_flag
from evalspec.tables.numbers import (
    EXACT_INTEGERS,
    are_choices,
    missing_numbers,
    parse_number,
    read_numbers,
)
from evalspec.tables.options import list_setting
from evalspec.tables.plain import read_plain
from evalspec.tables.reading import (
    MISSING,
    NOTHING,
    CellError,
    ColumnContext,
    Reading,
    is_usual_missing,
    quoted,
    tidy,
)

# With the words that spreadsheets save in German, French, Spanish, Italian, Portuguese and Dutch.
_TRUE = {"true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"}
_FALSE = {"false", "falsch", "faux", "falso", "onwaar"}
# What stands where a number would: a dash, a dot, or a limit of detection.
_STAND_IN = re.compile(rf"{NOTHING.pattern}|[<>≤≥]=? ?-?[\d.,]+")
# What a spreadsheet shows for a formula that failed, in English and as it is translated.
_FAILED_FORMULA = re.compile(
    r"#(N/A|NV|N/[BD]|GETTING_DATA|[¡¿]?(REF|DIV/0|VALUE|NAME|NULL|NUM|SPILL|CALC|BLOCKED|FIELD|"
    r"CONNECT|BUSY|UNKNOWN|PYTHON|ERROR|BEZUG|WERT|ZAHL|VALEUR|NOM|NOMBRE|VALORE?|NOME|RIF)[!?])"
)
_MARKED_NUMBER = re.compile(
    r"""(?P<before>[<>≤≥~'="]*) ?[-+−]?\d[\d.,]* ?(?P<after>(?:(?:[^\W\d]|[°"])\D{0,9})?)"""
)
_FEW_UNITS = 3
_FEW_LEVELS = 10


def read_cells(cells: pa.ChunkedArray, context: ColumnContext) -> Reading:
    """One kind for the whole column, or a CellError for the first cell that does not fit it."""
    given = context.options.missing
    missing = {"", *(MISSING if given is None else map(tidy, given))}
    missing |= {"#N/A"} if context.has_usual_missing else set()
    plain = context.declared != "text" and read_plain(cells, missing, context)
    reading = Reading(plain) if plain else _read_carefully(cells, missing, context)
    return replace(reading, column=without_codes(reading.column, context), cells=cells)


def without_codes(column: Column, context: ColumnContext) -> Column:
    """Let `missing = [-999]` find the number however it is written."""
    codes = missing_numbers(context.options)
    if column.kind != "number" or not codes:
        return column
    return Column("number", np.where(np.isin(column.values, codes), np.nan, column.values))


def _read_carefully(cells: pa.ChunkedArray, missing: set[str], context: ColumnContext) -> Reading:
    """Judge each distinct spelling once, then spread the values over the rows."""
    encoded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
    spelling_of_row = encoded.indices.to_numpy()
    written = [tidy(cell) for cell in encoded.dictionary.to_pylist()]
    spellings, flag_notes = _without_flags(written, missing, context)
    counts: dict[str, int] = {}
    for spelling, count in zip(spellings, np.bincount(spelling_of_row).tolist(), strict=True):
        if spelling not in missing:
            counts[spelling] = counts.get(spelling, 0) + count
    try:
        _refuse_failed_formulas(list(counts), context)
        read, column, notes = _typed(counts, context) or _text(counts, context)
    except CellError as error:
        error.row = int(np.argmax(spelling_of_row == spellings.index(error.cell)))
        raise
    notes += flag_notes
    value_of = dict(zip(read, column.values.tolist(), strict=True))
    values = np.array([value_of.get(spelling, np.nan) for spelling in spellings], dtype=float)
    return Reading(replace(column, values=values[spelling_of_row]), tuple(notes))


def _without_flags(
    cells: list[str], missing: set[str], context: ColumnContext
) -> tuple[list[str], list[Note]]:
    """Flags come off only in a column of numbers: among codes, `12b` is not `12`."""
    flags = context.options.flags
    if not flags or context.declared == "text":
        return cells, []
    parts = [(cell, "") if cell in missing else without_flag(cell, flags) for cell in cells]
    figures = [figure for figure, _ in parts]
    found = sorted({flag for _, flag in parts if flag})
    present = Counter(figure for figure in figures if figure not in missing)
    numbers = {figure: figure for figure in present if parse_number(figure)}
    if not found or not _prevail(numbers, list(present), present):
        return cells, []
    how = f"has figures flagged {listed([*map(quoted, found)])}, read without their flags"
    return figures, [context.note("flags", how)]


def _refuse_failed_formulas(cells: list[str], context: ColumnContext) -> None:
    if failed := [cell for cell in cells if cell[0] == "#" and _FAILED_FORMULA.fullmatch(cell)]:
        hint = f"mend the formula; or, if it means missing, {context.as_missing(failed)}"
        raise CellError(failed[0], "which is a spreadsheet's error", hint)


# The spellings that have a value, a column of those values, and the notes.
_Read = tuple[list[str], Column, list[Note]]


def _typed(counts: Mapping[str, int], context: ColumnContext) -> _Read | None:
    """Numbers, booleans or dates, if the column is one of those."""
    if context.declared == "text":
        return None
    cells = list(counts)
    if context.has_usual_missing:
        cells = [cell for cell in cells if not is_usual_missing(cell)]
    if counts and not cells:
        return None
    if not context.declared and _are_lists(cells, context):
        example = quoted(next(cell for cell in cells if "," in cell))
        how = f"is read as text, since {example} looks like a list of choices"
        if all(map(parse_number, cells)):
            how += f"; for decimal commas, {context.as_numbers()}"
        return *_levels(cells), [context.note("choices", how)]
    numbers = {cell: number for cell in cells if (number := parse_number(cell))}
    if context.declared == "numbers" or _prevail(numbers, cells, counts):
        _refuse_strays("number", numbers, cells, counts, context)
        values, notes = read_numbers(list(numbers.values()), context)
        if not context.declared and (why := _why_codes(cells, values)):
            return _as_codes(cells, why, context)
        return cells, Column("number", values), notes
    words = {cell.casefold() for cell in cells}
    if words <= _TRUE | _FALSE or {*cells} == {"T", "F"}:  # `F` without `T` is a sex or a grade.
        truths = [cell == "T" or cell.casefold() in _TRUE for cell in cells]
        return cells, Column("boolean", np.array(truths, dtype=float)), []
    dates = {cell: date for cell in cells if (date := parse_date(cell))}
    if _prevail(dates, cells, counts) and not are_seasons(cells):
        _refuse_strays("date", dates, cells, counts, context)
        values, notes = read_dates(list(dates.values()), context)
        return cells, Column("date", values), notes
    return None


def _are_lists(cells: list[str], context: ColumnContext) -> bool:
    """Whether `1,3` is two ticked boxes: beside `1,2,4`, or where other columns have points."""
    if not are_choices(cells):
        return False
    has_points = not context.options.decimal and "." in context.marks_elsewhere()
    return has_points or not all(map(parse_number, cells))


def _prevail(fitting: Mapping[str, object], cells: list[str], counts: Mapping[str, int]) -> bool:
    """Whether the cells that do not fit are strays, rather than levels like `f` and `r` by `4`."""
    if not fitting:
        return not cells
    words = [cell for cell in cells if cell not in fitting and not _STAND_IN.fullmatch(cell)]
    if len(fitting) > 1:  # Beside a lone 0, `5 d` and `10 d` are doses.
        words = [cell for cell in words if not is_flagged(cell)]
    rows, word_rows = (sum(counts[cell] for cell in some) for some in (fitting, words))
    return rows >= 9 * word_rows or (len(fitting), rows) >= (len(words), word_rows)


def _refuse_strays(
    kind: str,
    fitting: Mapping[str, object],
    cells: list[str],
    counts: Mapping[str, int],
    context: ColumnContext,
) -> None:
    strays = [cell for cell in cells if cell not in fitting]
    if not strays:
        return
    problem = f"which is not a {kind}"
    if more := sum(counts[cell] for cell in strays) - 1:
        problem += f", and {counted(more, 'more such cell')}"
    raise CellError(strays[0], problem, _ways_out(strays, kind == "number", context))


def _ways_out(strays: Sequence[str], among_numbers: bool, context: ColumnContext) -> str:
    """What keeps a cell's value comes before what would discard it."""
    ways = ["correct it"]
    if among_numbers and (unflagged := _as_flags(strays, context)):
        ways.insert(0 if any(map(is_flagged, strays)) else 1, unflagged)
    if not context.declared:
        ways.append(f"for labels, {context.as_text()}")
    has_figures = any(char.isdigit() for cell in strays for char in cell)
    as_missing = f"if it means missing, {context.as_missing(strays)}"
    ways.insert(len(ways) if has_figures or len(ways) > 2 else 1, as_missing)
    return "; or ".join(ways)


def _as_flags(strays: Sequence[str], context: ColumnContext) -> str | None:
    """The way out, if each stray is a flagged figure or stands for a missing one."""
    parts = [likely_flag(cell) or (cell, "") for cell in strays]
    flags = sorted({flag for _, flag in parts if flag})
    known = context.options.missing or ()
    gaps = [figure for figure, _ in parts if not parse_number(figure) and figure not in known]
    if not flags or not context.takes_flags or any(map(str.isalnum, "".join(gaps))):
        return None
    settings = [list_setting("flags", [*context.options.flags, *flags])]
    settings += [context.missing_setting(gaps)] if gaps else []
    if None in settings:
        return None
    way_out = context.options.way_out(", ".join(filter(None, settings)))
    return f"if {quoted(flags[0])} only flags a figure, {way_out}"


def _why_codes(cells: list[str], values: Floats) -> str | None:
    """Why distinct whole numbers must stay text, if they must."""
    if not cells or not all(cell.removeprefix("-").isdecimal() for cell in cells):
        return None
    if np.abs(values).max() >= EXACT_INTEGERS and len(np.unique(values)) < len(cells):
        return "whole numbers too long to tell apart in arithmetic"
    padded = next((cell for cell in cells if cell.startswith("0")), "")
    if len(padded) > 2 and all(len(cell) == len(padded) and cell[0] != "-" for cell in cells):
        return f"codes with leading zeros, such as {quoted(padded)}"
    return None


def _as_codes(cells: list[str], why: str, context: ColumnContext) -> _Read:
    way_out = context.as_numbers()
    note = context.note("codes", f"is read as text, since it has {why}; for numbers, {way_out}")
    return *_levels(cells), [note]


def _levels(cells: list[str]) -> tuple[list[str], Column]:
    levels = sorted(cells, key=level_order)
    return levels, Column("text", np.arange(len(levels), dtype=float), tuple(levels))


def _text(counts: Mapping[str, int], context: ColumnContext) -> _Read:
    levels, column = _levels(list(counts))
    notes = [] if context.declared else _unit_notes(list(counts), context)
    if alike := _alike(levels):
        pairs = listed(["/".join(map(quoted, group[:3])) for group in alike], most=3)
        how = f"has levels that differ only in case, spacing or a full stop, kept apart: {pairs}"
        notes.append(context.note("similar-levels", how))
    unsure = [quoted(level) for level in levels if is_usual_missing(level)]
    if unsure and context.has_usual_missing:
        notes.append(
            context.note("not-missing", f"has {listed(unsure)} as a level, not as missing")
        )
    return levels, column, notes


def _alike(levels: list[str]) -> list[list[str]]:
    """Groups of levels that were probably meant as one. `A+` and `A-` were not."""
    groups: dict[str, list[str]] = {}
    for level in levels:
        key = "".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")
        groups.setdefault(key, []).append(level)
    return [group for group in groups.values() if len(group) > 1]


def _unit_notes(cells: list[str], context: ColumnContext) -> list[Note]:
    """A few values like `10 mg` are doses to compare; many are measurements, badly written."""
    marked = [found for cell in cells if (found := _MARKED_NUMBER.fullmatch(cell))]
    # Many different marks, as in `12A` and `3F`, make names rather than units.
    kinds = Counter(found["before"] + found["after"] for found in marked).most_common(_FEW_UNITS)
    count = sum(times for mark, times in kinds if mark and times > 1)
    if count < 0.8 * len(cells) or not count:
        return []
    mark = next(mark for mark, _ in kinds if mark)
    strays = [cell for cell in cells if not parse_number(cell)]
    unflagged = _as_flags(strays, context) if any(map(is_flagged, strays)) else None
    if count <= _FEW_LEVELS:
        how = f"is read as text, since its numbers are marked `{mark}`"
        return [context.note("units", f"{how}; {unflagged}" if unflagged else how)]
    first = next(found[0] for found in marked if found["before"] + found["after"] == mark)
    hint = f"write bare numbers, all in one unit; or, for labels, {context.as_text()}"
    hint = f"{unflagged}; or {hint}" if unflagged else hint
    raise CellError(first, f"which is not a number because of its `{mark}`", hint)
