"""The words and the figures of a comparison under `time`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from evalspec.errors import counted, listed
from evalspec.presentation.blocks import Figure, Sentence
from evalspec.presentation.charts import COLOURS, Axis, Chart, Layer, Line, Points, floats, padded
from evalspec.presentation.numbers import NOISE, known
from evalspec.presentation.prose import from_backticks, name, names, sentence
from evalspec.presentation.time_figures import autocorrelation_figure, time_axis
from evalspec.statements.compare.result import Ahead, CompareResult, Measure, Predictions
from evalspec.statements.compare.scores import column, metric_words, ranking

_MOST_FORECASTS = 250


def tested_words(result: CompareResult, ahead: Ahead, with_horizon: bool) -> str:
    """`from 1958-01 to 1960-12, each 1 month ahead`."""
    assert result.timing is not None
    first, last = map(result.timing.spell, (ahead.first, ahead.last))
    how_far = f", each {counted(ahead.horizon, result.timing.unit)} ahead" * with_horizon
    return (f"from {first} to {last}" if first != last else f"at {first}") + how_far


def horizon_words(measures: Sequence[Measure]) -> list[str]:
    """One phrase for all the horizons among these measures: `horizons 4 to 12`."""
    noun = "horizons" if len(measures) > 1 else "a horizon of"
    return [f"the score at {noun} {_span(measures)}"] * bool(measures)


def _span(measures: Sequence[Measure]) -> str:
    steps = sorted({each.ahead.horizon for each in measures if each.ahead})
    is_run = len(steps) > 2 and steps[-1] - steps[0] == len(steps) - 1
    return f"{steps[0]} to {steps[-1]}" if is_run else listed([str(each) for each in steps])


def naive_is_unbeaten(result: CompareResult) -> Iterator[Sentence]:
    if result.stated is None or not (ahead := result.measures[result.stated].ahead):
        return
    sign = 1 if result.measures[result.stated].better == "lower" else -1
    values = [each.value for each in column(result, result.stated) if known(each.value)]
    if not values or not known(ahead.naive):
        return
    if min(sign * (each - ahead.naive) for each in values) >= -NOISE * abs(ahead.naive):
        subject = "No model beats" if len(result.candidates) > 1 else "It does not beat"
        yield Sentence(
            "naive-unbeaten", f"{subject} the naive forecast, which repeats the last value."
        )


def methods(result: CompareResult) -> Iterator[str]:
    if result.stated is None or not (ahead := result.measures[result.stated].ahead):
        return
    assert result.timing is not None
    unit = result.timing.unit
    text = f"The rows tested run {tested_words(result, ahead, False)}."
    if ahead.from_fit > ahead.horizon:
        text += (
            f" Lags of the response were known up to {counted(ahead.horizon, unit)} before each, "
            f"and its model was fitted up to {counted(ahead.from_fit, unit)} before."
        )
    yield text
    if any(each.ahead and each.ahead.horizon > 1 for each in result.measures):
        yield "Any lag of the response that reached past an origin took the model's own forecast."


def curves_by_horizon(result: CompareResult) -> list[list[int]]:
    """Sets of measures that differ only in their horizon."""
    sets = defaultdict(list)
    for at, measure in enumerate(result.measures):
        if measure.is_rolling and measure.ahead:
            sets[measure.metric, measure.details, measure.ahead.first].append(at)
    return [each for each in sets.values() if len(each) > 1]


def later_horizons(result: CompareResult) -> dict[int, int]:
    """The horizon of each measure that is shown only in brief, after the first of its set."""
    later = (at for each in curves_by_horizon(result) for at in each[1:] if at != result.deciding)
    return {at: ahead.horizon for at in later if (ahead := result.measures[at].ahead)}


def described(result: CompareResult, measure: Measure) -> str:
    """For a paragraph of methods, in which a set of horizons is one criterion."""
    for each in curves_by_horizon(result):
        measures = [result.measures[at] for at in each]
        if measure in measures and result.timing:
            ahead = f"forecasts {_span(measures)} {result.timing.unit}s ahead"
            return from_backticks(ahead + measure.details)
    return from_backticks(measure.description + measure.details)


def figures(result: CompareResult) -> Iterator[Figure]:
    for measures in curves_by_horizon(result):
        yield _against_horizon(result, measures)
    has_errors = result.time and not result.winner.perfect
    if has_errors and result.final and (found := result.final.residuals_in_time()):
        yield from autocorrelation_figure(*found, "the winner's")


def _against_horizon(result: CompareResult, measures: list[int]) -> Figure:
    assert result.timing is not None
    aheads = {at: ahead for at in measures if (ahead := result.measures[at].ahead)}
    order = sorted(aheads, key=lambda at: aheads[at].horizon)
    horizons, drawn = [aheads[at].horizon for at in order], ranking(result, measures[0])[:COLOURS]
    candidates = [result.candidates[at] for at in drawn]
    layers: list[Layer] = [
        Line(horizons, floats([each.scores[at].value for at in order]), colour, name(each.label))
        for colour, each in enumerate(candidates)
    ]
    if known(aheads[order[0]].naive) and all(each.label != "naive()" for each in candidates):
        layers.append(
            Line(horizons, floats([aheads[at].naive for at in order]), None, "last value")
        )
    metric = metric_words(result.measures[measures[0]])
    axes = Axis(f"{result.timing.unit}s ahead", "whole"), Axis(metric)
    admission = f" The best {COLOURS} models are drawn." * (len(result.candidates) > COLOURS)
    return Figure(
        Chart(*axes, layers),
        sentence(f"{metric} against the horizon") + admission,
        f"Line chart of {metric} against the horizon, for {names(e.label for e in candidates)}.",
    )


def forecasts_figure(
    result: CompareResult, predictions: Predictions, source: str
) -> Iterator[Figure]:
    """Of the series that the last row belongs to."""
    ahead = None if predictions.measure is None else result.measures[predictions.measure].ahead
    if ahead is None or result.timing is None:
        return
    series = result.timing.series[ahead.positions]
    own = np.flatnonzero(series == series[-1])
    rows, response = own[-_MOST_FORECASTS:], name(result.response)
    times, observed = result.timing.times[ahead.positions[rows]], predictions.observed[rows]
    limits = padded(observed.min(), observed.max(), share=0.15)
    predicted = np.clip(predictions.predicted[rows], *padded(*limits, share=100))
    layers: list[Layer] = [
        Points(times, observed, None, "observed", "cloud"),
        Line(times, predicted, label="forecast"),
    ]
    admission = f" The series is {name(result.timing.name_of(series[-1]))}." * bool(result.group)
    admission += f" Of {len(own):,} rows, the last {len(rows)} are drawn." * (len(rows) < len(own))
    yield Figure(
        Chart(time_axis(result.timing, result.time), Axis(response, limits=limits), layers),
        f"The predictions of {source}, against what happened.{admission}",
        f"Line chart of predicted {response} over its observed values, in time.",
    )
