"""One fit by statsmodels, to a tight tolerance."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats
from evalspec.models.families import Family

# The default tolerance leaves a probit 2e-7 from its optimum.
_TIGHT = {"tol_criterion": "params", "atol": 1e-11, "rtol": 1e-11, "maxiter": 300}
# Threads that change the warning filters at the same time would leave them changed.
_FILTERS = RLock()


@contextmanager
def _quietly() -> Iterator[None]:
    """statsmodels warns of separation and aliasing, which the caller has looked for itself."""
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        yield


class Estimates(NamedTuple):
    coefficients: Floats  # Predictors × columns.
    covariance: Floats  # Of those, flattened.
    dispersion: float


def fit(
    family: Family,
    q: Floats,
    y: Floats,
    offset: Floats | None,
    weights: Floats,
    theta: float | None,
    optimum: Floats,
    cold: bool,
) -> Estimates:
    """Fits orthonormal columns. statsmodels cannot weight a fit of θ, so θ is given.

    It takes the last step from the kernel's `optimum`, unless asked to start `cold`. Its steps are
    undamped, so a cold start can circle or overflow; then it gets the optimum after all.
    """
    found = _from_cold(family, q, y, offset, weights, theta) if cold else None
    return found or _last_step(_of_full_rank(family, q, y, offset, weights, theta), family, optimum)


def _from_cold(
    family: Family,
    q: Floats,
    y: Floats,
    offset: Floats | None,
    weights: Floats,
    theta: float | None,
) -> Estimates | None:
    # With columns of mean square 1, its tolerance means the same at any n.
    size = np.sqrt(weights.sum())
    with suppress(ValueError, np.linalg.LinAlgError):
        results = results_of(make_model(family, q * size, y, offset, weights, theta), family)
        if _has_converged(results):
            coefficients = np.atleast_2d(results.params.T) * size
            return Estimates(coefficients, results.cov_params() * size**2, results.scale)
    return None


def _last_step(model: Any, family: Family, start: Floats) -> Estimates:
    """By the model's score and expected information. Its `fit` would add an SVD of all the rows."""
    flat, is_glm = start.ravel(), family.response != "classes"
    unit = {"scale": 1.0} if is_glm else {}
    with _quietly():
        information = -model.hessian(flat, **unit, **({"observed": False} if is_glm else {}))
        unscaled = np.linalg.pinv(information, hermitian=True)
        found = flat + unscaled @ model.score(flat, **unit)
        dispersion = model.estimate_scale(model.predict(found)) if family.has_dispersion else 1
    return Estimates(found.reshape(start.shape), unscaled * dispersion, float(dispersion))


def _has_converged(results: Any) -> bool:
    return getattr(results, "converged", True) and bool(np.isfinite(results.params).all())


def results_of(model: Any, family: Family, **options: Any) -> Any:
    with _quietly():
        if family.is_least_squares:
            return model.fit()
        if family.response == "classes":
            return model.fit(method="newton", tol=1e-11, disp=False, **{"maxiter": 300} | options)
        return model.fit(**_TIGHT | options)


def make_model(
    family: Family,
    columns: Any,
    y: Any,
    offset: Floats | None,
    weights: Floats | None,
    theta: float | None,
) -> Any:
    if family.is_least_squares:
        from statsmodels.regression.linear_model import OLS, WLS

        y = y if offset is None else y - offset
        return OLS(y, columns) if weights is None else WLS(y, columns, weights)
    if family.response == "classes":
        from evalspec.models.statsmodels_classes import WeightedMNLogit

        return WeightedMNLogit(y, columns, np.ones(len(y)) if weights is None else weights)

    from statsmodels.genmod.generalized_linear_model import GLM

    with _quietly():
        return GLM(y, columns, _distribution(family, theta), offset=offset, var_weights=weights)


def _of_full_rank(
    family: Family,
    columns: Floats,
    y: Floats,
    offset: Floats | None,
    weights: Floats,
    theta: float | None,
) -> Any:
    """The same model, spared the SVDs by which statsmodels would find its rank and its constant."""
    from evalspec.models.statsmodels_classes import FullRankGLM, WeightedMNLogit

    if family.response == "classes":
        return WeightedMNLogit(y, columns, weights, hasconst=False, check_rank=False)
    distribution = _distribution(family, theta)
    return FullRankGLM(y, columns, distribution, offset=offset, var_weights=weights, hasconst=False)


def _distribution(family: Family, theta: float | None) -> Any:
    from statsmodels.genmod import families

    from evalspec.models.statsmodels_classes import Log

    shape = {} if theta is None else {"alpha": 1 / theta}
    link = getattr(families.links, family.link.statsmodels)()
    if family.link.name == "log":
        link = Log(floor=sys.float_info.epsilon if family.response == "count" else 0)
    with _quietly():
        return getattr(families, family.statsmodels)(link, check_link=False, **shape)


def results_at(
    model: Any, family: Family, params: Floats, unscaled: Floats, robust: Floats | None
) -> Any:
    """A model's results at a known solution, with its unscaled and perhaps a robust covariance."""
    model.df_model, model.df_resid = (
        len(params) - family.predictors * model.k_constant,
        len(model.endog) - len(params),
    )
    results = results_of(model, family, start_params=params, maxiter=1)
    inner = results._results
    inner.params = params if family.predictors == 1 else params.reshape(family.predictors, -1).T
    inner.normalized_cov_params = unscaled
    inner._cache.clear()
    if robust is not None:
        inner.cov_params_default, inner.cov_type = robust, "robust"
    return results
