"""Sentences, columns and a figure for estimates that each have an interval."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from evalspec.arrays import Floats
from evalspec.presentation.blocks import Figure, Sentence, TableColumn, number_column
from evalspec.presentation.charts import (
    COLOURS,
    MOST_CATEGORIES,
    Axis,
    Chart,
    Layer,
    Points,
    Ranges,
    Rule,
    floats,
)
from evalspec.presentation.numbers import exact, known, level, number, place_of, steady, to_place
from evalspec.presentation.prose import name, names
from evalspec.presentation.wording import how_many


class Uncertain(Protocol):
    """A named estimate, with what is known of its standard error and its interval."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def name(self) -> str: ...
    @property
    def estimate(self) -> float | None: ...
    @property
    def se(self) -> float | None: ...
    @property
    def lower(self) -> float | None: ...
    @property
    def upper(self) -> float | None: ...


Estimated = TypeVar("Estimated", bound=Uncertain)
MOST_ROWS = 60
MOST_SPELLED_OUT = 3
_VISIBLE = 0.025  # A dot nearer to zero than this share of the axis touches the line there.


def without_noise(estimates: Sequence[Estimated]) -> tuple[Estimated, ...]:
    """The estimates, with zero for what is only rounding error, as in a perfect fit."""
    sizes = [abs(each.estimate) if known(each.estimate) else 0.0 for each in estimates]
    fixed_sizes = [
        size for each, size in zip(estimates, sizes, strict=True) if _is_fixed(each, size)
    ]
    # Beside an estimate that does not vary, a true zero and its error are rounding error.
    scale = max(fixed_sizes, default=0.0)

    def zeroed(each: Estimated) -> Estimated:
        if not _is_fixed(each, scale):
            return each
        zeros: dict[str, Any] = {
            field: 0.0
            for field, value in vars(each).items()
            if field != "p" and isinstance(value, float) and abs(value) <= _rounding_error(scale)
        }
        return replace(each, **zeros)

    return tuple(map(zeroed, estimates))


def _is_fixed(each: Estimated, scale: float) -> bool:
    return known(each.se) and each.se <= _rounding_error(scale)


def _rounding_error(scale: float) -> float:
    # Capped, since the mean of a timestamp has a real error that is a tiny share of it.
    return min(1e-12 * scale, 1e-7)


def figure_of(each: Estimated, value: float | None) -> str:
    """One of an estimate's figures, with the digits that its standard error supports."""
    if known(each.estimate) and known(each.se) and each.se > 0:
        return to_place(value, place_of(each.estimate, each.se))
    return number(value) if each.se is None else exact(value)


def interval_of(each: Estimated) -> str:
    return f"{figure_of(each, each.lower)} to {figure_of(each, each.upper)}"


def has_interval(each: Estimated) -> bool:
    return known(each.lower) and known(each.upper)


def slopes(coefficients: Sequence[Estimated]) -> list[Estimated]:
    """The coefficients that were estimated, less the intercept."""
    # With several classes, each has an intercept of its own.
    estimated = [each for each in coefficients if known(each.estimate)]
    return [each for each in estimated if not re.search(r"\bIntercept\b", each.name)]


def _weakness(each: Estimated) -> float:
    if not known(each.estimate):
        return 1.0
    return -(round(abs(each.estimate) / each.se, 8) if each.se else steady(abs(each.estimate)))


def strongest_names(estimates: Sequence[Estimated], most: int) -> set[str]:
    """Of estimates from several models, the names that are furthest from zero in any."""
    return set(list(dict.fromkeys(each.name for each in sorted(estimates, key=_weakness)))[:most])


def strongest(estimates: Sequence[Estimated], most: int) -> list[Estimated]:
    """Those furthest from zero, in standard errors where they have any, in their own order."""
    ranked = sorted(range(len(estimates)), key=lambda at: _weakness(estimates[at]))
    return [estimates[at] for at in sorted(ranked[:most])]


def clear_of_zero(coefficients: Sequence[Estimated], share: float) -> Iterator[Sentence]:
    """How many of the intervals exclude zero."""
    judged = [each for each in slopes(coefficients) if has_interval(each)]
    clear = [each.name for each in judged if (each.lower or 0) > 0 or (each.upper or 0) < 0]
    if len(clear) == len(judged) > 1:
        text = f"All {len(clear):,} coefficients besides the intercept have {level(share)} "
        yield Sentence("coefficients", f"{text}intervals that exclude zero.")
    elif judged:
        text = f"Of {len(judged):,} coefficients besides the intercept, {how_many(len(clear))} "
        intervals = f"{level(share)} intervals that exclude zero"
        interval = f"a {level(share)} interval that excludes zero"
        text += f"have {intervals}" if len(clear) > 1 else f"has {interval}"
        yield Sentence("coefficients", f"{text}: {names(clear, most=5)}." if clear else f"{text}.")


