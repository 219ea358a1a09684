"""Figures of a comparison's scores: one for each scale on which it has any."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.errors import listed
from evalspec.presentation.blocks import Figure
from evalspec.presentation.charts import (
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
from evalspec.presentation.prose import name, sentence, written
from evalspec.statements.compare.in_time import later_horizons
from evalspec.statements.compare.result import CompareResult
from evalspec.statements.compare.scores import (
    column,
    criterion_words,
    measure_words,
    metric_words,
    ranking,
)
from evalspec.statements.compare.sequence import steps_of

_LOG_RANGE = 50  # Numbers that span such a ratio crowd at one end of a plain axis.
_MOST_POINTS = 400
_MOST_MARKERS = 30


@dataclass(frozen=True)
class _Series:
    label: str
    values: Floats
    errors: Floats
    best: int
    winner: int  # The model that the verdict recommends, whichever is best here.


def figures(result: CompareResult) -> Iterator[Figure]:
    scales: dict[str, list[int]] = defaultdict(list)
    drawn_apart = later_horizons(result)
    for at, measure in enumerate(result.measures):
        scored = np.isfinite(floats([score.value for score in column(result, at)]))
        if measure.best is not None and scored.sum() > 1 and at not in drawn_apart:
            likelihood = measure.name in ("aic", "aicc", "bic")
            scales["likelihood" if likelihood else measure.metric or measure.name].append(at)
    for positions in scales.values():
        yield _figure(result, positions[:COLOURS])


def _figure(result: CompareResult, positions: list[int]) -> Figure:
    measures = [result.measures[at] for at in positions]
    series = [
        _Series(
            written(measure.criterion) if len(measures) > 1 else "",
            floats([score.value for score in column(result, at)]),
            floats([score.se for score in column(result, at)]),
            measure.best or 0,
            result.recommended,
        )
        for at, measure in zip(positions, measures, strict=True)
    ]
    first = measures[0]
    criteria = listed([criterion_words(measure) for measure in measures])
    unit = metric_words(first) if first.metric else criteria
    subject = f"{unit} by {criteria}" if first.metric and not first.is_bare else unit

    complexity, x = _complexity(result)
    is_path = _is_path(result, x)
    is_labelled = not is_path and len(x) <= 2 * MOST_CATEGORIES
    ranked = ranking(result, positions[0])[: MOST_CATEGORIES if is_labelled else _MOST_POINTS]
    drawn = np.union1d(ranked, [result.recommended, *(each.best for each in series)])
    limits = _limits(series, drawn, 1 if first.better == "lower" else -1)
    scores = Axis(unit, limits=limits)
    if not is_labelled:
        drawn = drawn[np.argsort(x[drawn], kind="stable")]
        chart = Chart(complexity, scores, list(_by_complexity(series, x, drawn, limits, is_path)))
        caption = f"{subject} against {complexity.label}"
    else:
        models = Axis(categories=[name(result.candidates[at].label) for at in drawn])
        chart = Chart(scores, models, list(_by_label(series, drawn, limits)))
        caption = f"{subject} for each model"

    bests = [
        f"{measure_words(result, measure)} is best at {name(result.candidates[each.best].label)}"
        for measure, each in zip(measures, series, strict=True)
    ]
    alt = f"Chart of {caption}: {'; '.join(bests)}."
    return Figure(chart, sentence(caption) + _key(chart, len(drawn), len(x)), alt)


def _is_path(result: CompareResult, x: Floats) -> bool:
    """Whether the candidates are steps of one sequence, so that a line may join them."""
    patterns = {re.sub(r"[\d.]+(e-?\d+)?", "", each.label) for each in result.candidates}
    is_sequence = len(patterns) == 1 or len(x) > MOST_CATEGORIES
    return is_sequence and 2 < len(x) == len(np.unique(x)) <= _MOST_POINTS


def _complexity(result: CompareResult) -> tuple[Axis, Floats]:
    penalties = floats([each.penalty for each in result.candidates])
    procedures = {each.label.partition("(")[0] for each in result.candidates}
    if (penalties > 0).all() and len(procedures) == 1:
        return Axis("penalty", "log"), penalties
    if steps := steps_of(result):
        least, most = steps.values.min(), steps.values.max()
        scale: Literal["linear", "whole"] = "linear" if (steps.values % 1).any() else "whole"
        return Axis(steps.words, "log" if 0 < _LOG_RANGE * least <= most else scale), steps.values
    sizes = floats([each.parameters for each in result.candidates])
    return Axis("number of parameters", "whole"), sizes


def _limits(series: list[_Series], drawn: Ints, sign: int) -> tuple[float, float]:
    """A scale that shows the contest among the good models, however wild the worst are."""
    losses = sign * np.array([each.values[drawn] for each in series])
    errors = np.nan_to_num([each.errors[drawn] for each in series])
    bests = np.fmin.reduce(losses, axis=1, keepdims=True)
    worst_best = np.nanmax(bests)
    noise = max(np.nan_to_num(each.errors[each.best]) for each in series)
    margin = 8 * max(np.nanquantile(losses - bests, 0.5, method="higher"), noise)
    if noise > 0:
        margin = min(margin, max(20 * abs(worst_best), 3 * noise))
    is_wild = 0 < 2 * margin < np.nanmax(losses) - worst_best
    inside = losses <= worst_best + (margin if is_wild else np.inf)
    # Long error bars may run off the scale, rather than squeeze the points.
    bars = np.minimum(errors[inside], max(2 * noise, np.ptp(losses[inside]) / 4))
    low, high = padded((losses[inside] - bars).min(), (losses[inside] + bars).max(), 0.1)
    high += 0.15 * (high - low) * is_wild  # Room for the arrows.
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
        star = colour if len(drawn) <= _MOST_MARKERS else None
        yield Points(
            x[[each.winner]], _reined(each.values[[each.winner]], limits), star, shape="star"
        )
        for shape, edge, off in _off_scale(values, limits, ("down", "up"), colour):
            yield Points(
                np.unique(at[off]), np.full(len(np.unique(at[off])), edge), colour, "", shape
            )


def _by_label(series: list[_Series], drawn: Ints, limits: tuple[float, float]) -> Iterator[Layer]:
    for colour, each in enumerate(series):
        shift = 0.6 * (colour - (len(series) - 1) / 2) / len(series)
        at = np.arange(len(drawn), dtype=np.float64) + shift
        values, winner = each.values[drawn], drawn == each.winner
        yield _bars("x", at, values, each.errors[drawn], limits, colour)
        yield Points(_reined(values, limits), at, colour, each.label)
        yield Points(_reined(values[winner], limits), at[winner], colour, shape="star")
        for shape, edge, off in _off_scale(values, limits, ("left", "right"), 0):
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
    values: Floats, limits: tuple[float, float], shapes: tuple[Arrow, Arrow], tier: int
) -> Iterator[tuple[Arrow, float, Bools]]:
    """For each end of the scale that has values beyond it: an arrow, its place, and which."""
    edges = padded(*limits, share=-0.025 - 0.05 * tier)
    for shape, edge, off in zip(
        shapes, edges, (values < limits[0], values > limits[1]), strict=True
    ):
        if off.any():
            yield shape, edge, off


def _key(chart: Chart, drawn: int, total: int) -> str:
    key = " A star marks the winner"
    if any(isinstance(layer, Ranges) and np.size(layer.at) for layer in chart.layers):
        key += "; bars reach one standard error"
    shapes = {layer.shape for layer in chart.layers if isinstance(layer, Points)}
    if shapes & set(get_args(Arrow)):
        key += "; a triangle is off the scale"
    return (
        f"{key}. Of {total:,} models, the best {drawn} are drawn." if drawn < total else f"{key}."
    )
