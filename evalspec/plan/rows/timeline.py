"""Lays a table's columns out as series × steps, where a forecast looks up its lags."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalspec import limits
from evalspec.arrays import Floats, Ints, is_nested, numbered
from evalspec.column import Column
from evalspec.errors import EvalspecError, Span
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.plan.names.datasets import View, has_own_draws
from evalspec.resampling.calendar import Clock
from evalspec.results.common import Note

_ADVERBS = {"day": "daily", "working day": "daily, on working days"}


class Ingredient(NamedTuple):
    """A column that predictors are made from, and the shortest lag at which they take it."""

    value: Expr
    lag: int

    @property
    def names(self) -> list[str]:
        nodes = tree.nodes_in([self.value], stop_at=_is_named)
        return [f"`{each.name}`" for each in nodes if isinstance(each, tree.Source | tree.Defined)]


@dataclass(frozen=True)
class Timeline:
    view: View
    length: int  # Steps: those of the calendar, and any that are to come.
    series: Ints | None = None  # Those of a subgroup; None for all.

    @classmethod
    def of(cls, view: View, series: Ints | None, beyond: int = 0) -> "Timeline":
        timeline = cls(view, clock_in(view).calendar.length + beyond, series)
        limit, count = limits.TIMELINE, len(clock_in(view).names)
        if view.per and (stretches := view.once("stretches", lambda: _stretches(view))) > count:
            way_out = "each value of `per` takes the whole of its series: make fewer values"
            limit, count = replace(limit, way_out=way_out), stretches
        limit.check(count * timeline.length)
        return timeline

    @cached_property
    def _rows(self) -> Ints | slice:
        return self.view.rows_of(self.series)

    @cached_property
    def clock(self) -> Clock:
        return clock_in(self.view).take(self._rows).only(self.series)

    def values(self, values: Floats, rows: Ints | slice) -> Floats:
        """Those of some of the table's rows, and NaN everywhere else."""
        laid = np.full((len(self.clock.names), self.length), np.nan)
        clock = clock_in(self.view).take(rows)
        placed = (clock.steps >= 0) & (clock.series >= 0)
        clock = clock.take(np.flatnonzero(placed)).only(self.series)
        laid[clock.series, clock.steps] = values[rows][placed]
        return laid

    def column(self, expr: Expr) -> Column:
        """The time is known at every step, and so is whatever no series changes."""
        column, time = self.view.value(expr), self.view.structure.time
        laid = self.values(column.values, self._rows)
        if time and expr.key == time.value.key:
            np.copyto(
                laid, self.clock.calendar.times_at(np.arange(self.length)), where=np.isnan(laid)
            )
        elif self.view.once(("constant", expr.key), lambda: self._is_constant(column.values)):
            np.copyto(laid, np.fmin.reduce(laid, axis=1, keepdims=True), where=np.isnan(laid))
        return replace(column, values=laid)

    def _is_constant(self, values: Floats) -> bool:
        """Whether the table has several series, and each has one value of it."""
        clock = clock_in(self.view)
        known = (clock.steps >= 0) & (clock.series >= 0) & ~np.isnan(values)
        if len(clock.names) == 1 or not known.any():
            return False
        return is_nested(clock.series[known], numbered(values[known])[1])


def _stretches(view: View) -> int:
    """How many pairs of a series and a subgroup have rows."""
    assert view.per is not None
    values, series = view.value(view.per).values, clock_in(view).series
    known = np.isfinite(values) & (series >= 0)
    distinct, codes = numbered(values[known])
    return len(numbered(series[known] * len(distinct) + codes)[0])


def ingredients(inputs: Iterable[Expr], view: View, response: Expr) -> list[Ingredient]:
    """The largest parts that hold no lag, no time and no response; and those last two."""
    inputs, time = list(inputs), view.structure.time
    ends = {response.key, *([time.value.key] if time else [])}
    nodes, opened, with_response = list(tree.nodes_in(inputs)), set(ends), {response.key}
    for expr in nodes:
        keys = {part.key for part in expr.parts}
        if keys & with_response:
            with_response.add(expr.key)
        is_drawn = isinstance(expr, tree.Draw) or (
            isinstance(expr, tree.Defined) and has_own_draws(expr) and expr.key not in with_response
        )
        if not is_drawn and (isinstance(expr, tree.Lag) or keys & opened):
            opened.add(expr.key)
    lags, found = {each.key: 0 for each in inputs}, []
    for expr in reversed(nodes):
        if expr.key not in lags or not expr.by_row:
            continue
        if expr.key in ends or expr.key not in opened:
            found.append(Ingredient(expr, lags[expr.key]))
            continue
        lag = lags[expr.key] + (expr.steps if isinstance(expr, tree.Lag) else 0)
        lags |= {part.key: min(lag, lags.get(part.key, lag)) for part in expr.parts}
    return found[::-1]


def _is_named(expr: Expr) -> bool:
    return isinstance(expr, tree.Defined)


def clock_in(view: View) -> Clock:
    assert view.clock is not None, "the planner asks for `time`"
    return view.clock


def has_series(view: View) -> bool:
    """Whether each series has at most one row at each step of a calendar that all share."""
    return bool(view.clock) and not (view.lag_order.has_ties or view.lag_order.has_own_times)


def need_series(view: View, what: str, span: Span | None) -> None:
    if view.structure.time is None:
        raise EvalspecError(f"{what} needs the order of time", span, "declare `with time = column`")
    if view.lag_order.has_ties:
        message = f"{what} needs one row for each time, and `{view.structure.time.label}` repeats"
        hint = "for several series, declare `with group = column`"
        if view.structure.group:
            message, hint = f"{message} within a group", "sum or average the rows of each time"
        raise EvalspecError(message, span, hint)
    if view.lag_order.has_own_times:
        message = f"{what} needs series that share their times, and these groups do not"
        raise EvalspecError(
            message, span, "declare as `time` a column that counts each one's steps"
        )


def calendar_note(view: View) -> Note:
    """What was read from the times."""
    calendar, time = clock_in(view).calendar, view.structure.time
    assert time is not None
    pace = _ADVERBS.get(calendar.unit, f"{calendar.unit}ly")
    if calendar.unit in ("step", "second", "minute"):
        pace = "evenly spaced" if calendar.is_regular else "uneven, so each counts as one step"
    period = f"a period of {calendar.period}" if calendar.period > 1 else "no seasons"
    origin = ", as declared" if time.period else ""
    return Note("period", f"The times in `{time.label}` are {pace}, with {period}{origin}.")
