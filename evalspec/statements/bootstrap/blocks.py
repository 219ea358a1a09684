"""The verdict, the tables and the figures of `bootstrap`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import counted, listed
from evalspec.presentation import estimates
from evalspec.presentation.blocks import (
    Cell,
    Figure,
    Row,
    Sentence,
    TableBlock,
    TableColumn,
    number_column,
)
from evalspec.presentation.charts import Axis, Band, Chart, Histogram, Layer, Rule
from evalspec.presentation.estimates import figure_of, has_interval, interval_of
from evalspec.presentation.model_figures import selection_figure
from evalspec.presentation.numbers import known, level, number, percent, steady
from evalspec.presentation.prose import from_backticks, name, names
from evalspec.presentation.wording import event, how_many, kept_terms, rows_used, shown
from evalspec.statements.bootstrap.result import BootstrapResult, Estimate

_STABLE_SHARE = 0.8
_MOST_HISTOGRAMS = 4
_MONTE_CARLO = {"se": "se_error", "lower": "lower_error", "upper": "upper_error"}


def without_rounding_error(result: BootstrapResult) -> BootstrapResult:
    """The result with zero for what is only rounding error."""
    if result.formula:
        return replace(result, estimates=estimates.without_noise(result.estimates))
    # Statistics of columns share no scale, so each is judged alone.
    alone = (estimates.without_noise([each])[0] for each in result.estimates)
    return replace(result, estimates=tuple(alone))


def verdict(result: BootstrapResult) -> Iterator[Sentence]:
    values, shares = _values(result), _shares(result)
    if len(values) <= estimates.MOST_SPELLED_OUT:
        ordered = sorted(values, key=lambda each: each.name == "Intercept")
        yield from (_estimate(each, result.level) for each in ordered)
    else:
        yield from _many(result, values)
    if shares:
        stable = [each.name for each in shares if (each.estimate or 0) >= _STABLE_SHARE]
        text = f"Of {counted(len(shares), 'term')}, {how_many(len(stable))} "
        text += f"{'are' if len(stable) > 1 else 'is'} picked in at least {level(_STABLE_SHARE)}"
        text += f" of resamples: {names(stable)}." if stable else " of resamples."
        yield Sentence("selection", text)
    if result.selected is not None:
        yield Sentence("selected", f"On all rows, the model keeps {kept_terms(result.selected)}.")
    if result.outcome:
        yield from event(result.outcome)


def _many(result: BootstrapResult, values: list[Estimate]) -> Iterator[Sentence]:
    if summary := list(estimates.clear_of_zero(_coefficients(result), result.level)):
        yield from summary
        yield from (_estimate(each, result.level) for each in values if each.name == "r2")
    else:
        yield from (_estimate(each, result.level) for each in values[:2])
        yield Sentence("more-estimates", f"There are {len(values) - 2:,} more estimates.")


def _coefficients(result: BootstrapResult) -> list[Estimate]:
    others = {"r2", *(result.outcome.cut_points if result.outcome else ())}
    return [each for each in _values(result) if result.formula and each.name not in others]


def _estimate(each: Estimate, share: float) -> Sentence:
    if not known(each.estimate):
        return Sentence("no-estimate", f"{name(each.name)} cannot be estimated.")
    text = f"{name(each.name)} is {figure_of(each, each.estimate)}"
    if known(each.se):
        text += f", with a standard error of {figure_of(each, each.se)}"
    if has_interval(each):
        text += f"; its {level(share)} interval runs from {interval_of(each)}."
        return Sentence("estimate", text)
    return Sentence("no-interval", f"{text}; it has no interval.")


def _values(result: BootstrapResult) -> list[Estimate]:
    return [each for each in result.estimates if not each.is_share]


def _shares(result: BootstrapResult) -> list[Estimate]:
    """The terms of `selection`, the most often picked first."""
    shares = [each for each in result.estimates if each.is_share]
    return sorted(shares, key=lambda each: -steady(each.estimate or 0))


def tables(result: BootstrapResult) -> Iterator[TableBlock]:
    scheme = f"{counted(result.reps, 'replicate')}, {from_backticks(result.scheme_description)}."
    if known(result.unique_share):
        scheme += f" A resample holds {percent(result.unique_share, 1)} of the rows on average."
    if values := _values(result):
        yield _value_table(result, values, scheme)
    if shares := _shares(result):
        yield _share_table(result, shares, scheme)


def _value_table(result: BootstrapResult, values: list[Estimate], scheme: str) -> TableBlock:
    kept = estimates.strongest(values, estimates.MOST_ROWS)
    columns = list(estimates.estimate_columns(kept, result.level))
    footnotes = [scheme]
    kinds = list(dict.fromkeys(each.interval for each in kept if each.interval))
    if len(kinds) > 1:
        cells = [Cell(each.interval or "") for each in kept]
        columns.append(TableColumn("kind", cells, columns[-1].group, "minor"))
    key = ["se: standard error."]
    if kinds:
        key.append(f"Intervals: {interval_words(result)}.")
    if noise := list(_monte_carlo_columns(kept)):
        key.append("Monte Carlo error: how far another seed would move a figure.")
    footnotes.append(" ".join(key))
    if len(kept) < len(values):
        footnotes.append(shown(len(kept), len(values), "estimates", "furthest from zero"))
    rows = [Row(name(each.name)) for each in kept]
    columns += [*noise, *_failed_column(kept)]
    return TableBlock(f"Estimates from {rows_used(result)}", "Statistic", rows, columns, footnotes)


def interval_words(result: BootstrapResult) -> str:
    return listed([from_backticks(words) for words in result.interval_descriptions.values()])


def _monte_carlo_columns(kept: list[Estimate]) -> Iterator[TableColumn]:
    for label, field in _MONTE_CARLO.items():
        if any(known(getattr(each, field)) for each in kept):
            texts = [number(getattr(each, field), digits=1) for each in kept]
            yield number_column(label, texts, "Monte Carlo error", minor=True)


def _failed_column(kept: list[Estimate]) -> Iterator[TableColumn]:
    if any(each.failed for each in kept):
        yield number_column("failed replicates", [f"{each.failed:,}" for each in kept])


def _share_table(result: BootstrapResult, shares: list[Estimate], scheme: str) -> TableBlock:
    kept = shares[: estimates.MOST_ROWS]
    columns = [number_column("picked in", [percent(each.estimate) for each in kept])]
    if result.selected is not None:
        cells = [Cell("kept" if each.name in result.selected else "") for each in kept]
        columns.append(TableColumn("on all rows", cells))
    footnotes = [scheme]
    if len(kept) < len(shares):
        footnotes.append(shown(len(kept), len(shares), "terms", "most often picked"))
    rows = [Row(name(each.name)) for each in kept]
    caption = f"Selection in resamples of {rows_used(result)}"
    return TableBlock(caption, "Term", rows, [*columns, *_failed_column(kept)], footnotes)


def figures(result: BootstrapResult) -> Iterator[Figure]:
    values = _values(result)
    varying = [each for each in values if known(each.se) and each.se > 0]
    if result.formula and len(values) > _MOST_HISTOGRAMS:
        yield from estimates.coefficient_figure(_coefficients(result), result.level)
        varying = estimates.strongest(estimates.slopes(varying), _MOST_HISTOGRAMS - 1)
    for each in varying[:_MOST_HISTOGRAMS]:
        yield _distribution(each, result.draws[:, result.estimates.index(each)], result.level)
    if shares := {each.name: each.estimate or 0.0 for each in _shares(result)}:
        yield from selection_figure(shares, result.selected, "resamples")


def _distribution(each: Estimate, draws: Floats, share: float) -> Figure:
    draws = draws[np.isfinite(draws)]
    marks = [value for value in (each.lower, each.upper, each.estimate) if known(value)]
    # A ratio can have draws so far out that all the others would fall into one bar.
    low, high = np.quantile(draws, [0.02, 0.98])
    spread = (high - low) or np.inf
    inside = draws[(draws >= min([low - spread, *marks])) & (draws <= max([high + spread, *marks]))]
    bars = int(np.clip(np.sqrt(len(inside)), 5, 40))
    # Counted from the least, since values as large as timestamps leave too few digits for bins.
    heights, edges = np.histogram(inside - inside.min(), bars)
    layers: list[Layer] = [Histogram(edges + inside.min(), heights)]
    alt = f"Histogram of {counted(len(draws), 'replicate')} of {name(each.name)}"
    if known(each.estimate):
        layers.append(Rule("x", each.estimate, 1, "estimate"))
        alt += f", around the estimate {figure_of(each, each.estimate)}"
    if known(each.lower) and known(each.upper):
        layers.append(Band(each.lower, each.upper, f"{level(share)} interval"))
        alt += f", with the interval from {interval_of(each)}"
    caption = f"The bootstrap distribution of {name(each.name)}."
    if len(inside) < len(draws):
        caption += f" Off the scale: {counted(len(draws) - len(inside), 'replicate')}."
    chart = Chart(Axis(name(each.name)), Axis("replicates", "whole"), layers)
    return Figure(chart, caption, f"{alt}.")
