"""Figures of one model: its curve, its residuals, and the path of its procedure."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from evalspec.errors import listed
from evalspec.presentation.blocks import Figure
from evalspec.presentation.charts import (
    COLOURS,
    MOST_CATEGORIES,
    Axis,
    Chart,
    Layer,
    Line,
    Points,
    Ranges,
    Rule,
    cloud,
    padded,
)
from evalspec.presentation.numbers import exact, percent, steady
from evalspec.presentation.prose import from_backticks, name, names, sentence
from evalspec.results.common import Curves, Residuals, Result, Trace

_MOST_CURVES = 5
_MOST_PATHS = 30
_QUANTILES = 150


def final_figures(result: Result) -> Iterator[Figure]:
    """The figures of the model that was fitted on all rows."""
    if result.final is None:
        return
    if curves := result.final.curves():
        yield _curves(curves)
    if (trace := result.final.trace()) and len(trace.steps) > 1:
        yield from _trace_scores(trace)
        yield from _paths(trace)


def _curves(curves: Curves) -> Figure:
    points, admission = cloud(curves.x, curves.y, None)
    labels = list(curves.lines)[:_MOST_CURVES]
    # The data set the scale: a polynomial may leave it.
    limits = padded(float(np.nanmin(curves.y)), float(np.nanmax(curves.y)))
    reins = padded(*limits, share=100)
    several = len(curves.lines) > 1
    lines = [
        Line(curves.grid, np.clip(curves.lines[label], *reins), colour, name(label) * several)
        for colour, label in enumerate(labels)
    ]
    x, y = name(curves.x_label), name(curves.y_label)
    chart = Chart(Axis(x), Axis(y, limits=limits), [points, *lines])
    caption = "The data and the fitted curve."
    if several:
        caption = "The data and the fitted curves; the solid one is the winner's."
    alt = f"Scatter plot of {y} against {x}, with the fit of {names(labels)}."
    return Figure(chart, caption + admission, alt)


def _steps(trace: Trace) -> tuple[Axis, Rule, str]:
    """The axis of a trace, the rule at the step that was kept, and that step in words."""
    kept = float(trace.steps[trace.chosen])
    axis = Axis("number of terms", "whole")
    if trace.axis == "penalty":
        axis = Axis("penalty", "log" if (trace.steps > 0).all() else "linear")
    words = f"The {axis.label} that was kept, {exact(kept, 3 if trace.axis == 'penalty' else 6)},"
    return axis, Rule("x", kept), f"{words} is marked."


def _trace_scores(trace: Trace) -> Iterator[Figure]:
    if trace.scores is None or not np.isfinite(trace.scores).any():
        return
    axis, rule, kept = _steps(trace)
    scores = np.where(np.isfinite(trace.scores), trace.scores, np.nan)
    layers: list[Layer] = [rule, Line(trace.steps, scores)]
    label = f"score ({from_backticks(trace.score_label)})"
    caption = f"The procedure's own {label} on all rows, against the {axis.label}."
    if trace.score_errors is not None:
        layers += [Line(trace.steps, scores + s * trace.score_errors, None) for s in (-1, 1)]
        caption += " Grey lines are one standard error away."
    layers.append(Points(trace.steps[[trace.chosen]], scores[[trace.chosen]], shape="star"))
    alt = f"Line chart of the {label} against the {axis.label}. {kept}"
    yield Figure(Chart(axis, Axis(label), layers), f"{caption} {kept}", alt)


def _paths(trace: Trace) -> Iterator[Figure]:
    if trace.coefficients is None or not trace.coefficients.size:
        return
    axis, rule, kept = _steps(trace)
    sizes = np.abs(np.nan_to_num(trace.coefficients)).round(9)
    order = np.lexsort((-sizes.max(axis=0), -sizes[trace.chosen]))[:_MOST_PATHS]
    named = [trace.names[at] for at in order[:COLOURS]]
    layers: list[Layer] = [
        Line(trace.steps, trace.coefficients[:, at], None) for at in order[COLOURS:]
    ]
    layers += [
        Line(trace.steps, trace.coefficients[:, at], colour, name(trace.names[at]))
        for colour, at in enumerate(order[:COLOURS])
    ]
    caption = f"Coefficient paths. {kept}"
    if len(order) < len(trace.names):
        caption += f" Of {len(trace.names):,} paths, the {len(order)} largest there are drawn."
    chart = Chart(axis, Axis("standardised coefficient"), [*layers, rule])
    alt = f"Line chart of the coefficients against the {axis.label}, led by {names(named[:3])}."
    yield Figure(chart, caption, alt)


def selection_figure(
    shares: dict[str, float], selected: Sequence[str] | None, samples: str
) -> Iterator[Figure]:
    """How often each term was chosen, among `samples` such as "training sets"."""
    kept = set(selected or ())
    every = dict.fromkeys(selected or (), 0.0) | {term: s for term, s in shares.items() if s}
    terms = sorted(every, key=lambda term: -steady(every[term]))[:MOST_CATEGORIES]
    if not terms:
        return
    x, at = np.array([every[term] for term in terms]), np.arange(len(terms))
    is_kept = np.array([term in kept for term in terms])
    layers: list[Layer] = [Ranges("x", at, np.zeros(len(x)), x, None)]
    if is_kept.any():
        layers.append(Points(x[is_kept], at[is_kept], 0, "kept on all rows"))
    if not is_kept.all():
        layers.append(Points(x[~is_kept], at[~is_kept], 1, "not kept", "ring"))
    share = Axis(f"share of {samples}", "percent", (0, 1.04))
    chart = Chart(share, Axis(categories=[name(term) for term in terms]), layers)
    caption = f"How often each term was chosen in the {samples}."
    if len(terms) < len(every):
        caption += f" Of {len(every):,} ever chosen, the {len(terms)} commonest are drawn."
    leaders = listed([f"{name(term)} ({percent(every[term])})" for term in terms[:3]])
    yield Figure(chart, caption, f"Dot plot of how often terms were chosen, led by {leaders}.")


def residual_figures(residuals: Residuals) -> Iterator[Figure]:
    label = from_backticks(residuals.label)
    points, admission = cloud(residuals.fitted, residuals.values)
    yield Figure(
        Chart(Axis("fitted value"), Axis(label), [Rule("y", 0), points]),
        sentence(f"{label}s against fitted values") + admission,
        f"Scatter plot of the {label}s against the fitted values.",
    )

    values = np.sort(residuals.values[np.isfinite(residuals.values)])
    count, normal = len(values), NormalDist()
    if count < 3:
        return
    ranks = np.arange(count)
    if count > 3 * _QUANTILES:
        # Ranks crowd towards the tails, where a Q-Q plot has something to show.
        tail = np.geomspace(1, count / 2, _QUANTILES).astype(np.intp) - 1
        ranks = np.union1d(tail, count - 1 - tail)
    expected = np.array([normal.inv_cdf((rank + 0.5) / count) for rank in ranks])
    lower, upper = np.quantile(values, [0.25, 0.75])
    ends = expected[[0, -1]]
    line = Line(ends, (lower + upper) / 2 + ends * (upper - lower) / 2 / normal.inv_cdf(0.75), None)
    caveat = " Those of classes or small counts need not follow it." * ("deviance" in label)
    layers: list[Layer] = [line, Points(expected, values[ranks], shape="cloud")]
    yield Figure(
        Chart(Axis("normal quantile"), Axis(label), layers),
        f"Normal Q-Q plot of the {label}s, with a line through their quartiles.{caveat}",
        f"Scatter plot of the sorted {label}s against the quantiles of a normal distribution.",
    )
