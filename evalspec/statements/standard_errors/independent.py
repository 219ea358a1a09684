"""Standard errors of independent rows."""

from dataclasses import replace

import numpy as np

from evalspec.arrays import Bools, Floats, blocks
from evalspec.factored import Factored, built, fourth_powers, mixed
from evalspec.learners.inference import DF_BY_CARRIER, WHOLE, Inference, WorkingRegression
from evalspec.results.common import Uncertainty

ESTIMATED = ", with leverages estimated by random projections"
_CACHED_CELLS = 2**15


def classical(inference: Inference) -> Uncertainty:
    return Uncertainty(
        inference.covariance, inference.df, inference.description, True, inference.each_df
    )


def hc1(inference: Inference) -> Uncertainty:
    influence = inference.influence
    assert influence is not None
    n, k = influence.shape
    covariance = influence.T @ influence * n / np.float64(n - k - inference.absorbed)
    return Uncertainty(covariance, inference.df, "HC1 robust standard errors")


def hc3(inference: Inference) -> Uncertainty:
    return replace(_hc3(inference), each_df=None)


def by_default(inference: Inference, is_weighted: bool) -> Uncertainty:
    if widened := inference.widened_errors:
        return widened
    if not (inference.assumes_variance or is_weighted) or not inference.has_influence:
        return classical(inference)
    found = _hc3(inference)
    covariance, description = found.covariance, found.description
    if (least := inference.least_variances) is not None:
        covariance = rescaled(covariance, np.maximum(np.diag(covariance), least))
        description += ", never below the model's own"
    description += " (`with se = classical` gives R's)"
    return with_each_df(covariance, found.dfs, description)


def _hc3(inference: Inference) -> Uncertainty:
    """MacKinnon and White (1985). A model with no hat matrix gets the plain sandwich."""
    leverages, working, df = inference.leverages, inference.working_regression, inference.df
    description = "robust standard errors" if leverages is None else "HC3 robust standard errors"
    description += ESTIMATED * inference.estimates_leverages
    slack = 1 if leverages is None else np.where(leverages > WHOLE, np.inf, 1 - leverages)
    if working is None:
        assert inference.influence is not None
        moves = inference.influence
        moves = moves if leverages is None else moves * (1 / np.reshape(slack, (-1, 1)))
        return Uncertainty(moves.T @ moves, df, description)
    covariance, carriers = _sandwich(working, working.residuals / slack)
    # Satterthwaite's: a robust variance is the noisier, the fewer rows carry the estimate.
    each_df = np.minimum(DF_BY_CARRIER * carriers, df)
    if (alone := np.isinf(slack)).any():
        covariance, is_lone = _with_own(covariance, inference.covariance, working, alone)
        each_df[is_lone] = df
        description += ", and the model's own for a coefficient that rests on one row"
    return Uncertainty(covariance, df, description, each_df=each_df)


def _sandwich(working: WorkingRegression, errors: Floats) -> tuple[Floats, Floats]:
    """The covariance, and how many rows' worth carry each estimate. Blocks stay in the cache."""
    lengths = np.linalg.norm(working.to_estimates, axis=0)
    to_loadings = np.ascontiguousarray((working.to_estimates / lengths).T)
    if isinstance(working.basis, Factored):
        moves = working.loadings * errors[:, None]
        return moves.T @ moves, 1 / fourth_powers(mixed(working.basis, to_loadings.T))
    products, fourths = np.zeros((len(lengths), len(lengths))), np.zeros(len(lengths))
    for rows in blocks(len(errors), max(2048, _CACHED_CELLS // max(1, len(lengths)))):
        loadings = to_loadings @ working.basis[rows].T
        moves = loadings * errors[rows]
        products += moves @ moves.T
        loadings *= loadings
        fourths += np.vecdot(loadings, loadings)
    return products * np.outer(lengths, lengths), 1 / fourths


def _with_own(
    covariance: Floats, own: Floats, working: WorkingRegression, alone: Bools
) -> tuple[Floats, Bools]:
    """No residual shows the error of a row of leverage 1, so it has the variance of the model.

    Also returns which estimates move with such a row.
    """
    loadings = built(working.basis[alone.nonzero()[0]]) @ working.to_estimates
    unscaled = (working.to_estimates**2).sum(axis=0)
    is_lone = (loadings**2).sum(axis=0) > 1e-12 * unscaled
    whole = covariance + np.nanmax(np.diag(own) / unscaled, initial=0) * loadings.T @ loadings
    return rescaled(whole, np.where(is_lone, np.diag(own), np.diag(covariance))), is_lone


def with_each_df(
    covariance: Floats, df: Floats, description: str, of_levels: Floats | None = None
) -> Uncertainty:
    """`df` goes on to any levels, whose variances are `of_levels`."""
    df, count = np.where(np.isnan(df), np.inf, df), len(covariance)
    used = df[:count][~np.isnan(np.diag(covariance))]
    usual = float(np.median(used if len(used) else df if len(df) else np.inf))
    levels = None if of_levels is None or not len(of_levels) else (of_levels, df[count:])
    return Uncertainty(covariance, usual, description, each_df=df[:count], levels=levels)


def rescaled(covariance: Floats, variances: Floats) -> Floats:
    """With these variances, and the same correlations."""
    own = np.diag(covariance)
    ratios = np.sqrt(np.divide(variances, own, out=np.zeros(len(own)), where=own > 0))
    found = covariance * np.outer(ratios, ratios)
    np.fill_diagonal(found, variances)
    return found
