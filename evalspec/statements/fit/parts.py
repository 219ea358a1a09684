"""The report of a `fit`: its heading, its figures and its paragraph of methods."""

from collections.abc import Iterator
from itertools import chain

from evalspec.presentation import estimates, exhibits, model_figures
from evalspec.presentation.blocks import Figure
from evalspec.presentation.numbers import level
from evalspec.presentation.parts import Parts
from evalspec.presentation.prose import from_backticks, name
from evalspec.presentation.time_figures import residuals_in_time
from evalspec.presentation.wording import rows_used, structure
from evalspec.statements.fit import blocks, side_by_side
from evalspec.statements.fit.curves import curve_figures
from evalspec.statements.fit.result import FitResult, SeveralFits
from evalspec.statements.fit.verdict import verdict


def parts_of(result: FitResult | SeveralFits) -> Parts:
    if isinstance(result, SeveralFits):
        return side_by_side.parts_of(result)
    result = blocks.without_rounding_error(result)
    return Parts(
        heading=f"Fit of {name(result.outcome.response)}",
        verdict=chain(verdict(result), exhibits.findings(result.exhibits)),
        tables=chain(blocks.tables(result), exhibits.tables(result.exhibits)),
        figures=_figures(result),
        methods=_methods(result),
    )


def _figures(result: FitResult) -> Iterator[Figure]:
    yield from estimates.coefficient_figure(
        blocks.readable(result), result.level, blocks.spans(result)
    )
    yield from curve_figures(result)
    yield from model_figures.final_figures(result)
    yield from exhibits.figures(result.exhibits)
    if not blocks.is_perfect(result) and (residuals := result.residuals()):
        yield from model_figures.residual_figures(residuals)
        if result.timing:
            yield from residuals_in_time(residuals, result.timing, result.time)


def _methods(result: FitResult) -> Iterator[str]:
    model = from_backticks(result.outcome.description)
    if result.coefficients:
        yield f"We fitted {name(result.formula)} by {model} to {rows_used(result)}."
    else:
        yield f"We used the {model} {name(result.formula)} on {rows_used(result)}."
    yield from structure(result)
    if result.procedure:
        yield f"Terms were chosen or shrunk by {from_backticks(result.procedure)}."
    if result.errors:
        yield f"We report {level(result.level)} intervals, from {from_backticks(result.errors)}."
    if any(each.test.df > 1 and each.test.p is not None for each in result.fitted_terms):
        reference = ", referred to Hotelling's T²" * result.is_hotelling
        yield f"Each term was tested whole, by a type II Wald test{reference}."
