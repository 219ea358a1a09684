"""How well a linear model fits its own rows."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import FitError
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.results.common import Residuals
from evalspec.solvers.newton import Newton


def explained(fit: LinearPredictor) -> float:
    if fit.target.family.is_least_squares:
        found = fit.likelihood.r2()
    else:
        found = 1 - fit.deviance / np.float64(_null_deviance(fit))
    return float(found) if np.isfinite(found) else np.nan


def statistics(fit: LinearPredictor) -> dict[str, float]:
    family, df = fit.target.family, np.float64(fit.sample.n - fit.parameters)
    if family.is_least_squares:
        found = {
            "r2": explained(fit),
            "adj_r2": fit.likelihood.r2(adjusted=True),
            "sigma": 0.0 if fit.is_perfect else np.sqrt(fit.deviance / df),
        }
    else:
        found = {"deviance": fit.deviance, "deviance_explained": explained(fit)}
        if family.has_dispersion:
            pearson = (fit.y - fit.means) ** 2 / family.variance(fit.means, fit.theta)
            found["dispersion"] = float(fit.sample.pick(fit.sample.weights) @ pearson / df)
    return found if fit.theta is None else found | {"theta": fit.theta}


def residuals(fit: LinearPredictor) -> Residuals | None:
    family, weights = fit.target.family, fit.sample.pick(fit.sample.weights)
    if family.predictors > 1:
        return None
    with np.errstate(all="ignore"):
        sizes = np.sqrt((weights * family.deviance(fit.y, fit.means, fit.theta)).clip(min=0))
    plain = "residual" if fit.sample.rows.weights is None else "weighted residual"
    label = plain if family.is_least_squares else "deviance residual"
    return Residuals(fit.means, np.sign(fit.y - fit.means) * sizes, label)


def _null_deviance(fit: LinearPredictor) -> float:
    """That of the intercept and the offsets alone, at the model's own θ."""
    weights = fit.sample.pick(fit.sample.weights)
    try:
        means = _null_means(fit, weights)
    except FitError:
        return np.nan
    return float(weights @ fit.target.family.deviance(fit.y, means, fit.theta))


def _null_means(fit: LinearPredictor, weights: Floats) -> Floats:
    family, y, total = fit.target.family, fit.y, weights.sum()
    if family.predictors > 1:
        shares = np.bincount(y.astype(np.intp), weights, family.predictors + 1) / total
        return np.broadcast_to(shares, fit.means.shape)
    if fit.matrix.offset is None:
        return np.full(len(y), weights @ y / total)
    constant = np.full((len(y), 1), total**-0.5)
    null = Newton(constant, y, fit.sample.pick(fit.matrix.offset), weights, family)
    return family.mean(null.predictors(null.solution.coefficients[None])[0])
