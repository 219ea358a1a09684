"""What a spline or a polynomial does, as a curve of the mean prediction."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalspec.presentation.blocks import Figure
from evalspec.results.common import Note
from evalspec.statements.final import Final
from evalspec.statements.fit.result import FitResult, FittedTerm
from evalspec.statements.fit.terms import is_curve, linear_predictors
from evalspec.statements.marginal import predictors
from evalspec.statements.marginal.averages import Averages
from evalspec.statements.marginal.figures import curve_figure
from evalspec.statements.marginal.model import Questioned
from evalspec.workers import one_blas_thread

_MOST_CURVES = 6
_WIDEST = 300  # Coefficients. A wider model takes seconds for each curve, which `effects` draws.


def undrawn_notes(terms: Sequence[FittedTerm], width: int) -> Iterator[Note]:
    curves = sum(each.form == "curve" for each in terms)
    if curves and width > _WIDEST:
        why = f"With over {_WIDEST} coefficients curves take time, so the figures have none"
    elif curves > _MOST_CURVES:
        why = f"The figures have only the {_MOST_CURVES} clearest curves"
    else:
        return
    yield Note("curves-undrawn", f"{why}. To draw one, write `effects` and its column.")


def curve_figures(result: FitResult) -> Iterator[Figure]:
    """Of the terms with the least p. A model of one column has its curve among the data instead."""
    final, terms = result.final, [each for each in result.fitted_terms if each.form == "curve"]
    if not (terms and isinstance(final, Final)) or len(result.coefficients) > _WIDEST:
        return
    if final.finalist.entry.series_term or final.curves():
        return
    written = {
        prefix + term.label: term
        for prefix, design in linear_predictors(final.fit.design)
        for term in design.terms
    }
    ranked = sorted(terms, key=lambda each: 2 if each.test.p is None else each.test.p)
    factors = [
        f for e in ranked if e.name in written for f in written[e.name].factors if is_curve(f)
    ]
    for predictor in predictors.predictors_of(factors)[:_MOST_CURVES]:
        with one_blas_thread(), np.errstate(all="ignore"):
            model = Questioned.of(final)
            curve = Averages(model).curve(predictor, result.level)
        yield curve_figure(curve, model.quantity, model.is_chance, result.level)
