"""Rows between the header and the data: the wording of questions, units, an exporter's keys."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from evalspec.errors import EvalspecError
from evalspec.tables.flags import is_flagged, likely_flag
from evalspec.tables.header import Place, RawRow, is_absent, is_remark, is_value
from evalspec.tables.names import loose
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import NO_ANSWER, NOTHING, is_usual_missing, quoted, tidy

_MOST_LABELS = 5
_EVIDENCE_ROWS = 60
_QUALTRICS = '{"ImportId"'
_SURVEYMONKEY = ("Response", "Open-Ended Response")
_CENSUS = re.compile(r"\w:?!!\w")  # Between the parts of a label, as in `Estimate!!Total`.
_RULE = re.compile(r":?[-=_+]{3,}:?")  # As databases and Markdown draw under a header.
_RDB_FORMAT = re.compile(r"\d{1,3}[sdn]")  # The width and type of a column, in USGS files.
_UNIT = re.compile(
    r"[(\[].*[^\W\d_].*[)\]]|[(\[]?(%|‰|[$€£]|°\w?)[)\]]?|[^\W\d]+/[^\W\d]+[-\d]*|"
    r"[kcmµμn]?(m[23²³]?|g|[lL]|s|mol|Pa|Wh?|Hz|V)|hPa|pp[mb]|deg(rees?)?[ _]?\w*|UTC|USD|EUR|"
    r"GBP|lbs?|ft|mph|min|sec|(?i:(year|month|day|hour|minute|second|meter|metre|volt|gram|"
    r"pound|dollar|euro|tonne|thousand|million)s|percent|celsius|deg ?[CF]|units?)"
)
# `L` is also a size, and `(D)` or `[c]` a figure that an agency withholds.
_LETTER = re.compile(r"[(\[]?[^\W\d][)\]]?")
# A figure with a mark on it, or a failure in the place of one: `<5`, `12 kg`, `#REF!`.
_SPOILT_VALUE = re.compile(r"[<>≤≥~]?=? ?[-+−]?\d[\d.,]* ?\S{0,4}|#[A-Z/0]+[!?]?")


Verdict = Literal["labels", "doubtful", "data"]


def find_labels(
    header: RawRow, below: Sequence[RawRow], options: ReadOptions, place: Place
) -> list[RawRow]:
    """The records of labels that `below` starts with. Where that is not plain, it refuses."""
    if options.header == 0 or options.last_label == header.line:
        return []
    top = below[:_MOST_LABELS]
    # Qualtrics ends its labels with a row of keys, however many lines the wording above takes.
    count = max((at for at, record in enumerate(top, 1) if _has_keys(record)), default=0)
    if options.last_label:
        return list(below[: max(count, sum(one.line <= options.last_label for one in below))])
    if count:
        return list(below[:count])
    while count < min(len(top), len(below) - 1):
        record, body = below[count], below[count + 1 : count + _EVIDENCE_ROWS]
        verdict = _judge(record, header, body, options, follows_labels=count > 0)
        if verdict == "data":
            break
        if verdict == "doubtful":
            raise _doubt(header, record, below[count - 1] if count else header, options, place)
        count += 1
    return list(below[:count])


def _has_keys(record: RawRow) -> bool:
    return 2 * sum(_QUALTRICS in cell[:20] for cell in record.cells) >= len(record.cells)


def _doubt(
    header: RawRow, record: RawRow, above: RawRow, options: ReadOptions, place: Place
) -> EvalspecError:
    cells = ", ".join([quoted(cell) for cell in map(tidy, record.cells) if cell][:3])
    kept, skipped = (options.way_out(f"header = {header.line}..{r.line}") for r in (above, record))
    return EvalspecError(
        f"{place.line(record.line)} is unlike the rows below it, and may hold labels: {cells}",
        hint=f"if it holds labels, {skipped}; if it is data, {kept}",
    )


@dataclass
class _Evidence:
    """What a row's cells are, beside the cells below them."""

    words: list[str]  # Over numbers or dates.
    values: int = 0  # Over numbers or dates, as data would have.
    gaps: int = 0  # `NA` or `refused`, which only data would have.
    known: int = 0  # Levels that the column has again.
    novel: int = 0  # Not among the few levels that the column keeps to.
    telling: int = 0  # Wording that nothing below is.
    echoes: int = 0  # The column's name again.
    texts: int = 0  # Over text, and no unit: perhaps what the row is called.


