"""Runs a `fit`."""

from dataclasses import replace

import numpy as np

from evalspec.arrays import Floats
from evalspec.criteria.in_sample import aic_penalty, bic_penalty
from evalspec.errors import EvalspecError, FitError, listed
from evalspec.learners.learner import Learner
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.model import Model
from evalspec.learners.linear.presentation import Refit
from evalspec.learners.linear.traits import Traits, traits_of
from evalspec.plan.binding import make_learner
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.rows.frame import heading
from evalspec.results.common import Note, Outcome, finite
from evalspec.results.fit import Coefficient, FitResult, Residuals
from evalspec.statements import standard_errors
from evalspec.statements.final import Finalist, final_model
from evalspec.statements.fit.plan import FitPlan
from evalspec.statements.notes import date_notes, notes_on, reading_notes
from evalspec.statements.standard_errors import Uncertainty
from evalspec.workers import Workers


def run_fit(plan: FitPlan, workers: Workers) -> FitResult:
    candidates, entry = plan.candidates, plan.entry
    fitted = fit_to_all(plan.learner, entry, candidates)
    traits = traits_of(fitted)
    notes = (
        notes_on({entry.label: traits}, named=False)
        + date_notes(candidates)
        + reading_notes(fitted)
    )
    estimates, uncertainty = fitted.coefficients().ravel(), None
    if entry.recipe.procedure:
        message = (
            "Standard errors and p-values would ignore the selection or shrinkage, so none are "
            "given. Use `bootstrap coef from …` or `bootstrap selection from …`."
        )
        notes.append(Note("no-inference", message))
    elif traits.is_perfect:
        notes.append(
            Note("perfect-fit", "The fit is perfect, so it has no likelihood and no errors.")
        )
    elif len(fitted.kept) and not fitted.separated:
        uncertainty = _uncertainty(plan, fitted, workers)

    names = coefficient_names(fitted, entry.response.outcome)
    coefficients = _coefficients(names, estimates, uncertainty, plan.level)
    notes += _lost_error_notes(coefficients) if uncertainty else []
    robust = uncertainty.covariance if uncertainty and not uncertainty.is_classical else None
    statistics = _statistics(fitted, traits)
    candidates.everything.cache.clear()
    return FitResult(
        **heading(candidates.setting, candidates.frame, notes),
        final=final_model([Finalist(candidates, entry, fitted)], robust),
        formula=entry.formula,
        outcome=entry.response.outcome,
        coefficients=coefficients,
        level=plan.level,
        errors=uncertainty.description if uncertainty else None,
        statistics=statistics,
        parameters=fitted.parameters,
        selected=fitted.selected,
        procedure=entry.recipe.procedure,
        residuals=lambda: _residuals(fitted),
    )


def fit_to_all(learner: Learner, entry: Entry, candidates: Candidates) -> LinearFit:
    """The fit of a statement's only model, without which there is nothing to report."""
    try:
        return learner.fit(candidates.everything)
    except FitError as error:
        message = f"`{entry.formula[:200]}` cannot be fitted: {error}"
        hint = "simplify the formula, or leave the rows at fault out with `where`"
        raise EvalspecError(message, hint=hint) from None


def _lost_error_notes(coefficients: tuple[Coefficient, ...]) -> list[Note]:
    lost = [f"`{c.name}`" for c in coefficients if c.se is None and c.estimate is not None]
    message = f"No standard error for {listed(lost)}: the estimate rests on a single group."
    return [Note("jackknife-failed", message)] if lost else []


def coefficient_names(fitted: LinearFit, outcome: Outcome) -> list[str]:
    """For many classes, a set for each class against the first."""
    if len(fitted.slopes) == 1:
        return fitted.names
    return [f"{level}: {name}" for level in outcome.classes[1:] for name in fitted.names]


def _uncertainty(plan: FitPlan, fitted: LinearFit, workers: Workers) -> Uncertainty:
    rows = fitted.sample.rows
    if rows.times is not None:
        return standard_errors.newey_west(Refit(fitted), fitted)
    if rows.groups is not None:
        frozen = make_learner(plan.entry, plan.candidates, frozen=True)
        return standard_errors.jackknife(frozen, fitted, workers)
    return standard_errors.classical(Refit(fitted), fitted)


def _coefficients(
    names: list[str], estimates: Floats, uncertainty: Uncertainty | None, level: float
) -> tuple[Coefficient, ...]:
    columns = [estimates]
    if uncertainty:
        from scipy.special import stdtr, stdtrit

        errors = np.full(len(names), np.nan)
        errors[~np.isnan(estimates)] = np.sqrt(np.diag(uncertainty.covariance))
        reach = stdtrit(uncertainty.freedom, (1 + level) / 2) * errors
        p = 2 * stdtr(uncertainty.freedom, -np.abs(estimates / errors))
        columns += [errors, estimates - reach, estimates + reach, p]
    return tuple(
        Coefficient(name, *map(finite, row)) for name, *row in zip(names, *columns, strict=True)
    )


def _statistics(fitted: LinearFit, traits: Traits) -> dict[str, float | None]:
    fit, family, design = fitted.likelihood, fitted.target.family, fitted.matrix.encoding.design
    likelihood = np.nan if traits.is_perfect or fitted.separated else fit.log_likelihood
    found = {
        "aic": -2 * likelihood + aic_penalty(fit),
        "bic": -2 * likelihood + bic_penalty(fit),
        "log_likelihood": likelihood,
    }
    freedom = np.float64(fit.n - fit.parameters)
    if family.is_least_squares:
        found["r2"] = fit.r2(design.intercept)
        found["adj_r2"] = fit.r2(design.intercept, adjusted=True)
        found["sigma"] = 0.0 if traits.is_perfect else np.sqrt(fit.deviance / freedom)
    else:
        found["deviance"] = fit.deviance
        found["deviance_explained"] = 1 - fit.deviance / np.float64(_null_deviance(fitted))
    if family.response == "positive":
        pearson = fitted.sample.weights @ (fitted.target.y / fitted.means - 1) ** 2
        found["dispersion"] = float(pearson / freedom)
    found |= {
        name: value for name in ("theta", "penalty") if (value := getattr(fitted, name)) is not None
    }
    return {name: finite(value) for name, value in found.items()}


def _null_deviance(fitted: LinearFit) -> float:
    """That of the intercept and the offsets alone, at the model's own θ."""
    design, target, sample = fitted.matrix.encoding.design, fitted.target, fitted.sample
    if fitted.matrix.offset is None and target.family.predictors == 1:
        means = np.full(len(target.y), np.average(target.y, weights=sample.weights))
        return float(sample.weights @ target.family.deviance(target.y, means, fitted.theta))
    try:
        null = Model(replace(design, terms=(), intercept=True), target).fit(sample)
    except FitError:
        return np.nan
    return float(sample.weights @ target.family.deviance(target.y, null.means, fitted.theta))


def _residuals(fitted: LinearFit) -> Residuals | None:
    family, y, weights = fitted.target.family, fitted.target.y, fitted.sample.weights
    if family.predictors > 1:
        return None
    with np.errstate(all="ignore"):
        sizes = np.sqrt((weights * family.deviance(y, fitted.means, fitted.theta)).clip(min=0))
    plain = "residual" if fitted.sample.rows.weights is None else "weighted residual"
    label = plain if family.is_least_squares else "deviance residual"
    return Residuals(fitted.means, np.sign(y - fitted.means) * sizes, label)
