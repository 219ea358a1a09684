"""The times to come, and the values that a model's predictors take in them."""

from dataclasses import dataclass, replace

import numpy as np

from evalspec import limits
from evalspec.arrays import Floats, Ints
from evalspec.column import Column
from evalspec.errors import EvalspecError, counted
from evalspec.expressions.evaluate import renumber
from evalspec.expressions.tree import Expr
from evalspec.learners.forecasting.feeding import Feed
from evalspec.learners.forecasting.history import History
from evalspec.learners.prediction import When
from evalspec.plan.candidates import Candidates
from evalspec.plan.criteria.feeds import (
    bind_history,
    feed_on,
    names_of,
    taken_as_known,
    timeline_of,
)
from evalspec.plan.names.datasets import Dataset, ForeignView
from evalspec.plan.rows.timeline import Ingredient, Timeline, clock_in, need_series

_SAME_TIME = 0.25  # Of a step: a month may be dated by another of its days.


@dataclass(frozen=True)
class Future:
    """Each series is continued from its own last value. Rows are by series, and then by step."""

    when: When
    times: Column  # Of those rows; NaN where uneven times do not tell.
    feed: Feed
    history: History
    known: list[Ingredient]  # The predictors whose future values were given.


def check_model(candidates: Candidates) -> None:
    need_series(candidates.frame.view, "`forecast`", None)
    if (predicted := candidates.entries[0].response.target.predicted) not in _FORECAST:
        message = (
            f"`forecast` continues numbers or two classes, and this model predicts {predicted}"
        )
        raise EvalspecError(message, hint='model one number or event, as in `(y == "a") ~ …`')


_FORECAST = ("numbers", "two classes")


def future_of(candidates: Candidates, horizon: int, table: Dataset | None) -> Future:
    """Future predictors come from `table`, or else from the model's own table's later rows."""
    check_model(candidates)
    view, history = candidates.frame.view, bind_history(candidates)
    assert history is not None and view.structure.time is not None
    series = np.unique(candidates.frame.rows.clock.series)  # type: ignore[union-attr]
    limits.HORIZON.check(horizon)
    limits.FORECASTS.check(horizon * len(series))
    origins, ahead = history.ends[series].repeat(horizon), np.tile(np.arange(horizon), len(series))
    when = When(series.repeat(horizon), origins, origins + ahead + 1)
    timeline, time = timeline_of(candidates, horizon), view.structure.time.value
    feed, known = feed_on(timeline, candidates, horizon), taken_as_known(candidates, horizon)
    columns = {time.key: timeline.column(time), **feed.columns}
    if not timeline.clock.calendar.is_regular and time.key in feed.columns:
        known = [*known, Ingredient(time, 0)]
    if table is not None:
        foreign = ForeignView.of(table, view)
        places = _places(foreign, timeline, history, columns[time.key].values)
        for each in known:
            columns[each.value.key] = _filled(columns[each.value.key], each.value, foreign, places)
    times = replace(columns[time.key], values=columns[time.key].values[when.series, when.steps])
    future = Future(when, times, replace(feed, columns=columns), history, known)
    _check_complete(future, timeline, table)
    return future


def _places(
    foreign: ForeignView, timeline: Timeline, history: History, times: Floats
) -> tuple[Ints, Ints, Ints]:
    """The table's rows that lie in the future, each with its series and its step."""
    clock, series_by = timeline.clock, timeline.view.series_by
    series = np.zeros(len(foreign.dataset), dtype=np.intp)
    is_panel = len(clock_in(timeline.view).names) > 1
    if series_by and clock.groups and (is_panel or foreign.structure.group):
        values = _as_at_home(foreign.value(series_by), clock.groups)
        nearest = clock.groups.values.searchsorted(values).clip(max=len(clock.names) - 1)
        series = np.where(clock.groups.values[nearest] == values, nearest, -1)
    time = foreign.structure.time
    if time and clock.calendar.is_regular:
        steps = _steps_at(foreign.value(time.value).values, times[0])
    else:  # The rows of each series are its next times, in order.
        order = np.lexsort((foreign.value(time.value).values if time else series, series))
        steps = np.empty_like(series)
        steps[order] = np.arange(len(order)) - series[order].searchsorted(series[order])
        steps += history.ends[series] + 1
    rows = np.flatnonzero(
        (series >= 0) & (steps > history.ends[series]) & (steps < timeline.length)
    )
    if len(np.unique(series[rows] * timeline.length + steps[rows])) < len(rows):
        message = f"{foreign.dataset.name} has several rows for one time of a series"
        raise EvalspecError(message, hint="give it one row for each time to come")
    return rows, series[rows], steps[rows]


def _steps_at(wanted: Floats, times: Floats) -> Ints:
    """−1 for a time that is at no step."""
    places = np.interp(wanted, times, np.arange(len(times)), left=-1, right=np.nan)
    last = len(times) - 1 + (wanted - times[-1]) / (times[-1] - times[-2])
    places = np.where(wanted > times[-1], last, places)
    return np.where(np.abs(places - places.round()) <= _SAME_TIME, places.round(), -1).astype(
        np.intp
    )


def _as_at_home(column: Column, home: Column) -> Floats:
    return renumber(column, home.levels) if column.kind == "text" else column.values


def _filled(
    home: Column, expr: Expr, foreign: ForeignView, places: tuple[Ints, Ints, Ints]
) -> Column:
    """A column that the table lacks stays as it is, for one error to name all that are missing."""
    try:
        given = foreign.value(expr)
    except EvalspecError as error:
        if "has no column" in error.message:
            return home
        raise
    (rows, series, steps), values = places, home.values.copy()
    values[series, steps] = _as_at_home(given, home)[rows]
    return replace(home, values=values)


def _check_complete(future: Future, timeline: Timeline, table: Dataset | None) -> None:
    when, lacking, first = future.when, [], len(future.when.steps)
    for each in future.known:
        steps = when.steps - each.lag
        values = future.feed.columns[each.value.key].values[when.series, steps.clip(min=0)]
        if (missing := (steps > when.origins) & np.isnan(values)).any():
            lacking.append(each)
            first = min(first, int(missing.argmax()))
    if not lacking:
        return
    ahead = counted(int(when.steps[first] - when.origins[first]), timeline.clock.calendar.unit)
    name = timeline.clock.names[when.series[first]]
    message = f"the forecast {ahead} ahead{f' of `{name}`' * bool(name)} needs future values of "
    message += names_of(lacking) + (f", which {table.name} lacks" if table else "")
    hint = (
        "give a row for each time to come in a table, and write `forecast 12 using NAME`; "
        "or use lags that are as long as the forecast"
    )
    raise EvalspecError(message, hint=hint)