def _judge(
    record: RawRow,
    header: RawRow,
    body: Sequence[RawRow],
    options: ReadOptions,
    follows_labels: bool,
) -> Verdict:
    cells = [tidy(cell) for cell in record.cells]
    filled = [cell for cell in cells if cell]
    if all(map(_RULE.fullmatch, filled)) and len(filled) == len(header.cells) > 1:
        return "labels"
    if len(filled) > 2 and all(map(_RDB_FORMAT.fullmatch, filled)):
        return "data" if any(map(_RDB_FORMAT.fullmatch, body[0].cells)) else "labels"
    if cells[0] and is_value(cells[0]) and 2 * sum(map(is_value, filled)) > len(filled):
        return "data"  # Spares a wide table of numbers the rest.
    width = len(header.cells)
    rows = [one.cells for one in body if len(one.cells) == width]
    if not rows or width == 1:
        is_unit = len(filled) == 1 and _UNIT.fullmatch(filled[0])
        return "labels" if is_unit and rows and all(is_value(row[0]) for row in rows) else "data"
    names = [tidy(cell) for cell in header.cells]
    columns = [[tidy(cell) for cell in column] for column in zip(*rows, strict=True)]
    cells = (cells + [""] * width)[:width]
    if _has_sub_labels(cells, names, columns):
        return "labels"
    found = _weigh(cells, names, columns, options)
    words = len(set(found.words))
    letters = {word for word in found.words if found.texts and _LETTER.fullmatch(word)}
    units = sum(bool(_UNIT.fullmatch(word)) for word in found.words if word not in letters)
    telling = found.telling + found.echoes
    against = found.values + found.known + found.gaps
    if against:  # A unit can be `1`, and a label can happen to be a level.
        if words - len(letters) >= max(3, 3 * against) or units > against:
            return "labels"
        return "doubtful" if words + telling > against + 1 else "data"
    is_comment = is_remark(record) and cells[0].startswith("#")
    # Two bare words may yet be excuses, as `withdrew` and `ill` are.
    is_long = any(word.count(" ") > 1 for word in found.words)
    is_worded = words - len(letters) > 2 - is_long
    # One name again may yet be a level, as `Treatment` is under `treatment`.
    is_telling = found.telling or (found.echoes and (words or found.echoes > 1))
    if is_worded or units or is_telling or is_comment or (words and follows_labels):
        return "labels"
    if len(record.cells) != width:  # It will be refused for that.
        return "data"
    return "doubtful" if words or telling or found.novel > bool(cells[0]) else "data"


def _has_sub_labels(cells: list[str], names: list[str], columns: list[list[str]]) -> bool:
    """As SurveyMonkey writes them: nothing under the identifier, and a label for each answer."""
    responses = sum(
        cell in _SURVEYMONKEY and cell not in column
        for cell, column in zip(cells, columns, strict=True)
    )
    lacks_identifier = not cells[0] and all(columns[0])
    unnamed = [cells[at] for at, name in enumerate(names) if at and not name and any(columns[at])]
    names_the_rest = len(unnamed) > 1 and all(unnamed) and not any(map(is_value, unnamed))
    if lacks_identifier and (responses or names_the_rest):
        return True
    return responses > 1 and not any(map(is_value, cells))


def _weigh(
    cells: list[str], names: list[str], columns: list[list[str]], options: ReadOptions
) -> _Evidence:
    found, missing = _Evidence([]), options.missing or ()
    for cell, name, column in zip(cells, names, columns, strict=True):
        present = [each for each in column if not is_absent(each) and each not in missing]
        if not cell or not present or NOTHING.fullmatch(cell):
            continue
        levels = Counter(present)
        # More labels may follow, so the column is judged by its lower part.
        lower = present[min(_MOST_LABELS, len(present) // 2) :]
        is_valued = 5 * sum(is_value(each) or is_flagged(each) for each in lower) >= 4 * len(lower)
        if cell in missing or _is_gap(cell, is_valued):
            found.gaps += 1
        elif is_valued and (is_value(cell) or _SPOILT_VALUE.fullmatch(cell)):
            found.values += 1
        elif cell in (lower if is_valued else levels):
            # A ticked box repeats its label, and so proves nothing.
            found.known += len(levels) > 1 or len(present) == len(column)
        else:
            if is_valued:
                found.words.append(cell)
            keeps_to_levels = len(lower) > 3 and all(levels[each] > 1 for each in lower)
            found.novel += keeps_to_levels and not is_valued
            asks = cell.endswith("?") and " " in cell and not any("?" in each for each in present)
            repeats_name = len(name) > 2 and loose(cell) == loose(name) != ""
            if is_valued or keeps_to_levels:
                found.telling += asks or bool(_CENSUS.search(cell))
                found.echoes += repeats_name
            found.texts += not is_valued and not repeats_name and not _UNIT.fullmatch(cell)
    return found


def _is_gap(cell: str, among_values: bool) -> bool:
    """Whether a cell says that there is no value, as `NA`, `refused` and Eurostat's `: c` do."""
    figure, _ = likely_flag(cell) or (cell, "")
    if is_absent(cell) or NOTHING.fullmatch(figure):
        return True
    if among_values and (is_usual_missing(cell) or cell == "None"):
        return True
    return len(cell) < 25 and bool(NO_ANSWER.search(cell))