def estimate_columns(estimates: Sequence[Estimated], share: float) -> Iterator[TableColumn]:
    for field in ("estimate", "se", "bias", "lower", "upper"):
        values = [getattr(each, field, None) for each in estimates]
        if field == "estimate" or any(map(known, values)):
            texts = [figure_of(*pair) for pair in zip(estimates, values, strict=True)]
            group = f"{level(share)} interval" if field in ("lower", "upper") else ""
            yield number_column(field, texts, group, minor=field in ("se", "bias"))


def coefficient_figure(
    coefficients: Sequence[Estimated], share: float, spans: Mapping[str, float] | None = None
) -> Iterator[Figure]:
    return coefficients_figure({"": coefficients}, share, spans)


def coefficients_figure(
    models: Mapping[str, Sequence[Estimated]], share: float, spans: Mapping[str, float] | None
) -> Iterator[Figure]:
    """A colour for each model. `spans` has a large change in each coefficient's term."""
    found = {k: [e for e in slopes(v) if e.estimate or has_interval(e)] for k, v in models.items()}
    series = dict([pair for pair in found.items() if pair[1]][-COLOURS:])
    pooled = [each for own in series.values() for each in own]
    every = list(dict.fromkeys(each.name for each in pooled))
    kept = strongest_names(pooled, MOST_CATEGORIES)
    if not (labels := [each for each in every if each in kept]):
        return
    drawn = [each for each in pooled if each.name in kept]
    axis, units, factors = _units(drawn, spans)
    layers: list[Layer] = [Rule("x", 0)]
    for colour, (label, own) in enumerate(series.items()):
        own = [each for each in own if each.name in kept]
        shift = 0.6 * (colour - (len(series) - 1) / 2) / len(series)
        at = np.array([labels.index(each.name) for each in own]) + shift
        estimate, lower, upper = _scaled(own, factors)
        legend = name(label) if label else ""
        layers += [Ranges("x", at, lower, upper, colour), Points(estimate, at, colour, legend)]
    caption = "Coefficients"
    if any(has_interval(each) for each in drawn):
        caption += f" with {level(share)} intervals"
    caption += f", {units}."
    if len(labels) < len(every):
        caption += f" Of {len(every):,}, the {len(labels)} furthest from zero are drawn."
    if len(series) < sum(map(bool, found.values())):
        caption += f" The last {len(series)} models are drawn."
    chart = Chart(Axis(axis), Axis(categories=list(map(name, labels))), layers)
    values = [f"{name(e.name)} {figure_of(e, e.estimate)}" for e in strongest(drawn, 3)]
    yield Figure(chart, caption, f"Dot plot of the coefficients, among them {', '.join(values)}.")


def _units(
    drawn: Sequence[Estimated], spans: Mapping[str, float] | None
) -> tuple[str, str, Mapping[str, float]]:
    """The plainest units in which no clear effect lies on the line at zero.

    Returns the label of the axis, words for the caption, and what multiplies each coefficient.
    """
    own = "coefficient", "each in its own term's units", {each.name: 1.0 for each in drawn}
    choices = [own]
    if spans and all(known(spans.get(each.name)) for each in drawn):
        words = "each for a change of two standard deviations, or from one level to another"
        choices.append(("standardised coefficient", words, dict(spans)))
    if all(each.se for each in drawn):
        factors = {each.name: 1 / (each.se or 1) for each in drawn}
        choices.append(("standard errors from zero", "each in its own standard errors", factors))
    shares = [_least_clear(drawn, factors) for *_, factors in choices]
    enough = min(_VISIBLE, max(shares))
    return next(choice for choice, share in zip(choices, shares, strict=True) if share >= enough)


def _least_clear(drawn: Sequence[Estimated], factors: Mapping[str, float]) -> float:
    """How near to zero a clear effect comes, as a share of the axis. With no interval, any is."""
    figures = _scaled(drawn, factors)
    estimate, lower, upper = figures
    length = max(0.0, np.nanmax(figures)) - min(0.0, np.nanmin(figures))
    clear = np.abs(estimate[~((lower <= 0) & (upper >= 0))])
    return float(clear.min() / length) if len(clear) and length else 1.0


def _scaled(estimates: Sequence[Estimated], factors: Mapping[str, float]) -> Floats:
    """The estimates, their lower limits and their upper, in three rows."""
    figures = [
        floats([getattr(e, key) for e in estimates]) for key in ("estimate", "lower", "upper")
    ]
    return np.array(figures) * np.array([factors[each.name] for each in estimates])
