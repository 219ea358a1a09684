"""The one table and the one figure across subgroups."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evalspec.presentation.blocks import Cell, Figure, Row, TableBlock, TableColumn, number_column
from evalspec.presentation.charts import MOST_CATEGORIES, Axis, Chart, Layer, Points, Ranges, floats
from evalspec.presentation.estimates import figure_of, has_interval, slopes
from evalspec.presentation.numbers import MISSING, known, level
from evalspec.presentation.prose import name, names
from evalspec.presentation.wording import shown
from evalspec.results.common import Result
from evalspec.results.subgroups import Headline, NoResult, Quantity, Subgroups

_MOST_LINES = 120
_FEWEST_NAMES = 2  # In the table, however many subgroups there are.
_MOST_SERIES = 4


def across(headlines: Mapping[str, Headline], label: str) -> dict[str, Quantity]:
    """The line of this name in each subgroup that has one."""
    return {v: line for v, each in headlines.items() for line in each.lines if line.name == label}


def most_varied(headlines: Mapping[str, Headline]) -> list[str]:
    """The names, an intercept's aside: the winners, and then by how much they differ."""
    lines: dict[str, list[Quantity]] = {}
    for each in headlines.values():
        for line in slopes(each.lines) or each.lines:
            lines.setdefault(line.name, []).append(line)
    winners = [each.winner for each in headlines.values()]
    return sorted(lines, key=lambda label: (-winners.count(label), -_heterogeneity(lines[label])))


def _heterogeneity(lines: Sequence[Quantity]) -> float:
    """Cochran's Q, which is free of the estimates' units."""
    pairs = [(e.estimate, e.se**-2) for e in lines if known(e.estimate) and known(e.se) and e.se]
    if len(pairs) < 2:
        return 0.0
    values, weights = np.array(pairs).T
    return round(float(weights @ (values - np.average(values, weights=weights)) ** 2), 6)


def table(subgroups: Subgroups, headlines: Mapping[str, Headline]) -> TableBlock:
    first, (kept, footnotes) = next(iter(headlines.values())), _names_shown(headlines)
    rows: list[Row] = []
    opening: list[Result | None] = []  # A subgroup's counts stand on its first line.
    places: list[tuple[Headline, int] | None] = []
    for value, result in list(zip(subgroups, subgroups.results, strict=True))[:_MOST_LINES]:
        own = headlines.get(value)
        found = [(own, at) for at, e in enumerate(own.lines) if e.name in kept] if own else []
        for index, place in enumerate(found or [None]):
            rows.append(Row(name(value)))
            opening.append(None if index else result)
            places.append(place)
    if len(subgroups) > _MOST_LINES:
        footnotes.append(shown(_MOST_LINES, len(subgroups), "values", "that come first"))
    columns = [*_counts(opening), _labels(first.stub, places, opening)]
    for label in first.columns:
        lines = [
            place[0].columns.get(label, ())[place[1] :][:1] if place else () for place in places
        ]
        columns += _figures(label, [each[0] if each else None for each in lines], first.level)
    if first.winner:
        footnotes.append("★ best in its subgroup; ★★ and by more than noise.")
    caption = (
        f"Within each value of {name(subgroups.column)}, in {name(subgroups.results[0].table_name)}"
    )
    return TableBlock(caption, name(subgroups.column), rows, columns, footnotes)


def _names_shown(headlines: Mapping[str, Headline]) -> tuple[set[str], list[str]]:
    every = {line.name for each in headlines.values() for line in each.lines}
    most = max(_FEWEST_NAMES, _MOST_LINES // len(headlines))
    if max(len(each.lines) for each in headlines.values()) <= most:
        return every, []
    winners = {each.winner for each in headlines.values() if each.winner}
    kept = {*most_varied(headlines)[:most], *winners}
    return kept, [shown(len(kept), len(every), "lines", "that win or vary most")]


def _counts(opening: Sequence[Result | None]) -> Iterator[TableColumn]:
    def rows(result: Result) -> int:
        return result.rows if isinstance(result, NoResult) else result.rows_used

    yield number_column("rows", [f"{rows(each):,}" if each else "" for each in opening])
    if any(each and each.events is not None for each in opening):
        texts = ["" if not e else MISSING if e.events is None else f"{e.events:,}" for e in opening]
        yield number_column("events", texts)


def _labels(
    stub: str, places: Sequence[tuple[Headline, int] | None], opening: Sequence[Result | None]
) -> TableColumn:
    def cell(headline: Headline, at: int) -> Cell:
        label = headline.lines[at].name
        stars = (label == headline.winner) * (1 + bool(headline.is_clear))
        return Cell(f"{name(label)} {'★' * stars}".rstrip(), bool(stars))

    blanks = ["no result" if isinstance(each, NoResult) else "no estimates" for each in opening]
    cells = [cell(*at) if at else Cell(blank) for at, blank in zip(places, blanks, strict=True)]
    return TableColumn(stub, cells, role="text", names_rows=True)


def _figures(label: str, lines: Sequence[Quantity | None], share: float) -> Iterator[TableColumn]:
    def texts(field: str) -> list[str]:
        return [figure_of(each, getattr(each, field)) if each else MISSING for each in lines]

    if not any(each and has_interval(each) for each in lines):
        yield number_column(label, texts("estimate"))
        return
    group = f"{label}, with {level(share)} interval"
    yield number_column("value", texts("estimate"), group)
    for field in ("lower", "upper"):
        yield number_column(field, texts(field), group, minor=True)


def figure(subgroups: Subgroups, headlines: Mapping[str, Headline]) -> Iterator[Figure]:
    found, first = subgroups.found, next(iter(headlines.values()))
    largest = set(sorted(found, key=lambda value: -found[value].rows_used)[:MOST_CATEGORIES])
    values, varied = [value for value in found if value in largest], most_varied(headlines)
    # Scores share an axis, but estimates each have a unit of their own.
    drawn = varied[: _MOST_SERIES if first.winner else 1]
    if not drawn:
        return
    layers: list[Layer] = []
    for index, label in enumerate(drawn):
        lines = across(headlines, label)
        estimate, lower, upper = (
            floats([getattr(lines.get(value), field, None) for value in values])
            for field in ("estimate", "lower", "upper")
        )
        at = np.arange(len(values)) + 0.6 * (index - (len(drawn) - 1) / 2) / len(drawn)
        legend = name(label) if len(drawn) > 1 else ""
        layers += [Ranges("x", at, lower, upper, index), Points(estimate, at, index, legend)]
    what = next(iter(first.columns))
    axis = Axis(what if len(drawn) > 1 else f"{what} of {name(drawn[0])}")
    caption = f"The {what} of {names(drawn)} for each value of {name(subgroups.column)}"
    if any(has_interval(line) for each in headlines.values() for line in each.lines):
        caption += f", with {level(first.level)} intervals"
    caption += "." if len(values) == len(found) else f". The {len(values)} largest are drawn."
    chart = Chart(axis, Axis(categories=[name(value) for value in values]), layers)
    yield Figure(chart, caption, f"Dot plot of the {what} for {names(values, most=5)}.")
