"""The report of a `predict`: its verdict, its first rows, its figure and its methods."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from evalspec.arrays import Floats
from evalspec.column import Column
from evalspec.errors import counted
from evalspec.presentation.blocks import (
    Cell,
    Figure,
    Row,
    Sentence,
    TableBlock,
    TableColumn,
    number_column,
)
from evalspec.presentation.charts import MOST_CATEGORIES, Axis, Chart, Histogram, Points, Ranges
from evalspec.presentation.numbers import MISSING, exact, known, level, percent, place_of, to_place
from evalspec.presentation.parts import Parts
from evalspec.presentation.prose import from_backticks, name
from evalspec.presentation.wording import rows_used, structure
from evalspec.statements.predict.result import PredictResult
from evalspec.statements.predictions import Bounded

_FIRST_ROWS = 10  # Of a table.
_MOST_ROWS = 60  # Of written values.
_MOST_COLUMNS = 4  # Of a table's predictors.
_MOST_CLASSES = 8
_BINS = 30


def parts_of(result: PredictResult) -> Parts:
    return Parts(
        heading=f"Predictions of {_plainest(result)[0]}",
        verdict=_verdict(result),
        tables=_tables(result),
        figures=_figures(result),
        methods=_methods(result),
    )


def _plainest(result: PredictResult) -> tuple[str, Bounded]:
    """What is predicted, in the column's own units, with the interval that a reader wants."""
    values = result.values
    if values.original and values.original_name:
        return name(values.original_name), values.original
    if result.chances:
        return name(result.outcome.response), values.mean
    subject = "the " * (result.quantity[0] != "`") + from_backticks(result.quantity)
    return subject, values.new if result.scatter else values.mean


def _spelled(result: PredictResult, scale: Bounded, figures: Floats) -> list[str]:
    """With the digits that the typical interval of the `scale` supports."""
    if result.is_chance:
        return [percent(each, 1) for each in figures]
    sizes, halves = (
        each[np.isfinite(each)][:_MOST_ROWS] for each in (scale.estimate, scale.upper - scale.lower)
    )
    size = float(np.median(np.abs(sizes))) if len(sizes) else 0.0
    place = place_of(size, float(np.median(halves)) / 4 if len(halves) else None)
    return [to_place(each, place) for each in figures]


def _verdict(result: PredictResult) -> Iterator[Sentence]:
    (subject, values), count = _plainest(result), len(result.positions)
    estimates = values.estimate[np.isfinite(values.estimate)]
    rows = counted(len(estimates), "row") + (f" of {name(result.source)}" if result.source else "")
    if not len(estimates):
        yield Sentence("prediction", "None of the rows can be predicted.")
    elif result.chances:
        tally = result.classes.value_counts()
        text = f"The likeliest {subject} is {name(str(tally.idxmax()))}"
        chance = f", with a chance of {percent(estimates[0], 1)}."
        yield Sentence(
            "prediction", text + (chance if count == 1 else f" for {tally.max():,} of {rows}.")
        )
    elif count == 1:
        estimate, lower, upper = _spelled(result, values, np.ravel([*vars(values).values()]))
        text = f"For {name(result.label(0))}, {subject} is predicted to be {estimate}"
        if known(values.lower[0]):
            whose = " for a new observation" * bool(result.scatter)
            text += f" ({level(result.level)} interval{whose}: {lower} to {upper})"
        yield Sentence("prediction", f"{text}.")
    else:
        low, middle, high = _spelled(result, values, np.quantile(estimates, [0, 0.5, 1]))
        text = f"For {rows}, the predictions of {subject} run from {low} to {high}"
        yield Sentence("prediction", f"{text}, with a median of {middle}.")


def _tables(result: PredictResult) -> Iterator[TableBlock]:
    total = len(result.positions)
    count = min(total, _FIRST_ROWS if result.source else _MOST_ROWS)
    shown = list(result.columns.items())[: _MOST_COLUMNS if result.source else None]
    columns = [_given(label, each.take(slice(count))) for label, each in shown]
    columns += _classes(result, count) if result.chances else _numbers(result, count)
    footnotes = list(_intervals(result))
    if result.values.original:
        footnotes.insert(0, f"On the scale of {_plainest(result)[0]}, the estimate is a median.")
    if count < total:
        footnotes.append(
            f"These are the first {count} of {total:,} rows; {name('-o FILE.csv')} writes them all."
        )
    rows = [Row(f"{each + 1:,}") for each in result.positions[:count]]
    caption = f"Predictions by {name(result.formula)}"
    yield TableBlock(caption, "Row", rows, columns, footnotes)


