"""What the reports of `fit` and `bootstrap` share: estimates, each with an interval."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from evalspec.report.blocks import Column, Figure, Sentence, number_column
from evalspec.report.charts import MOST_CATEGORIES, Axis, Chart, Points, Ranges, Rule, floats
from evalspec.report.numbers import NOISE, exact, known, level, place_of, steady, to_place
from evalspec.report.prose import name, names
from evalspec.results.bootstrap import Estimate
from evalspec.results.fit import Coefficient

Estimated = TypeVar("Estimated", Coefficient, Estimate)
MOST_ROWS = 60
MOST_SPELLED_OUT = 3


def is_exact(coefficients: Sequence[Estimated]) -> bool:
    """Whether a model fits so well that its standard errors are only rounding error."""
    errors = [each.se for each in coefficients if known(each.se)]
    return bool(errors) and max(errors) <= NOISE * _largest(coefficients)


def without_noise(coefficients: Sequence[Estimated]) -> tuple[Estimated, ...]:
    """The coefficients of an exact fit, with zero for what is only rounding error."""
    floor = NOISE * _largest(coefficients)

    def settle(each: Estimated) -> Estimated:
        small = {k for k, v in vars(each).items() if isinstance(v, float) and abs(v) <= floor}
        return replace(each, **dict.fromkeys(small, 0.0))  # type: ignore[arg-type]

    return tuple(settle(each) for each in coefficients)


def _largest(estimates: Sequence[Estimated]) -> float:
    return max((abs(each.estimate) for each in estimates if known(each.estimate)), default=0.0)


def figure_of(each: Estimated, value: float | None) -> str:
    """One of an estimate's figures, with the digits that its standard error supports."""
    centre = abs(each.estimate) if known(each.estimate) else 0.0
    if known(each.se) and each.se > NOISE * centre:
        return to_place(value, place_of(centre, each.se))
    is_noise = known(value) and abs(value) <= NOISE * centre
    return "0" if is_noise else exact(value, 4 if each.se is None else 6)


def interval_of(each: Estimated) -> str:
    return f"{figure_of(each, each.lower)} to {figure_of(each, each.upper)}"


def has_interval(each: Estimated) -> bool:
    return known(each.lower) and known(each.upper)


def slopes(coefficients: Sequence[Estimated]) -> list[Estimated]:
    """The coefficients that were estimated, less the intercept."""
    return [each for each in coefficients if known(each.estimate) and "Intercept" not in each.name]


def strongest(estimates: Sequence[Estimated], most: int) -> list[Estimated]:
    """Those furthest from zero, in standard errors where they have any, in their own order."""

    def strength(position: int) -> float:
        each = estimates[position]
        return -steady(abs(each.estimate) / (each.se or 1)) if known(each.estimate) else 1.0

    return [estimates[at] for at in sorted(sorted(range(len(estimates)), key=strength)[:most])]


def clear_of_zero(coefficients: Sequence[Estimated], share: float) -> Iterator[Sentence]:
    """How many of the intervals exclude zero."""
    judged = [each for each in slopes(coefficients) if has_interval(each)]
    clear = [each.name for each in judged if (each.lower or 0) > 0 or (each.upper or 0) < 0]
    if judged:
        text = f"Of {len(judged):,} coefficients besides the intercept, {len(clear) or 'none'} "
        intervals = f"{level(share)} intervals that exclude zero"
        interval = f"a {level(share)} interval that excludes zero"
        text += f"have {intervals}" if len(clear) > 1 else f"has {interval}"
        yield Sentence("coefficients", f"{text}: {names(clear)}." if clear else f"{text}.")


def estimate_columns(estimates: Sequence[Estimated], share: float) -> Iterator[Column]:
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
