"""Runs a `fit`."""

import numpy as np

from evalspec.criteria.in_sample import likelihood_criteria
from evalspec.learners.fit import Fit, Listed
from evalspec.learners.learner import Learner
from evalspec.plan.candidates import Candidates
from evalspec.plan.rows.frame import heading
from evalspec.results.common import Note, Outcome, finite
from evalspec.statements.final import Final, Finalist, failing_as, fit_to_all
from evalspec.statements.fit.curves import undrawn_notes
from evalspec.statements.fit.merging import merged_notes
from evalspec.statements.fit.nested import Rival, nested_test
from evalspec.statements.fit.panels import dynamic_panel_notes
from evalspec.statements.fit.plan import FitPlan
from evalspec.statements.fit.result import Coefficient, FitResult, NestedTest, SeveralFits
from evalspec.statements.fit.terms import terms_of
from evalspec.statements.fit.wald import Wald
from evalspec.statements.notes import (
    date_notes,
    lost_error_notes,
    notes_on,
    order_notes,
    reading_notes,
)
from evalspec.statements.standard_errors import requested_errors
from evalspec.student import critical, two_sided_p
from evalspec.workers import Workers


def run_fit(plan: FitPlan, workers: Workers) -> FitResult | SeveralFits:
    models: dict[str, FitResult] = {}
    nested_tests: dict[str, NestedTest] = {}
    earlier: list[Rival] = []
    absorbed: list[str] = []
    for candidates, learner in zip(plan.models, plan.learners, strict=True):
        label = candidates.entries[0].label
        models[label], fitted, wald = _fit_one(candidates, learner, plan.level, workers)
        is_plain = fitted.coefficients and not models[label].procedure
        rival = Rival(label, fitted if is_plain else None, wald)
        if test := nested_test(rival, earlier):
            nested_tests[label] = test
        earlier = [*earlier[:1], rival]
        absorbed += fitted.listed_levels
    together = plan.together
    together.everything.cache.clear()
    if len(models) == 1:
        return models[label]
    responses = {each.response.factor.value.key for each in together.entries}
    shared = heading(together.setting, together.frame, [])
    shared["notes"] = merged_notes(models)
    if absorbed:
        message = (
            f"`{absorbed[0]}` has so many levels that a model with it is not tested against "
            "another. To judge what a term adds, write `compare` in place of `fit`."
        )
        shared["notes"] = (*shared["notes"], Note("no-nested-test", message))
    return SeveralFits(
        **shared,
        final=models[label].final,
        models=models,
        nested_tests=nested_tests,
        likelihoods_compare=len(responses) == 1 and not together.likelihood_conflict,
    )


def _fit_one(
    candidates: Candidates, learner: Learner, level: float, workers: Workers
) -> tuple[FitResult, Fit, Wald | None]:
    entry = candidates.entries[0]
    fitted = fit_to_all(learner, entry, candidates)
    with failing_as(entry):
        fitted = fitted.finished()
    final = Final(Finalist(candidates, entry, fitted))
    notes = notes_on({entry.label: fitted.remarks()}, named=False)
    notes += date_notes(candidates) + reading_notes(fitted) + dynamic_panel_notes(candidates)
    uncertainty, wald = None, None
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
    if uncertainty and fitted.inference:
        notes += lost_error_notes(fitted, uncertainty) + order_notes(fitted)
        is_requested = requested_errors(candidates.setting) is not None
        wald = Wald(fitted, fitted.inference, uncertainty, is_requested)
    listed = fitted.listed(uncertainty, requested_errors(candidates.setting))
    terms = terms_of(fitted, wald)
    notes += undrawn_notes(terms, len(listed.names))
    result = FitResult(
        **heading(candidates.setting, candidates.frame, notes),
        final=final,
        formula=entry.formula,
        outcome=entry.outcome,
        coefficients=_coefficients(listed, level, entry.outcome) if listed.names else (),
        fitted_terms=terms,
        level=level,
        errors=uncertainty.description if uncertainty else None,
        is_hotelling=bool(wald and wald.is_corrected),
        statistics=_statistics(fitted),
        parameters=fitted.parameters,
        selected=fitted.selected,
        procedure=entry.recipe.procedure,
        residuals=fitted.residuals,
        exhibits=final.exhibits(level),
    )
    return result, fitted, wald


def _coefficients(listed: Listed, level: float, outcome: Outcome) -> tuple[Coefficient, ...]:
    names, estimates, errors, df = listed
    half_width = critical(df, level) * errors
    lower, upper = estimates - half_width, estimates + half_width
    columns = [estimates, errors, lower, upper, two_sided_p(df, estimates / errors)]
    if outcome.ratio:
        is_cut_point = np.isin(names, list(outcome.cut_points))
        columns += list(np.where(is_cut_point, np.nan, np.exp([estimates, lower, upper])))
    return tuple(
        Coefficient(name, *map(finite, row)) for name, *row in zip(names, *columns, strict=True)
    )


def _statistics(fitted: Fit) -> dict[str, float | None]:
    statistics = likelihood_criteria(fitted) | fitted.statistics()
    if fitted.penalty is not None:
        statistics["penalty"] = fitted.penalty
    return {name: finite(value) for name, value in statistics.items()}
