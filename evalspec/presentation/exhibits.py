"""Words and draws the tables and figures that a kind of model has of its own."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from evalspec.presentation.blocks import (
    Cell,
    Figure,
    Row,
    Sentence,
    TableBlock,
    TableColumn,
    number_column,
)
from evalspec.presentation.charts import Axis, Chart, Layer, Line, Points, Ranges, Ribbon, Rule
from evalspec.presentation.numbers import MISSING, number, p_value, percent, to_place
from evalspec.presentation.parts import JsonObject
from evalspec.presentation.prose import from_backticks, name
from evalspec.results.common import finite
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn, Plot, Series

_FORMS: dict[str, Callable[[Any], str]] = {
    "number": number,
    "name": lambda text: name(text) if text else MISSING,
    "count": lambda count: to_place(count, 0),
    "percent": lambda share: percent(share, 1),
    "p": p_value,
}


def findings(exhibits: Iterable[Exhibit]) -> Iterator[Sentence]:
    for each in _listings(exhibits):
        if each.finding:
            yield Sentence(each.key.replace("_", "-"), from_backticks(each.finding))


def tables(exhibits: Iterable[Exhibit]) -> Iterator[TableBlock]:
    for each in _listings(exhibits):
        stub, *headings = each.columns
        rows = [Row(text) for text in _texts(each, stub)]
        columns = [_column(heading, _texts(each, heading)) for heading in headings]
        footnotes = [from_backticks(each.footnote)] if each.footnote else []
        yield TableBlock(from_backticks(each.caption), stub.label, rows, columns, footnotes)


def figures(exhibits: Iterable[Exhibit]) -> Iterator[Figure]:
    return (_figure(each) for each in exhibits if isinstance(each, Plot))


def json_keys(exhibits: Iterable[Exhibit]) -> JsonObject:
    return {each.key: list(map(_record, each.rows)) for each in _listings(exhibits)}


def _record(row: Mapping[str, str | float | None]) -> JsonObject:
    return {key: cell if isinstance(cell, str | int) else finite(cell) for key, cell in row.items()}


def _listings(exhibits: Iterable[Exhibit]) -> Iterator[Listing]:
    return (each for each in exhibits if isinstance(each, Listing))


def _texts(listing: Listing, heading: ListingColumn) -> list[str]:
    return [_FORMS[heading.form](row.get(heading.key)) for row in listing.rows]


def _column(heading: ListingColumn, texts: list[str]) -> TableColumn:
    label = from_backticks(heading.label)
    if heading.form == "name":
        return TableColumn(label, [Cell(text) for text in texts], role="text")
    return number_column(label, texts)


def _figure(plot: Plot) -> Figure:
    x_label, y_label = from_backticks(plot.x_label), from_backticks(plot.y_label)
    x = Axis(x_label, categories=[name(each) for each in plot.categories])
    y = Axis(y_label, "percent" if plot.is_share else "linear")
    turned = bool(plot.categories)
    layers: list[Layer] = []
    if plot.reference is not None:
        layers.append(Rule("x" if turned else "y", plot.reference))
    for colour, series in enumerate(plot.series):
        layers += _layers(series, colour, turned)
    chart = Chart(y, x, layers) if turned else Chart(x, y, layers)
    alt = f"Chart of {y_label} against {x_label}." if x_label else f"Chart of {y_label}."
    return Figure(chart, from_backticks(plot.caption), alt)


def _layers(series: Series, colour: int, turned: bool) -> Iterator[Layer]:
    x, y, label = series.x, series.y, from_backticks(series.label)
    if series.lower is not None and series.upper is not None:
        if series.style == "line" and not turned:
            yield Ribbon(x, series.lower, series.upper, colour)
        else:
            yield Ranges("x" if turned else "y", x, series.lower, series.upper, colour)
    if series.style == "steps":
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    if turned:
        x, y = y, x
    if series.style == "points":
        yield Points(x, y, colour, label, "ring" if colour else "dot")
    else:
        yield Line(x, y, colour, label)
