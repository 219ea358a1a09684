"""Runs a `fit`."""

import numpy as np

from evalspec.criteria.in_sample import likelihood_criteria
from evalspec.learners.fit import Coefficients, Fit
from evalspec.plan.rows.frame import heading
from evalspec.results.common import Note, Uncertainty, finite
from evalspec.statements.final import Final, Finalist, failing_as, fit_to_all
from evalspec.statements.fit.plan import FitPlan
from evalspec.statements.fit.result import Coefficient, FitResult
from evalspec.statements.notes import (
    date_notes,
    lost_error_notes,
    notes_on,
    order_notes,
    reading_notes,
)
from evalspec.workers import Workers


def run_fit(plan: FitPlan, workers: Workers) -> FitResult:
    candidates, entry = plan.candidates, plan.entry
    fitted = fit_to_all(plan.learner, entry, candidates)
    with failing_as(entry):
        fitted = fitted.finished()
    final = Final(Finalist(candidates, entry, fitted))
    notes = notes_on({entry.label: fitted.remarks()}, named=False)
    notes += date_notes(candidates) + reading_notes(fitted)
    uncertainty = None
    if entry.recipe.procedure and fitted.coefficients:
        message = (
            "Standard errors and p-values would ignore the selection or shrinkage, so none are "
            "given."
        )
        if not entry.series_term:
            message += " Use `bootstrap coef from …` or `bootstrap selection from …`."
        notes.append(Note("no-inference", message))
    elif fitted.is_perfect:
        notes.append(
            Note("perfect-fit", "The fit is perfect, so it has no likelihood and no errors.")
        )
    else:
        uncertainty = final.uncertainty(workers)
    fitted_coefficients = fitted.coefficients
    coefficients = (
        _coefficients(fitted_coefficients, uncertainty, plan.level) if fitted_coefficients else ()
    )
    notes += lost_error_notes(fitted, uncertainty) + order_notes(fitted) if uncertainty else []
    statistics = _statistics(fitted)
    exhibits = final.exhibits(plan.level)
    candidates.everything.cache.clear()
    return FitResult(
        **heading(candidates.setting, candidates.frame, notes),
        final=final,
        formula=entry.formula,
        outcome=entry.outcome,
        coefficients=coefficients,
        level=plan.level,
        errors=uncertainty.description if uncertainty else None,
        statistics=statistics,
        parameters=fitted.parameters,
        selected=fitted.selected,
        procedure=entry.recipe.procedure,
        residuals=fitted.residuals,
        exhibits=exhibits,
    )


def _coefficients(
    fitted_coefficients: Coefficients, uncertainty: Uncertainty | None, level: float
) -> tuple[Coefficient, ...]:
    names, estimates, _ = fitted_coefficients
    columns = [estimates]
    if uncertainty:
        from scipy.special import stdtr, stdtrit

        errors, df = np.full((2, len(names)), np.nan)
        df[~np.isnan(estimates)] = uncertainty.dfs
        errors[~np.isnan(estimates)] = np.sqrt(np.diag(uncertainty.covariance))
        half_width = stdtrit(df, (1 + level) / 2) * errors
        p = 2 * stdtr(df, -np.abs(estimates / errors))
        columns += [errors, estimates - half_width, estimates + half_width, p]
    return tuple(
        Coefficient(name, *map(finite, row)) for name, *row in zip(names, *columns, strict=True)
    )


def _statistics(fitted: Fit) -> dict[str, float | None]:
    statistics = likelihood_criteria(fitted) | fitted.statistics()
    if fitted.penalty is not None:
        statistics["penalty"] = fitted.penalty
    return {name: finite(value) for name, value in statistics.items()}
