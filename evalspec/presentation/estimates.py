"""Sentences, columns and a figure for estimates that each have an interval."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from evalspec.presentation.blocks import Figure, Sentence, TableColumn, number_column
from evalspec.presentation.charts import MOST_CATEGORIES, Axis, Chart, Points, Ranges, Rule, floats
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


def strongest(estimates: Sequence[Estimated], most: int) -> list[Estimated]:
    """Those furthest from zero, in standard errors where they have any, in their own order."""

    def strength(position: int) -> float:
        each = estimates[position]
        if not known(each.estimate):
            return 1.0
        return -(round(abs(each.estimate) / each.se, 8) if each.se else steady(abs(each.estimate)))

    return [estimates[at] for at in sorted(sorted(range(len(estimates)), key=strength)[:most])]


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


def coefficient_figure(coefficients: Sequence[Estimated], share: float) -> Iterator[Figure]:
    every = [each for each in slopes(coefficients) if each.estimate or has_interval(each)]
    drawn = strongest(every, MOST_CATEGORIES)
    if not drawn:
        return
    at = np.arange(len(drawn))
    lower, upper = floats([each.lower for each in drawn]), floats([each.upper for each in drawn])
    points = Points(floats([each.estimate for each in drawn]), at)
    terms = Axis(categories=[name(each.name) for each in drawn])
    chart = Chart(Axis("coefficient"), terms, [Rule("x", 0), Ranges("x", at, lower, upper), points])
    caption = "Coefficients"
    if any(has_interval(each) for each in drawn):
        caption += f" with {level(share)} intervals"
    caption += ", each in its own term's units."
    if len(drawn) < len(every):
        caption += f" Of {len(every):,}, the {len(drawn)} furthest from zero are drawn."
    values = [f"{name(e.name)} {figure_of(e, e.estimate)}" for e in strongest(drawn, 3)]
    yield Figure(chart, caption, f"Dot plot of the coefficients, among them {', '.join(values)}.")
