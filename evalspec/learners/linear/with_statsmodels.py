"""statsmodels' models: fitted to a tight tolerance, or evaluated at a known optimum."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.linear.glm import Glm

# The default tolerance leaves a probit 2e-7 from its optimum.
_TIGHT = {"tol_criterion": "params", "atol": 1e-11, "rtol": 1e-11, "maxiter": 300}
# Threads that change the warning filters at the same time would leave them changed.
_FILTERS = RLock()


@contextmanager
def _quietly() -> Iterator[None]:
    """statsmodels warns of separation and aliasing, which the caller has looked for itself."""
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        yield


class Problem(NamedTuple):
    """statsmodels cannot weight a fit of θ, so θ is given."""

    family: Glm
    columns: Any
    y: Any
    offset: Floats | None
    weights: Floats | None
    theta: float | None

    def model(self) -> Any:
        """Of the class that a user of statsmodels would expect."""
        if self.family.is_least_squares:
            from statsmodels.regression.linear_model import OLS, WLS

            y = self.y if self.offset is None else self.y - self.offset
            is_plain = self.weights is None
            return OLS(y, self.columns) if is_plain else WLS(y, self.columns, self.weights)
        from statsmodels.genmod.generalized_linear_model import GLM

        return self._multinomial() if self.family.response == "classes" else self._glm(GLM)

    def full_rank_model(self) -> Any:
        """Spared the SVDs by which statsmodels would find its rank and its constant."""
        from evalspec.learners.linear.statsmodels_classes import FullRankGLM

        if self.family.response == "classes":
            return self._multinomial(hasconst=False, check_rank=False)
        return self._glm(FullRankGLM, hasconst=False)

    def _multinomial(self, **options: Any) -> Any:
        from evalspec.learners.linear.statsmodels_classes import WeightedMNLogit

        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return WeightedMNLogit(self.y, self.columns, weights, **options)

    def _glm(self, kind: Any, **options: Any) -> Any:
        from statsmodels.genmod import families

        from evalspec.learners.linear.statsmodels_classes import Log

        family, shape = self.family, {} if self.theta is None else {"alpha": 1 / self.theta}
        link = getattr(families.links, family.link.statsmodels)()
        if family.link.name == "log":
            link = Log(floor=sys.float_info.epsilon if family.response == "count" else 0)
        distribution = getattr(families, family.statsmodels)(link, check_link=False, **shape)
        options |= {"offset": self.offset, "var_weights": self.weights}
        with _quietly():
            return kind(self.y, self.columns, distribution, **options)


class Estimates(NamedTuple):
    coefficients: Floats  # Predictors × columns.
    covariance: Floats  # Of those, flattened.
    dispersion: float


def fit(problem: Problem, optimum: Floats, cold: bool) -> Estimates:
    """Fits columns that are orthonormal under the weights.

    Unless asked to start `cold`, it takes the kernel's `optimum`. Its steps are undamped, so a cold
    start can circle or overflow; then it gets the optimum after all.
    """
    return (_from_cold(problem) if cold else None) or _at(problem, optimum)


def _from_cold(problem: Problem) -> Estimates | None:
    # With columns of mean square 1, its tolerance means the same at any n.
    size = np.sqrt(len(problem.y) if problem.weights is None else problem.weights.sum())
    with suppress(ValueError, np.linalg.LinAlgError):
        model = problem._replace(columns=problem.columns * size).model()
        results = results_of(model, problem.family)
        if getattr(results, "converged", True) and np.isfinite(results.params).all():
            coefficients = np.atleast_2d(results.params.T) * size
            return Estimates(coefficients, results.cov_params() * size**2, results.scale)
    return None


def _at(problem: Problem, optimum: Floats) -> Estimates:
    """The covariance is from the expected information, as R's is.

    The model's own `fit` would add an SVD of all the rows, and since it clips chances, it could
    walk away from the optimum.
    """
    model, flat = problem.full_rank_model(), optimum.ravel()
    expected = {} if problem.family.response == "classes" else {"scale": 1.0, "observed": False}
    with _quietly():
        unscaled = np.linalg.pinv(-model.hessian(flat, **expected), hermitian=True)
        scale = model.estimate_scale(model.predict(flat)) if problem.family.has_dispersion else 1
    return Estimates(optimum, unscaled * scale, float(scale))


def results_of(model: Any, family: Glm, **options: Any) -> Any:
    with _quietly():
        if family.is_least_squares:
            return model.fit()
        if family.response == "classes":
            return model.fit(method="newton", tol=1e-11, disp=False, **{"maxiter": 300} | options)
        return model.fit(**_TIGHT | options)


def results_at(
    model: Any, family: Glm, params: Floats, unscaled: Floats, robust: Floats | None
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
