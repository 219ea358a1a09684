"""Checks `cv` and `holdout` under `time`: how far ahead they forecast, and from what."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from evalspec.criteria.criterion import Criterion
from evalspec.criteria.forecasts import RollingOrigins, Windows
from evalspec.errors import FitError, counted, pointing_at
from evalspec.metrics import Metric
from evalspec.plan.candidates import Candidates, Request
from evalspec.plan.criteria.feeds import bind_feed, bind_history, names_of, taken_as_known
from evalspec.plan.rows.timeline import calendar_note, clock_in, need_series
from evalspec.resampling import splits
from evalspec.resampling.origins import LastTimes, OfKnownSeries, Ready, clock_of
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.arguments import items, whole_number
from evalspec.syntax.writing import written

TIME_OPTIONS = ("horizon", "last", "window", "gap")
_MOST_HORIZONS = 400
_HORIZON = re.compile(r"horizon = (\[[^]]*\]|[^,)]+)")


def option(request: Request, name: str, least: int = 1) -> int | None:
    node = request.given.get(name)
    return None if node is None else whole_number(node, f"`{name}`", least)


def spans(request: Request) -> tuple[int | None, int | None]:
    """How many times to test, and how many each fit learns from."""
    return option(request, "last"), option(request, "window")


def window_words(request: Request) -> str:
    window = option(request, "window")
    return f", each fit learning from the last {counted(window, 'time')}" if window else ""


def need_time(request: Request) -> None:
    for name in (each for each in TIME_OPTIONS if each in request.given):
        if request.candidates.frame.rows.times is None:
            message = f"has a `{name}`, which is a span of time"
            raise request.refuse(message, "declare `with time = column`")
    if _is_scaled(request.common["metrics"]):
        need_series(request.candidates.frame.view, "`mase`", request.span)


def windows(request: Request, splitter: splits.Splitter, **fields: Any) -> Windows:
    """A `gap` also hides that many responses from the lags of every tested row."""
    candidates, horizon = request.candidates, 1 + (option(request, "gap", 0) or 0)
    shared = _shared(request, horizon)
    if ready := _ready(shared, candidates):
        splitter = OfKnownSeries(splitter, ready)
    return Windows(**shared, **fields, splitter=splitter, horizon=horizon)


def bind_origins(request: Request) -> Criterion:
    """The criterion of the first horizon. `each_horizon` gives the others."""
    for name, why in (("k", "a number of folds"), ("gap", "a `gap`"), ("repeats", "`repeats`")):
        if name in request.given:
            message = f"with a `horizon` has an origin for each time, and so no use for {why}"
            raise request.refuse(message, "remove it; `last = 24` says how many times to test")
    horizons, candidates = _horizons(request), request.candidates
    if candidates.frame.view.lag_order.has_own_times:
        need_series(candidates.frame.view, "a `horizon`", request.span)
    shared = _shared(request, max(horizons))
    # A single time has too few rows to rank.
    metrics = (replace(m, ranks=False, pooled=True) if m.ranks else m for m in shared["metrics"])
    shared["metrics"] = tuple(metrics)
    criterion = RollingOrigins(
        **shared,
        splitter=LastTimes(option(request, "last"), max(horizons), _ready(shared, candidates)),
        repeats=1,
        seed=candidates.setting.seed,
        horizon=horizons[0],
        horizons=horizons,
        call=(request.span.start, request.span.end),
    )
    try:
        tested = criterion.splits(candidates.everything, 0)
    except FitError as error:
        hint = "shorten the `horizon`, or lower `last`"
        raise request.refuse(f"cannot split these rows: {error}", hint) from None
    check_tested(request, criterion)
    if len(candidates.entries) > 1 and (count := len(tested)) < 2 * max(horizons):
        message = (
            f"With {counted(count, 'time')} tested, forecasts over {count // 2} steps ahead "
            "overlap too much to give a standard error, or to test a lead."
        )
        candidates.setting.binder.remarks.add(Note("few-origins", message))
    details = f" from rolling origins{window_words(request)}"
    return replace(criterion, description="forecasts", details=details)


def each_horizon(criterion: Criterion, candidates: Candidates) -> list[Criterion]:
    """The criteria that one which was written stands for."""
    if not isinstance(criterion, RollingOrigins):
        return [criterion]
    unit = clock_in(candidates.frame.view).calendar.unit
    return [
        replace(
            criterion,
            horizon=horizon,
            description=f"forecasts {counted(horizon, unit)} ahead",
            label=_HORIZON.sub(f"horizon = {horizon}", criterion.label),
        )
        for horizon in criterion.horizons
    ]


def check_tested(request: Request, criterion: Windows) -> None:
    """Refuses a `mase` that has no scale, and notes the rows that could not be tested."""
    everything = request.candidates.everything
    rows, clock = criterion.splits(everything, 0).tested, clock_of(everything)
    later = int((clock.steps >= clock.steps[rows.positions[0]]).sum())
    if untested := later - len(rows.positions):
        message = f"{counted(untested, 'row')} went untested, of series with too little past"
        message += " to give `mase` a scale." if criterion.is_scaled else " at the origin."
        request.candidates.setting.binder.remarks.add(Note("new-series", message))
    if not criterion.is_scaled:
        return
    assert criterion.history is not None
    ends, series = criterion.training_ends(everything)[rows.owners], clock.series[rows.positions]
    if isinstance(criterion, RollingOrigins):
        ends = ends + criterion.horizon - max(criterion.horizons)
    firsts = ends - (criterion.window or clock.calendar.length) + 1
    if (lacking := ~(criterion.history.naive_error(series, firsts, ends) > 0)).any():
        name = clock.names[series[np.argmax(lacking)]]
        whose = f"the series `{name}`" if name else "the series"
        message = (
            f"cannot give `mase`: in some training times, {whose} has no value that differs from "
            f"one {counted(clock.calendar.period, 'step')} before"
        )
        raise request.refuse(message, "test fewer times with `last`, or use `metric = mae`")


def _shared(request: Request, horizon: int) -> dict[str, Any]:
    candidates = request.candidates
    view, remarks = candidates.frame.view, candidates.setting.binder.remarks
    with pointing_at(request.span):
        feed = bind_feed(candidates, horizon) if horizon > 1 else None
        is_asked = horizon > 1 or "horizon" in request.given
        if is_asked and (known := names_of(taken_as_known(candidates, horizon))):
            message = (
                f"The forecasts take the values of {known} after the origin as known. Where they "
                "would have to be forecast too, the scores are too good."
            )
            remarks.add(Note("known-predictors", message))
        are_numbers = candidates.entries[0].response.target.predicted == "numbers"
        history = bind_history(candidates) if are_numbers else None
    if _is_scaled(request.common["metrics"]) or "horizon" in request.given:
        remarks.add(calendar_note(view))
    window = option(request, "window")
    return request.common | {
        "reads_series": any(each.series_term for each in candidates.entries),
        "window": window,
        "inputs": candidates.inputs,
        "feed": feed,
        "history": history,
    }


def _ready(shared: dict[str, Any], candidates: Candidates) -> Ready:
    """In a panel, a series is tested once it can be forecast, and its `mase` has a scale."""
    if len(clock_in(candidates.frame.view).names) == 1:
        return None
    if _is_scaled(shared["metrics"]):
        return tuple(shared["history"].first_scaled.tolist())
    count = len(clock_of(candidates.everything).names)
    return (0,) * count if shared["feed"] or shared["reads_series"] else None


def _is_scaled(metrics: Iterable[Metric]) -> bool:
    return any("naive_error" in each.needs for each in metrics)


def _horizons(request: Request) -> tuple[int, ...]:
    node = request.given["horizon"]
    parts = node.parts if isinstance(node, nodes.ListOf) else (node,)
    if sum(each.count() if isinstance(each, nodes.Range) else 1 for each in parts) > _MOST_HORIZONS:
        message = f"takes at most {_MOST_HORIZONS} horizons, and `{written(node)}` has more"
        raise request.refuse(message, "list some, as in `horizon = [1, 7, 28]`")
    numbers = [
        n
        for each in items(node)
        for n in (each.numbers() if isinstance(each, nodes.Range) else [each])
    ]
    return tuple(dict.fromkeys(whole_number(each, "a `horizon`") for each in numbers))
