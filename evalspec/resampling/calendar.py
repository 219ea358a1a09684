"""Times as whole steps, so that an absent month is a gap and the months to come have dates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.column import Column

# A series with more steps than this for each of its times is not regular: 202312 is no gap of 88
# months before 202401, nor is the night a gap in opening hours.
_SPARSEST = 1.5
# Dates a day or more apart may be sparser, if they come in runs: a shop that was shut for a year.
_SPARSEST_IN_RUNS = 10
IN_RUNS = 0.8  # The share of times that directly follow another.
_SLACK = 0.15  # Of a step: enough for twelfths that were rounded to two decimals.
_WEEKS_TO_TELL = 3  # A weekday that is absent from so many weeks is not in the calendar.
_MONTHS = {1: ("month", 12), 3: ("quarter", 4), 6: ("half-year", 2), 12: ("year", 1)}
_SECONDS = {
    1: ("second", 60),
    60: ("minute", 60),
    900: ("quarter-hour", 96),
    1800: ("half-hour", 48),
    3600: ("hour", 24),
    86_400: ("day", 7),
    604_800: ("week", 52),
    1_209_600: ("fortnight", 26),
}


@dataclass(frozen=True, eq=False)
class Calendar:
    times: Floats  # Distinct, and ascending.
    steps: Ints  # Of each of them, from 0.
    is_date: bool
    # Uneven times are just counted.
    rule: Literal["even", "months", "weekdays", "uneven"] = "uneven"
    size: float = 1  # Of a step: in months under that rule, and else in the units of the times.
    unit: str = "step"
    period: int = 1  # The steps in one round of the seasons.

    @classmethod
    def of(cls, times: Floats, is_date: bool) -> "Calendar":
        """From any times, in any order."""
        distinct = times[np.isfinite(times)]
        if not (distinct[1:] > distinct[:-1]).all():
            distinct = np.unique(distinct)
        counted = cls(distinct, np.arange(len(distinct)), is_date)
        if len(distinct) < 2:
            return counted
        readings = (_by_months, _by_weekdays, _by_size) if is_date else (_by_size,)
        regular = (each for read in readings if (each := read(counted)))
        return next(filter(_is_dense, regular), counted)

    @property
    def length(self) -> int:
        return int(self.steps[-1]) + 1 if len(self.steps) else 0

    @property
    def is_regular(self) -> bool:
        return self.rule != "uneven"

    def steps_of(self, times: Floats) -> Ints:
        """Each of its own times as a step; −1 for NaN."""
        if np.array_equal(times, self.times):
            return self.steps
        places = np.searchsorted(self.times, times)
        return np.append(self.steps, -1)[places]

    def times_at(self, steps: Ints) -> Floats:
        """The times of any steps. Those that uneven times lack are NaN."""
        before = (np.searchsorted(self.steps, steps, side="right") - 1).clip(min=0)
        known, beyond = self.times[before], steps - self.steps[before]
        if self.rule == "months":
            found = self._months_later(known, beyond)
        elif self.rule == "weekdays":
            later = np.busday_offset(_days(known), beyond, weekmask=_open_days(self.times))
            found = later.astype(float) + known % 1
        else:
            found = known + beyond * (self.size if self.is_regular else np.nan)
        return np.where(beyond == 0, known, found)

    def _months_later(self, known: Floats, beyond: Ints) -> Floats:
        """On the same day of the month, or on its last."""
        months = _months(known) + beyond * int(self.size)
        is_at_ends = (_months(self.times + 1) != _months(self.times)).mean() > 0.5
        day = 31 if is_at_ends else np.median(self.times - _first_days(_months(self.times))) // 1
        return np.minimum(_first_days(months) + day, _first_days(months + 1) - 1) + known % 1


@dataclass(frozen=True, eq=False)
class Clock:
    """Where each of some rows stands: in which series, and at which step of their calendar."""

    calendar: Calendar
    steps: Ints
    series: Ints
    groups: Column | None  # The value of `group` for each series.

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of the series; one empty name where there is no `group`."""
        return tuple(map(self.groups.spell, self.groups.values)) if self.groups else ("",)

    def take(self, rows: Ints | slice) -> "Clock":
        return replace(self, steps=self.steps[rows], series=self.series[rows])

    def only(self, series: Ints | None) -> "Clock":
        """With these series, which must hold all its rows, numbered afresh. None is all."""
        if series is None or self.groups is None:
            return self
        own = series.searchsorted(self.series)
        return replace(self, series=own, groups=self.groups.take(series))


