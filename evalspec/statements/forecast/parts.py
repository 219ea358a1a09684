"""The report of a `forecast`: its verdict, its table, its fan charts and its methods."""

from collections.abc import Iterator

import numpy as np

from evalspec.errors import counted
from evalspec.presentation.blocks import Figure, Row, Sentence, TableBlock, number_column
from evalspec.presentation.charts import Axis, Chart, Layer, Line, Points, Ranges, Ribbon
from evalspec.presentation.numbers import known, level, place_of, to_place
from evalspec.presentation.parts import Parts
from evalspec.presentation.prose import from_backticks, name
from evalspec.presentation.time_figures import time_axis
from evalspec.presentation.wording import event, rows_used, shown, structure
from evalspec.statements.forecast.result import ForecastResult, Past
from evalspec.statements.predictions import Bounded

_MOST_ROWS = 60
_PAST_PER_STEP = 5  # How much history a chart shows for each step of its forecast,
_LEAST_PAST = 60  # and at least.


def parts_of(result: ForecastResult) -> Parts:
    return Parts(
        heading=f"Forecast of {_plainest(result)[0]}",
        verdict=_verdict(result),
        tables=_tables(result),
        figures=(_fan(result, *each) for each in enumerate(result.pasts.items())),
        methods=_methods(result),
    )


def _plainest(result: ForecastResult) -> tuple[str, Bounded]:
    """What is forecast, in the column's own units where the response transforms one."""
    values, response = result.forecasts.values, name(result.outcome.response)
    if values.original and values.original_name:
        return name(values.original_name), values.original
    return (
        f"the chance of the event in {response}" if result.outcome.classes else response,
        values.new,
    )


def _place(values: Bounded, rows: slice) -> int:
    """Of the last digit that the narrowest interval supports."""
    half = np.fmin.reduce((values.upper - values.lower)[rows]) / 2
    return place_of(float(np.abs(values.estimate[rows]).max()), float(half) or None)


def _verdict(result: ForecastResult) -> Iterator[Sentence]:
    (subject, values), last = _plainest(result), result.horizon - 1
    place = _place(values, slice(result.horizon))

    def at(row: int) -> str:
        label = result.label(row)
        text = (
            f"{to_place(values.estimate[row], place)} {'at' if label[0] == '+' else 'for'} {label}"
        )
        if not known(values.lower[row]):
            return text
        ends = " to ".join(to_place(each[row], place) for each in (values.lower, values.upper))
        return f"{text} ({level(result.level)} interval {ends})"

    series = len(result.forecasts.series) // result.horizon
    text = f"forecast of {subject} is {at(0)}{f', and {at(last)}' * bool(last)}."
    opening = f"For {name(result.forecasts.series[0])}, the first of {series:,} series, the"
    yield Sentence("forecast", f"{opening if series > 1 else 'The'} {text}")
    yield from event(result.outcome)


def _tables(result: ForecastResult) -> Iterator[TableBlock]:
    forecasts, total = result.forecasts, len(result.forecasts.series)
    count = min(total, _MOST_ROWS)
    rows = [
        Row(f"{name(series)}, " * bool(series) + result.label(row))
        for row, series in enumerate(forecasts.series[:count])
    ]
    scales, footnotes = [(name(result.outcome.response), forecasts.values.new)], []
    if forecasts.values.original:
        scales.insert(0, _plainest(result))
        footnotes.append(f"On the scale of {scales[0][0]}, the forecast is a median.")
    columns = [
        number_column(
            label, [to_place(each, place) for each in figures[:count]], group * (len(scales) > 1)
        )
        for group, values in scales
        for place in [_place(values, slice(count))]
        for label, figures in zip(
            ("forecast", "lower", "upper"), vars(values).values(), strict=True
        )
        if np.isfinite(figures).any()
    ]
    if forecasts.source:
        footnotes.append(f"The {level(result.level)} intervals come from {forecasts.source}.")
    footnotes += [shown(count, total, "forecasts", "first")] * (count < total)
    caption = f"Forecasts by {name(result.formula)}"
    yield TableBlock(caption, name(result.time or ""), rows, columns, footnotes)


def _fan(result: ForecastResult, index: int, named: tuple[str, Past]) -> Figure:
    assert result.timing is not None
    (series, past), (subject, values) = named, _plainest(result)
    rows = slice(index * result.horizon, (index + 1) * result.horizon)
    recent = slice(-max(_LEAST_PAST, _PAST_PER_STEP * result.horizon), None)
    times, axis = result.forecasts.times.values[rows], time_axis(result.timing, result.time)
    before, observed = past.times[recent], past.values[recent]
    if np.isnan(times).any():
        before, times = np.arange(1.0 - len(before), 1), np.arange(1.0, result.horizon + 1)
        axis = Axis("steps from the last time", "whole")
    estimate, lower, upper = (each[rows] for each in vars(values).values())
    layers: list[Layer] = [Line(before, observed, None, "observed")]
    if result.horizon == 1:
        layers += [Ranges("y", times, lower, upper), Points(times, estimate, label="forecast")]
    else:
        inner = _inner_band(result, rows)
        layers += [
            Ribbon(times, lower, upper),
            Ribbon(times, *inner),
            Line(times, estimate, 0, "forecast"),
        ]
    bands = f", with its {level(result.level)} interval" * bool(result.forecasts.source)
    bands += " and the middle half of that" * bool(bands and result.horizon > 1)
    whose = f"{subject} for {name(series)}" if series else subject
    return Figure(
        Chart(axis, Axis("chance" if result.outcome.classes else subject), layers),
        f"The forecast of {whose}{bands}.",
        f"Fan chart of {whose}: its recent past, and the forecast.",
    )


def _inner_band(result: ForecastResult, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    estimate, lower, upper = (each[rows] for each in vars(_plainest(result)[1]).values())
    return (estimate + lower) / 2, (estimate + upper) / 2


def _methods(result: ForecastResult) -> Iterator[str]:
    assert result.timing is not None
    yield (
        f"We forecast {counted(result.horizon, result.timing.unit)} ahead by "
        f"{name(result.formula)} ({from_backticks(result.outcome.description)}), "
        f"fitted to {rows_used(result)}."
    )
    yield from structure(result)
    if result.forecasts.source:
        yield f"The {level(result.level)} intervals come from {result.forecasts.source}."
