"""`top`: the terms that are most correlated with the response."""

from collections.abc import Callable

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.learners.linear.cohorts import Cohort
from evalspec.learners.linear.scope import Scope, Screen
from evalspec.solvers.gram import weighted_gram
from evalspec.solvers.sweep import ALIASED

_DIGITS = 12  # Correlations that agree this far tie, and the earlier term wins.


def offered(scope: Scope, cohort: Cohort) -> Bools:
    """Returns, for each sample, which of the procedure's terms its screens let through."""

    def strengths() -> Floats:
        return cohort.cache.get("correlations", lambda: correlations(cohort, len(scope.is_inside)))

    return passed(scope.inside, scope, len(cohort), strengths)


def passed(screen: Screen, scope: Scope, samples: int, measure: Callable[[], Floats]) -> Bools:
    """`measure` gives the strength of each term in each sample."""
    entered = np.zeros((samples, len(scope.is_inside)), dtype=bool)
    entered[:, screen.terms] = True
    if screen.inner:
        entered |= passed(screen.inner, scope, samples, measure)
    if screen.k is None:
        return entered
    strengths = np.where(entered, measure().round(_DIGITS), -np.inf)
    elsewhere = np.ones(entered.shape[1], dtype=bool)
    elsewhere[list(screen.every_term)] = False
    picked, each = np.zeros_like(entered), np.arange(samples)
    for _ in range(screen.k):
        waiting = picked | scope.lacking_a_margin(picked | elsewhere)
        best = np.where(waiting, -np.inf, strengths).argmax(axis=1)
        picked[each, best] |= entered[each, best] & ~waiting[each, best]
    return picked


def correlations(cohort: Cohort, terms: int) -> Floats:
    """Returns each sample's R² of the response on each term alone, or -1 for a constant term.

    For several classes it is Pillai's trace, which for one column is its correlation ratio.
    """
    owners, variances = cohort.regression.owners, cohort.variances
    crossed = _covariances(cohort)
    alone = (crossed**2).sum(axis=1) / np.where(variances > 0, variances, np.inf)
    widths = np.bincount(owners + 1, minlength=terms + 1)[1:]
    r2 = np.zeros((len(cohort), terms + 1))
    r2[:, owners] = np.where(variances > 0, alone, -1)
    for term in np.flatnonzero(widths > 1):
        columns = np.flatnonzero(owners == term)
        eigenvalues, axes = np.linalg.eigh(_covariance_matrices(cohort, columns))
        along = ((crossed[..., columns] @ axes) ** 2).sum(axis=1)
        r2[:, term] = (along / np.where(eigenvalues > ALIASED, eigenvalues, np.inf)).sum(axis=1)
    return np.where(widths > 0, r2[:, :-1], -1)


def _covariances(cohort: Cohort) -> Floats:
    """Returns samples × responses × columns, each response scaled to add its share of the R²."""
    shares, y = cohort.shares[:, None], cohort.y[..., None, :]
    family = cohort.regression.target.family
    if family.response == "classes":
        y = (y == np.arange(family.predictors + 1)[:, None]).astype(float)
    means = (shares * y).sum(axis=2, keepdims=True)
    weighted = shares * (y - means)
    squares = means if family.response == "classes" else (weighted * (y - means)).sum(2)[..., None]
    weighted /= np.sqrt(np.where(squares > 0, squares, np.inf))
    flat = weighted.reshape(-1, weighted.shape[2]) @ cohort.regression.values
    return flat.reshape(*weighted.shape[:2], -1)


def _covariance_matrices(cohort: Cohort, columns: Ints) -> Floats:
    if cohort.has_grams:
        squares = cohort.moments(columns)[:, :-1, :-1]
    else:
        values = cohort.regression.values[:, columns]
        squares = np.stack([weighted_gram(values, shares) for shares in cohort.shares])
    means = cohort.means[:, columns]
    return squares - means[:, None] * means[..., None]