def _given(label: str, column: Column) -> TableColumn:
    if column.kind == "number":
        return number_column(name(label), [exact(each) for each in column.values])
    cells = [Cell(name(column.spell(each)) if known(each) else MISSING) for each in column.values]
    return TableColumn(name(label), cells, role="text")


def _classes(result: PredictResult, count: int) -> Iterator[TableColumn]:
    cells = [
        Cell(name(each) if isinstance(each, str) else MISSING) for each in result.classes[:count]
    ]
    yield TableColumn("likeliest", cells, role="text")
    chances = (
        result.chances if len(result.chances) <= _MOST_CLASSES else {"": result.values.new.estimate}
    )
    for label, values in chances.items():
        texts = [percent(each, 1) for each in values[:count]]
        yield number_column(name(label) if label else "of it", texts, "chance")


def _numbers(result: PredictResult, count: int) -> Iterator[TableColumn]:
    values, share = result.values, level(result.level)

    def columns(
        scale: Bounded, group: str, ends: list[str], digits: Bounded
    ) -> Iterator[TableColumn]:
        for end in ends:
            if end == "estimate" or np.isfinite(getattr(scale, end)).any():
                yield number_column(
                    end, _spelled(result, digits, getattr(scale, end)[:count]), group
                )

    every, ends = ["estimate", "lower", "upper"], ["lower", "upper"]
    if values.original:
        yield from columns(values.original, _plainest(result)[0], every, values.original)
        yield from columns(values.new, name(result.outcome.response), every, values.new)
        return
    digits = values.mean if result.errors else values.new
    yield from columns(values.new, "", ["estimate"], digits)
    yield from columns(values.new, f"new value, {share}", ends, digits)
    group = f"{_centre(result)}, {share}" if result.scatter else f"{share} interval"
    yield from columns(values.mean, group, ends, digits)


def _centre(result: PredictResult) -> str:
    return "quantile" if result.outcome.family.startswith("quantile") else "mean"


def _intervals(result: PredictResult) -> Iterator[str]:
    if result.scatter:
        yield f"The {level(result.level)} intervals for a new value come from {result.scatter}."
    if result.errors and not result.chances and not result.values.original:
        yield f"The estimates' errors use the delta method, with {from_backticks(result.errors)}."


def _figures(result: PredictResult) -> Iterator[Figure]:
    (subject, values), count = _plainest(result), len(result.positions)
    estimates = values.estimate[np.isfinite(values.estimate)]
    if result.chances or len(estimates) < 2 or not np.ptp(estimates):
        return
    axis = Axis("chance", "percent") if result.is_chance else Axis(subject)
    if count > MOST_CATEGORIES:
        heights, edges = np.histogram(estimates, min(_BINS, ceil(1.5 * len(estimates) ** 0.5)))
        chart = Chart(axis, Axis("rows"), [Histogram(edges, heights)])
        caption = f"The {len(estimates):,} predictions of {subject}."
        yield Figure(chart, caption, f"Histogram of the predictions of {subject}.")
        return
    at, rows = np.arange(count), Axis(categories=[name(result.label(row)) for row in range(count)])
    chart = Chart(
        axis, rows, [Ranges("x", at, values.lower, values.upper), Points(values.estimate, at)]
    )
    bars = f", with {level(result.level)} intervals{' for a new value' * bool(result.scatter)}"
    caption = f"Predictions of {subject}{bars * bool(np.isfinite(values.lower).any())}."
    yield Figure(chart, caption, f"Dot plot of the predictions of {subject}.")


def _methods(result: PredictResult) -> Iterator[str]:
    rows = counted(len(result.positions), "row") + (
        f" of {name(result.source)}" if result.source else ""
    )
    yield (
        f"We predicted {rows} by {name(result.formula)} "
        f"({from_backticks(result.outcome.description)}), fitted to {rows_used(result)}."
    )
    yield from structure(result)
    yield from _intervals(result)
