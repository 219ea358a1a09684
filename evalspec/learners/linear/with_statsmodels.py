"""Has statsmodels fit a model, in an orthonormal basis and to a tight tolerance.

On the columns as written it would lose every digit of a predictor the size of a timestamp.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from operator import call
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import FitError
from evalspec.host import ignoring_warnings
from evalspec.spreading import ASIDE

if TYPE_CHECKING:  # A process that fits least squares for a command need import no more.
    from evalspec.learners.linear.glm import Glm

# The default tolerance leaves a probit 2e-7 from its optimum.
_IRLS = {"tol_criterion": "params", "rtol": 1e-11, "maxiter": 300}
_NEWTON = {"method": "newton", "maxiter": 25, "ridge_factor": 0, "disp": False}
_QUICK_SVD = 2_000_000  # Rows × columns². `WLS.fit` then takes about 10 ms.
_QUICK_COPY = 1_000_000  # Cells. So many take about 20 ms to reach another process.
_ROUNDING = 1e-6  # On a nearly flat likelihood, rounding alone moves the estimates this far.


class Problem(NamedTuple):
    """The columns are orthonormal under the weights. statsmodels cannot weight a fit of θ."""

    family: Glm
    columns: Floats
    y: Floats
    offset: Floats | None
    weights: Floats
    theta: float | None

    @property
    def unit(self) -> float:
        """About the size of the coefficients, and so the unit of every tolerance."""
        size, link = np.sqrt(self.weights.sum()), self.family.link.name
        if link == "identity":
            return float(size * (np.abs(self.y).max() or 1))
        return float(size / self.y.mean() if link == "inverse" else size)


class Estimates(NamedTuple):
    steps: Floats  # Predictors × columns: the coefficients, less those at the start.
    inverse_information: Floats  # Of those, flattened, at a dispersion of 1.
    dispersion: float
    iterations: int


def from_cold(problem: Problem) -> Estimates | None:
    """statsmodels' usual fit, which knows nothing of ours.

    None where it needs a better start: its steps are undamped, so they can circle, overflow or
    reach negative means, and it clips the chances of far-out rows.
    """
    with suppress(FitError):
        return _fit(problem, None)
    return None


def from_start(problem: Problem, start: Floats) -> Estimates:
    """Newton's method, until statsmodels' own score is zero. Raises `FitError` where it fails."""
    return _fit(problem, start)


def _fit(problem: Problem, start: Floats | None) -> Estimates:
    family, columns, y, offset, weights, _ = problem
    is_small = columns.size * max(10, columns.shape[1]) <= _QUICK_SVD
    # Nearly all the time that statsmodels takes to import goes in SciPy's distributions.
    run = ASIDE.get() if columns.size <= _QUICK_COPY and "scipy.stats" not in sys.modules else call
    try:
        if family.is_least_squares and (start is None or is_small):
            found = run(_least_squares, columns, y if offset is None else y - offset, weights)
        else:
            found = run(_iterated, problem, None if start is None else start.ravel())
    except (ValueError, ArithmeticError, RuntimeError) as error:
        raise FitError(f"statsmodels failed ({error})") from None
    return cast(Estimates, found if start is None else found._replace(steps=found.steps - start))


def _estimates(results: Any, iterations: int) -> Estimates:
    inverse = results.normalized_cov_params
    if inverse is None or not np.isfinite(results.params).all():
        raise FitError("statsmodels found no finite estimates")
    return Estimates(np.atleast_2d(results.params.T), inverse, float(results.scale), iterations)


def _least_squares(columns: Floats, y: Floats, weights: Floats) -> Estimates:
    from statsmodels.regression.linear_model import OLS, WLS

    with ignoring_warnings():
        if (weights == 1).all():
            return _estimates(OLS(y, columns, hasconst=False).fit(), 1)
        return _estimates(WLS(y, columns, weights, hasconst=False).fit(), 1)


def _iterated(problem: Problem, start: Floats | None) -> Estimates:
    from evalspec.learners.linear.statsmodels_classes import FullRankGLM, WeightedMNLogit

    family, columns, y, offset, weights, theta = problem
    unit = problem.unit
    newton = _NEWTON | {"tol": 1e-8 * unit}
    # statsmodels warns of separation and aliasing, which the caller has looked for itself.
    with ignoring_warnings():
        if family.response == "classes":
            model = WeightedMNLogit(y, columns, weights, hasconst=False, check_rank=False)
            model.unit, cold = unit, _NEWTON | {"maxiter": 300, "tol": 1e-11 * unit}
            return _settled(model.fit(start, **(cold if start is None else newton)), start, unit)
        errors = statsmodels_family(family, theta)
        model = FullRankGLM(
            y, columns, errors, distribution=family, offset=offset, var_weights=weights
        )
        model.unit = unit
        if start is not None:
            return _settled(model.fit(start, **newton), start, unit)
        results = model.fit(atol=1e-11 * unit, **_IRLS)
        is_negative = family.response == "positive" and results.mu.min() <= 0
        if not results.converged or is_negative or len(model.far_rows(results.params)):
            raise FitError("statsmodels did not converge")
        return _estimates(results, results.fit_history["iteration"])


def _settled(results: Any, start: Floats | None, unit: float) -> Estimates:
    found = results.params.T.ravel()
    stayed = start is not None and np.abs(found - start).max() < _ROUNDING * unit
    if not (results.mle_retvals["converged"] or stayed):
        raise FitError("statsmodels did not converge")
    return _estimates(results, results.mle_retvals["iterations"])


def statsmodels_family(family: Glm, theta: float | None) -> Any:
    from statsmodels.genmod import families

    from evalspec.learners.linear.statsmodels_classes import Log

    link = getattr(families.links, family.link.statsmodels)()
    if family.link.name == "log":
        link = Log(floor=sys.float_info.epsilon if family.response == "count" else 0)
    shape = dict(family.statsmodels_arguments) if theta is None else {"alpha": 1 / theta}
    return getattr(families, family.statsmodels)(link, check_link=False, **shape)
