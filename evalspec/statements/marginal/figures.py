"""The figure of a predictor's curve."""

from dataclasses import replace

import numpy as np

from evalspec.presentation import exhibits
from evalspec.presentation.blocks import Figure
from evalspec.presentation.charts import COLOURS, MOST_CATEGORIES
from evalspec.presentation.numbers import level as percent
from evalspec.results.exhibits import Plot, Series
from evalspec.statements.marginal.averages import Curve


def curve_plot(curve: Curve, quantity: str, is_chance: bool, level: float) -> Plot:
    """`quantity` and `is_chance` are those of the `Questioned` model."""
    drawn = slice(MOST_CATEGORIES if curve.is_category else None)
    values = curve.x.values[drawn]
    x = np.arange(float(len(values))) if curve.is_category else values
    lines = list(curve.lines.items())[:COLOURS]
    has_band = any(np.isfinite(each.lower).any() for _, each in lines)
    series = [
        Series(
            x,
            each.estimate[drawn],
            name and f"`{name}`",
            "points" if curve.is_category else "line",
            *((each.lower[drawn], each.upper[drawn]) if has_band else (None, None)),
        )
        for name, each in lines
    ]
    caption = f"The predicted {quantity} at each value of `{curve.name}`, averaged over the rows"
    caption += f", with {percent(level)} intervals." if has_band else "."
    if curve.rows:
        caption += f" Its shape comes from a random {curve.rows:,} of them."
    if len(values) < len(curve.x.values):
        caption += f" Of {len(curve.x.values):,} levels, the first {len(values)} are drawn."
    if len(lines) < len(curve.lines):
        caption += f" Of {len(curve.lines):,} classes, the first {len(lines)} are drawn."
    categories = [curve.x.spell(each) for each in values] if curve.is_category else []
    y_label = "chance" if is_chance else quantity
    return Plot(caption, f"`{curve.name}`", y_label, series, None, categories, is_chance)


def curve_figure(curve: Curve, quantity: str, is_chance: bool, level: float) -> Figure:
    (figure,) = exhibits.figures([curve_plot(curve, quantity, is_chance, level)])
    if curve.x.kind != "date" or curve.is_category:
        return figure
    chart = replace(figure.chart, x=replace(figure.chart.x, scale="date"))
    return replace(figure, chart=chart)
