"""Dates as people write them, as days from 1970."""

import re
from collections.abc import Sequence
from datetime import date, time, timedelta
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats
from evalspec.results.common import Note
from evalspec.tables.reading import CellError, ColumnContext

SECONDS_A_DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()
_SURELY_PAST = 1969  # POSIX and R read the years from here on as we do, and 68 as 2068.

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_MONTH = rf"(?P<m>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:T|,? +|:)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r"\s?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)?)?"
)
# `a` and `b` are the day and the month, in an order that the whole column must settle.
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?P<y>\d{{4}})(?P<by>[-/.])(?P<m>\d\d?)(?P=by)(?P<d>\d\d?){_TIME}",
        rf"(?P<a>\d\d?)(?P<by>[-/.])(?P<b>\d\d?)(?P=by)(?P<y>\d{{4}}){_TIME}",
        rf"(?P<a>\d\d?)(?P<by>/)(?P<b>\d\d?)/(?P<y>\d\d){_TIME}",
        rf"(?P<a>\d\d)(?P<by>[-.])(?P<b>\d\d)(?P=by)(?P<y>\d\d){_TIME}",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH}[-/, ]{{0,2}}(?P<y>\d{{4}}|\d\d){_TIME}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}[-/, ]{{1,2}}(?P<y>\d{{4}}){_TIME}",
        rf"(?P<y>\d{{4}})[-/ ]{_MONTH}(?:[-/ ](?P<d>\d\d?){_TIME})?",
        rf"(?P<y>\d{{4}}) ?[年년] ?(?P<m>\d\d?) ?[月월] ?(?:(?P<d>\d\d?) ?[日일]{_TIME})?",
        rf"{_MONTH}[-/ ](?P<y>\d{{4}})",
        r"(?P<y>(?:1[5-9]|20)\d\d)[-/](?P<m>0[1-9]|1[0-2])",
        r"(?P<m>0?[1-9]|1[0-2])/(?P<y>(?:19|20)\d\d)",
    )
]
_YEAR = re.compile(r"[-/ ,]\d\d")
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")


class Date(NamedTuple):
    cell: str
    parts: dict[str, str]

    def day(self, order: str, last_year: int) -> int | None:
        """Days from 1970, or None if the calendar has no such day."""
        parts = self.parts
        if "a" in parts:
            fields = "mdy" if order == "mdy" else "ymd" if order == "ymd" and self.short else "dmy"
            parts = dict(zip(fields, (parts["a"], parts["b"], parts["y"]), strict=True))
        year = int(parts["y"])
        if self.short:
            year = last_year - (last_year - year) % 100
        month = _MONTHS.get(parts["m"].casefold(), parts["m"])
        try:
            return date(year, int(month), int(parts.get("d", 1))).toordinal() - _EPOCH
        except ValueError:
            return None

    @property
    def short(self) -> bool:
        return len(self.parts["y"]) == 2

    @property
    def clock(self) -> float:
        """Seconds from midnight, as written."""
        hour = int(self.parts.get("hour", 0))
        if half := self.parts.get("half"):
            hour = hour % 12 + (12 if half.lower() == "pm" else 0)
        second = float(self.parts.get("second", "0").replace(",", "."))
        return hour * 3600 + int(self.parts.get("minute", 0)) * 60 + second

    @property
    def offset(self) -> int:
        """Seconds ahead of UTC."""
        written = self.parts.get("offset", "+00").replace(":", "")
        return int(written[:3]) * 3600 + int(written[0] + (written[3:] or "0")) * 60


def parse_date(cell: str) -> Date | None:
    """The parts of a tidy cell, if it has the form of a date."""
    if cell[:1].isdigit() or _YEAR.search(cell):  # Spares most text the forms.
        for form in _FORMS:
            if found := form.fullmatch(cell):
                return Date(cell, {key: part for key, part in found.groupdict().items() if part})
    return None


def are_seasons(cells: Sequence[str]) -> bool:
    """Whether `2010-11` stands among `2009-10` and `2011-12`, and so is not November."""
    matches = (_SEASON.fullmatch(cell) for cell in cells)
    return all(found and (int(found[1]) + 1) % 100 == int(found[2]) for found in matches)


def read_dates(dates: Sequence[Date], context: ColumnContext) -> tuple[Floats, list[Note]]:
    """The values of a column's dates, in the one order of day and month that suits them all."""
    days = _days(dates, context)
    seconds = [one.clock - one.offset for one in dates]
    if late := next((one for one in dates if one.clock > SECONDS_A_DAY), None):
        raise CellError(late.cell, "which is not a time of day", "correct it")
    notes = []
    if short := [
        day for one, day in zip(dates, days, strict=True) if one.short and day is not None
    ]:
        first, last = (date.fromordinal(_EPOCH + day).year for day in (min(short), max(short)))
        how = f"has years of two digits, read as {first}" + f" to {last}" * (last > first)
        if not context.options.last_year:
            pin = context.way_out(f"last_year = {last}", "convert it to dates")
            how += f" by today's date; to keep them so, {pin}"
            if first < _SURELY_PAST and not context.in_memory:
                how += f", or for years to come `last_year = {_SURELY_PAST + 99}`"
        notes.append(context.note("short-years", how))
    if any(one.offset for one in dates):
        notes.append(in_utc(context))
    return (np.array(days, dtype=float) * SECONDS_A_DAY + seconds) / SECONDS_A_DAY, notes


def in_days(span: time | timedelta) -> float:
    """A duration, or a time of day from midnight."""
    if isinstance(span, time):
        span = timedelta(0, span.second, span.microsecond, minutes=span.minute, hours=span.hour)
    return span / timedelta(days=1)


def in_days_note(context: ColumnContext) -> Note:
    return context.note("durations", "is read in days, so 6:00:00 is 0.25")


def in_utc(context: ColumnContext) -> Note:
    return context.note("time-zone", "has times in another time zone, converted to UTC")


def _days(dates: Sequence[Date], context: ColumnContext) -> list[int | None]:
    orders = [context.options.dates] if context.options.dates else _orders(dates)
    last_year = context.options.last_year or date.today().year
    readings = {order: [one.day(order, last_year) for one in dates] for order in orders}
    possible = {order: days for order, days in readings.items() if None not in days}
    if not possible:
        order = min(orders, key=lambda order: readings[order].count(None))
        odd = dates[readings[order].index(None)]
        problem = (
            f"which is not a date in the order {order}"
            if "a" in odd.parts
            else "which is not a date"
        )
        raise CellError(
            odd.cell, problem, f"correct it; or, if these are labels, {context.as_text()}"
        )
    for one, *days in zip(dates, *possible.values(), strict=True):
        if len(set(days)) > 1:
            meanings = [date.fromordinal(_EPOCH + day) for day in days]
            choices = " or ".join(f"{day.day} {day:%B} {day.year}" for day in meanings)
            first, *others = (f'dates = "{order}"' for order in possible)
            hint = context.way_out(first, "convert it to dates")
            if not context.in_memory:
                hint += f" for the first, or {' or '.join(f'`{other}`' for other in others)}"
            raise CellError(one.cell, f"which is ambiguous: it could be {choices}", hint)
    return next(iter(possible.values()))


def _orders(dates: Sequence[Date]) -> list[str]:
    """The orders that people use with these separators."""
    forms = {(one.parts["by"], one.short) for one in dates if "a" in one.parts}
    if all(by == "." for by, _ in forms):
        return ["dmy"]
    return ["dmy", "mdy", "ymd"] if ("-", True) in forms else ["dmy", "mdy"]
