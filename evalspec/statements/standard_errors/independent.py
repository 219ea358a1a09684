"""Standard errors of independent rows."""

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.learners.inference import Inference
from evalspec.results.common import Uncertainty
from evalspec.statements.standard_errors.deletion import WHOLE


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
    found, least = hc3(inference), inference.least_variances
    if least is None:
        return found
    description = f"{found.description}, never below the model's own"
    return Uncertainty(at_least(found.covariance, least), found.df, description)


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
    dispersion = own[0] / (working.to_estimates[:, 0] ** 2).sum()
    whole = covariance + dispersion * loadings.T @ loadings
    return rescaled(whole, np.where(lone, own, np.diag(covariance)))
