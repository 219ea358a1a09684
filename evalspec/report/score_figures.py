"""Figures of a comparison's scores: one for each scale on which it has any."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.errors import listed
from evalspec.report.blocks import Figure
from evalspec.report.charts import (
    COLOURS,
    MOST_CATEGORIES,
    Arrow,
    Axis,
    Chart,
    Layer,
    Line,
    Points,
    Ranges,
    floats,
    padded,
)
from evalspec.report.prose import name, sentence, written
from evalspec.report.scores import column, criterion_words, measure_words, metric_words, ranking
from evalspec.results.compare import CompareResult

_MOST_POINTS = 400
_MOST_MARKERS = 30


@dataclass(frozen=True)
class _Series:
    label: str
    values: Floats
    errors: Floats
    best: int


def figures(result: CompareResult) -> Iterator[Figure]:
    scales: dict[str, list[int]] = defaultdict(list)
    for at, measure in enumerate(result.measures):
        scored = np.isfinite(floats([score.value for score in column(result, at)]))
        if measure.best is not None and scored.sum() > 1:
            likelihood = measure.name in ("aic", "aicc", "bic")
            scales["likelihood" if likelihood else measure.metric or measure.name].append(at)
    for positions in scales.values():
        yield _figure(result, positions[:COLOURS])


def _figure(result: CompareResult, positions: list[int]) -> Figure:
    measures = [result.measures[at] for at in positions]
    series = [
        _Series(
            written(measure.criterion),
            floats([score.value for score in column(result, at)]),
            floats([score.se for score in column(result, at)]),
            measure.best or 0,
        )
        for at, measure in zip(positions, measures, strict=True)
    ]
    first = measures[0]
    criteria = listed([criterion_words(measure) for measure in measures])
    unit = metric_words(first) if first.metric else criteria
    subject = f"{unit} by {criteria}" if first.metric else unit
    limits = _limits(series, 1 if first.better == "lower" else -1)
    scores = Axis(f"{unit} ({first.better} is better)", limits=limits)

    complexity, x = _complexity(result)
    drawn = np.sort(ranking(result, positions[0])[:_MOST_POINTS])
    is_path = len(x) > 2 and len(np.unique(x)) == len(x)
    if is_path or len(x) > 2 * MOST_CATEGORIES:
        drawn = drawn[np.argsort(x[drawn], kind="stable")]
        chart = Chart(complexity, scores, list(_by_complexity(series, x, drawn, limits, is_path)))
        caption = f"{subject} against {complexity.label}"
    else:
        drawn = np.sort(ranking(result, positions[0])[:MOST_CATEGORIES])
        models = Axis(categories=[name(result.candidates[at].label) for at in drawn])
        chart = Chart(scores, models, list(_by_label(series, drawn, limits)))
        caption = f"{subject} for each model"

    bests = [
        f"{measure_words(result, measure)} is best at {name(result.candidates[each.best].label)}"
        for measure, each in zip(measures, series, strict=True)
    ]
    alt = f"Chart of {caption}: {'; '.join(bests)}."
    return Figure(chart, sentence(caption) + _key(chart, len(drawn), len(x)), alt)


def _complexity(result: CompareResult) -> tuple[Axis, Floats]:
    penalties = floats([each.penalty for each in result.candidates])
    procedures = {each.label.partition("(")[0] for each in result.candidates}
    if (penalties > 0).all() and len(procedures) == 1:
        return Axis("penalty", "log"), penalties
    sizes = floats([each.parameters for each in result.candidates])
    return Axis("number of parameters", "whole"), sizes


def _limits(series: list[_Series], sign: int) -> tuple[float, float]:
    """A scale that shows the contest among the good models, however wild the worst are."""
    losses = sign * np.concatenate([each.values for each in series])
    errors = np.nan_to_num(np.concatenate([each.errors for each in series]))
    bests = [np.nanmin(sign * each.values) for each in series]
    noise = max(np.nan_to_num(each.errors[each.best]) for each in series)
    gaps = np.concatenate([sign * s.values - best for s, best in zip(series, bests, strict=True)])
    reach = 8 * max(np.nanquantile(gaps, 0.5, method="higher"), noise)
    if max(bests) > 0 and noise > 0:
        reach = min(reach, max(20 * max(bests), 3 * noise))
    inside = losses <= max(bests) + (reach or np.inf)
    # Long error bars may run off the scale, rather than squeeze the points.
    bars = np.minimum(errors[inside], max(2 * noise, np.ptp(losses[inside]) / 4))
    low, high = padded((losses[inside] - bars).min(), (losses[inside] + bars).max(), 0.1)
    if not inside[np.isfinite(losses)].all():
        high += 0.15 * (high - low)
    return (low, high) if sign > 0 else (-high, -low)


def _by_complexity(
    series: list[_Series], x: Floats, drawn: Ints, limits: tuple[float, float], is_path: bool
) -> Iterator[Layer]:
    for colour, each in enumerate(series):
        at, values, errors = x[drawn], each.values[drawn], each.errors[drawn]
        if is_path:
            yield Line(at, _reined(values, limits), colour, each.label)
        if len(drawn) <= _MOST_MARKERS:
            yield _bars("y", at, values, errors, limits, colour)
            yield Points(at, _reined(values, limits), colour)
        elif not is_path:
            yield Points(at, _reined(values, limits), colour, each.label, "cloud")
        yield Points(x[[each.best]], each.values[[each.best]], colour, shape="star")
        for shape, edge, off in _off_scale(values, limits, ("down", "up")):
            yield Points(
                np.unique(at[off]), np.full(len(np.unique(at[off])), edge), colour, "", shape
            )


def _by_label(series: list[_Series], drawn: Ints, limits: tuple[float, float]) -> Iterator[Layer]:
    for colour, each in enumerate(series):
        shift = 0.6 * (colour - (len(series) - 1) / 2) / len(series)
        at = np.arange(len(drawn), dtype=np.float64) + shift
        values, best = each.values[drawn], drawn == each.best
        yield _bars("x", at, values, each.errors[drawn], limits, colour)
        yield Points(_reined(values, limits), at, colour, each.label)
        yield Points(values[best], at[best], colour, shape="star")
        for shape, edge, off in _off_scale(values, limits, ("left", "right")):
            yield Points(np.full(off.sum(), edge), at[off], colour, shape=shape)


def _reined(values: Floats, limits: tuple[float, float]) -> Floats:
    """The values, none so far off the scale that its coordinates overflow."""
    low, high = padded(*limits, share=100)
    return np.clip(values, low, high)


def _bars(
    along: Literal["x", "y"],
    at: Floats,
    values: Floats,
    errors: Floats,
    limits: tuple[float, float],
    colour: int,
) -> Ranges:
    kept = (values >= limits[0]) & (values <= limits[1]) & np.isfinite(errors)
    low, high = (np.clip(values + sign * errors, *limits)[kept] for sign in (-1, 1))
    return Ranges(along, at[kept], low, high, colour)


def _off_scale(
    values: Floats, limits: tuple[float, float], shapes: tuple[Arrow, Arrow]
) -> Iterator[tuple[Arrow, float, Bools]]:
    """For each end of the scale that has values beyond it: an arrow, its place, and which."""
    edges = padded(*limits, share=-0.025)
    for shape, edge, off in zip(
        shapes, edges, (values < limits[0], values > limits[1]), strict=True
    ):
        if off.any():
            yield shape, edge, off


def _key(chart: Chart, drawn: int, total: int) -> str:
    key = " A star marks the best"
    if any(isinstance(layer, Ranges) and np.size(layer.at) for layer in chart.layers):
        key += "; bars reach one standard error"
    shapes = {layer.shape for layer in chart.layers if isinstance(layer, Points)}
    if shapes & set(get_args(Arrow)):
        key += "; a triangle is off the scale"
    return (
        f"{key}. Of {total:,} models, the best {drawn} are drawn." if drawn < total else f"{key}."
    )
