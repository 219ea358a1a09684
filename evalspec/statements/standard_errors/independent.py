"""Standard errors of independent rows."""

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.learners.inference import Inference, WorkingRegression
from evalspec.results.common import Uncertainty
from evalspec.statements.standard_errors.deletion import WHOLE

# Degrees of freedom for each row's worth of an estimate. At 1, intervals are wider than they need
# be, since HC3 already errs on the large side.
_DF_BY_ROW = 1.5


def classical(inference: Inference) -> Uncertainty:
    return Uncertainty(
        inference.covariance, inference.df, inference.description, True, inference.each_df
    )


def hc1(inference: Inference) -> Uncertainty:
    influence = inference.influence
    assert influence is not None
    n, k = influence.shape
    covariance = influence.T @ influence * n / np.float64(n - k)
    return Uncertainty(covariance, inference.df, "HC1 robust standard errors")


def hc3(inference: Inference) -> Uncertainty:
    """MacKinnon and White (1985). A model with no hat matrix gets the plain sandwich."""
    influence, leverages = inference.influence, inference.leverages
    assert influence is not None
    if leverages is None:
        return Uncertainty(influence.T @ influence, inference.df, "robust standard errors")
    moves = influence / np.where(leverages > WHOLE, np.inf, 1 - leverages)[:, None]
    covariance, description = moves.T @ moves, "HC3 robust standard errors"
    if (lone := _on_one_row(inference, leverages > WHOLE)).any():
        covariance = _with_own(covariance, inference, lone)
        description += ", and the model's own for a coefficient that rests on one row"
    return Uncertainty(covariance, inference.df, description)


def by_default(inference: Inference, is_weighted: bool) -> Uncertainty:
    if not (inference.assumes_variance or is_weighted) or inference.influence is None:
        return classical(inference)
    found = hc3(inference)
    covariance, description = found.covariance, found.description
    if (least := inference.least_variances) is not None:
        covariance = at_least(covariance, least)
        description += ", never below the model's own"
    description += " (`with se = classical` gives R's)"
    if (working := inference.working_regression) is None:
        return Uncertainty(covariance, found.df, description)
    return with_each_df(covariance, _robust_df(inference, working), description)


def _robust_df(inference: Inference, working: WorkingRegression) -> Floats:
    """Satterthwaite's: a robust variance is the noisier, the fewer rows carry the estimate."""
    squares = working.to_estimates.T @ working.basis.T
    squares /= np.linalg.norm(working.to_estimates, axis=0)[:, None]
    squares *= squares
    df = np.minimum(_DF_BY_ROW / np.vecdot(squares, squares), inference.df)
    return np.where(_on_one_row(inference, working.leverages > WHOLE), inference.df, df)


def with_each_df(covariance: Floats, df: Floats, description: str) -> Uncertainty:
    df = np.where(np.isnan(df), np.inf, df)
    used = df[~np.isnan(np.diag(covariance))]
    return Uncertainty(
        covariance, float(np.median(used if len(used) else df)), description, each_df=df
    )


def at_least(covariance: Floats, variances: Floats) -> Floats:
    """Raises the variances that are below these, and keeps the correlations."""
    return rescaled(covariance, np.maximum(np.diag(covariance), variances))


def rescaled(covariance: Floats, variances: Floats) -> Floats:
    own = np.diag(covariance)
    ratios = np.sqrt(np.divide(variances, own, out=np.zeros(len(own)), where=own > 0))
    found = covariance * np.outer(ratios, ratios)
    np.fill_diagonal(found, variances)
    return found


def _on_one_row(inference: Inference, rows: Bools) -> Bools:
    """The estimates that move with one of these rows, whose residuals are zero by construction."""
    working = inference.working_regression if rows.any() else None
    if working is None:
        return np.zeros(len(inference.estimates), dtype=bool)
    squares = (working.basis[rows] @ working.to_estimates) ** 2
    return squares.sum(axis=0) > 1e-12 * (working.to_estimates**2).sum(axis=0)


def _with_own(covariance: Floats, inference: Inference, lone: Bools) -> Floats:
    """The lone rows' errors, which no residual shows, come in at the variance of the model."""
    working, own = inference.working_regression, np.diag(inference.covariance)
    assert working is not None
    loadings = working.basis[working.leverages > WHOLE] @ working.to_estimates
    dispersion = np.nanmax(own / (working.to_estimates**2).sum(axis=0))
    whole = covariance + dispersion * loadings.T @ loadings
    return rescaled(whole, np.where(lone, own, np.diag(covariance)))