def _is_dense(calendar: Calendar) -> bool:
    is_by_day = calendar.is_date and np.median(np.diff(calendar.times)) > 0.9
    in_runs = is_by_day and (np.diff(calendar.steps) == 1).mean() >= IN_RUNS
    return calendar.length <= (_SPARSEST_IN_RUNS if in_runs else _SPARSEST) * len(calendar.times)


def _days(times: Floats) -> np.ndarray:
    return np.floor(times).astype(np.int64).astype("datetime64[D]")


def _months(times: Floats) -> Ints:
    return _days(times).astype("datetime64[M]").astype(np.intp)


def _first_days(months: Ints) -> Floats:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(float)


def _open_days(times: Floats) -> list[bool]:
    return np.isin(np.arange(7), (np.floor(times) + 3) % 7).tolist()


def _by_months(counted: Calendar) -> Calendar | None:
    months = _months(counted.times)
    if (size := int(np.diff(months).min())) == 0 or (np.diff(months) % size).any():
        return None
    # Dates scattered over the month are visits or events, not a monthly series.
    if np.median(np.abs(np.diff(counted.times) - 30.44 * np.diff(months))) > 4:
        return None
    unit, period = _MONTHS.get(size, ("step", 12 // size if 12 % size == 0 else 1))
    steps = (months - months[0]) // size
    return replace(counted, steps=steps, rule="months", size=size, unit=unit, period=period)


def _by_weekdays(counted: Calendar) -> Calendar | None:
    days, is_open = _days(counted.times), _open_days(counted.times)
    is_daily = np.diff(days).astype(int).min() == 1
    weeks = 1 if is_open == [True] * 5 + [False] * 2 else _WEEKS_TO_TELL  # A weekend is plain.
    if not is_daily or all(is_open) or np.ptp(counted.times) < 7 * weeks:
        return None
    steps = np.busday_count(days[0], days, weekmask=is_open).astype(np.intp)
    return replace(counted, steps=steps, rule="weekdays", unit="working day", period=sum(is_open))


def _by_size(counted: Calendar) -> Calendar | None:
    gaps, steps = np.diff(counted.times), counted.steps
    if (size := float(gaps.min())) < gaps.max():
        counts = (gaps / np.quantile(gaps, 0.5, method="lower")).round()
        if counts.min() < 1 or counts.sum() > _SPARSEST_IN_RUNS * len(counted.times):
            return None
        size, steps = float(gaps.sum() / counts.sum()), np.r_[0, counts.cumsum()].astype(np.intp)
        if np.abs(gaps / size - counts).max() > _SLACK:
            return None
    if counted.is_date:
        seconds = next((each for each in _SECONDS if abs(size * 86_400 / each - 1) < 0.01), 0)
        unit, period = _SECONDS.get(seconds, ("step", 1))
        size = seconds / 86_400 or size
        if not (counted.times % 1).any() and abs(size - round(size)) > _SLACK:
            return None  # The 1st and 15th of each month are no fixed number of days apart.
    else:  # Fractions of a year, as R's `time` gives them.
        parts = {4: "quarter", 12: "month", 52: "week"}
        period = next((each for each in parts if abs(size * each - 1) < 0.01), 1)
        unit, size = parts.get(period, "step"), 1 / period if period > 1 else size
    return replace(counted, steps=steps, rule="even", size=size, unit=unit, period=period)
