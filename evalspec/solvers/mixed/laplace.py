"""The generalised linear mixed model, by Laplace's approximation and its exact gradient.

The deviance is that of the rows at the conditional modes u, plus |u|² + log |A|. W is the observed
information, as in glmmTMB. The parameters are those of Λ, then any 1/√θ, then β.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, sums_by
from evalspec.solvers.distribution import Distribution
from evalspec.solvers.links import special_functions
from evalspec.solvers.mixed.search import Minimum, covariance_from, minimise, positive, slopes_of
from evalspec.solvers.mixed.solution import MixedSolution, Sampling, central_steps, without_traces
from evalspec.solvers.mixed.system import Cholesky, System
from evalspec.solvers.theta import MOST_THETA

_MOST_STEPS = 100
_SETTLED = 1e-10  # The largest change in a mode. The log determinant inherits its error.
_SAFE = 0.3  # A Newton step that moves no linear predictor further than this cannot overshoot.
_NUDGE = 1e-4  # For central differences.
_STIRLING = 500  # Beyond such a θ, the series is more exact than a difference of log-gammas.


class Observations(NamedTuple):
    distribution: Distribution
    y: Floats
    weights: Floats
    offset: Floats | float

    def derivatives(self, eta: Floats, theta: float | None) -> tuple[Floats, Floats]:
        score, information = self.distribution.derivatives(self.y, eta[None], theta)
        return self.weights * score[0], self.weights * information[0]

    def deviance(self, eta: Floats, theta: float | None) -> float:
        return float(self.weights @ self.distribution.objective(self.y, eta[None], theta))


class _Modes(NamedTuple):
    """The state at the conditional modes."""

    u: Floats
    eta: Floats
    score: Floats
    information: Floats
    blocks: Floats
    cholesky: Cholesky


class Laplace(MixedSolution):
    def __init__(
        self,
        system: System,
        x: Floats,
        response: Observations,
        slopes: Floats,
        theta: float | None,
        start: Minimum | None = None,
    ) -> None:
        """`slopes` and `theta` are those of the model without random effects."""
        self.system, self.x, self._response = system, x, response
        self._last = np.zeros(system.size)  # Each search for modes starts from the one before.
        shape = [] if theta is None else [0.1 + 0.7 * theta**-0.5]
        point = np.r_[0.6 * system.identity, shape, slopes]
        self._variances = len(point) - len(x)
        start = start or Minimum(point, self._first_hessian(point))
        self.minimum = minimise(self._objective, start.point, start.hessian)

        factor, self.theta, self.slopes = self._unpack(self.minimum.point)
        self.factor = without_traces(factor)
        found = self._settled(self.factor, self.theta, self.slopes)
        self.modes, self.information, self.cholesky = found.u, found.information, found.cholesky
        self.deviance = self._deviance(found.eta, self.theta) + self.penalty

    def _unpack(self, point: Floats) -> tuple[Floats, float | None, Floats]:
        own, slopes = point[: self._variances], point[self._variances :]
        if self._response.distribution.has_theta:
            return self.system.factor(own[:-1]), _theta(own[-1]), slopes
        return self.system.factor(own), None, slopes

    def _modes(self, factor: Floats, theta: float | None, slopes: Floats) -> _Modes | None:
        """Penalised iteratively reweighted least squares."""
        system, response, u = self.system, self._response, self._last
        eta = slopes @ self.x + response.offset + system.predictor(u, factor)
        for _ in range(_MOST_STEPS):
            score, information = response.derivatives(eta, theta)
            blocks = system.products(information, system.z)
            cholesky = Cholesky(system, blocks, factor)
            step = cholesky.solve(system.spherical(system.totals(score), factor) - u[:, None])[:, 0]
            if not np.isfinite(size := np.abs(step).max()):
                return None
            if size < _SETTLED:
                self._last = u
                return _Modes(u, eta, score, information, blocks, cholesky)
            move = system.predictor(step, factor)
            if (reach := np.abs(move).max()) > _SAFE:
                before = response.deviance(eta, theta) + u @ u
                while reach > _SAFE and not (
                    response.deviance(eta + move, theta) + (u + step) @ (u + step) <= before
                ):
                    step, move, reach = step / 2, move / 2, reach / 2
            u, eta = u + step, eta + move
        return None

    def _settled(self, factor: Floats, theta: float | None, slopes: Floats) -> _Modes:
        if (found := self._modes(factor, theta, slopes)) is None:
            raise ArithmeticError("the group effects do not settle")
        return found

    def _objective(self, point: Floats) -> tuple[float, Floats]:
        system, response = self.system, self._response
        factor, theta, slopes = self._unpack(point)
        if (at := self._modes(factor, theta, slopes)) is None:
            return np.nan, np.full(len(point), np.nan)
        deviance = self._deviance(at.eta, theta) + float(at.u @ at.u) + at.cholesky.log_determinant

        # log |A| depends on the linear predictors through W, and so on the modes, which move.
        inverse = at.cholesky.inverse_blocks()
        variances = system.forms(inverse, factor)
        above, below = (response.derivatives(at.eta + h, theta)[1] for h in (_NUDGE, -_NUDGE))
        rates = variances * (above - below) / (2 * _NUDGE)
        adjoint = at.cholesky.solve(system.spherical(system.totals(rates), factor))[:, 0]
        adjoint_rows = system.predictor(adjoint, factor)
        by_row = rates - 2 * at.score - at.information * adjoint_rows

        linear = system.products(np.full(len(by_row), 0.5), np.array([by_row, at.score]))
        modes = np.column_stack([at.u, adjoint])
        by_factor = system.gradient(at.blocks, inverse, factor, linear, modes)
        by_shape = []
        if theta is not None:

            def linearised(shape: float) -> float:
                score, information = response.derivatives(at.eta, _theta(shape))
                rows = self._deviance(at.eta, _theta(shape))
                return rows + float(information @ variances + score @ adjoint_rows)

            shape = point[self._variances - 1]
            by_shape = [(linearised(shape + _NUDGE) - linearised(shape - _NUDGE)) / (2 * _NUDGE)]
        return deviance, np.concatenate([by_factor, by_shape, self.x @ by_row])

    def _deviance(self, eta: Floats, theta: float | None) -> float:
        """Of the rows. A negative binomial's must include the part that depends on θ alone."""
        deviance = self._response.deviance(eta, theta)
        if theta is None:
            return deviance
        y, weights = self._counts
        if theta > _STIRLING:
            saturated = 1 / (12 * (y + theta)) - 1 / (12 * theta) - np.log1p(y / theta) / 2
        else:
            log_gamma = special_functions().gammaln
            ways = log_gamma(y + theta) - log_gamma(theta) - y * np.log(theta)
            saturated = ways - (y + theta) * np.log1p(y / theta) + y
        return deviance - 2 * float(weights @ saturated)

    @cached_property
    def _counts(self) -> tuple[Floats, Floats]:
        distinct, places = np.unique(self._response.y, return_inverse=True)
        return distinct, sums_by(places, self._response.weights)

    def _fixed_hessian(self, point: Floats) -> Floats:
        """Of the deviance in β, but for the small part that log |A| adds."""
        factor, theta, slopes = self._unpack(point)
        at = self._settled(factor, theta, slopes)
        return 2 * self._fixed_information(at.information, factor, at.cholesky)

    def _first_hessian(self, point: Floats) -> Floats:
        count, hessian = self._variances, np.empty((len(point), len(point)))
        hessian[count:, count:] = self._fixed_hessian(point)
        hessian[:count] = slopes_of(self._objective, point, self._objective(point)[1], count)
        hessian[:, :count] = hessian[:count].T.copy()
        return positive(hessian)

    def _hessian(self, point: Floats, steps: Floats) -> Floats:
        """A row for each of the steps."""
        changes = [self._objective(point + h)[1] - self._objective(point - h)[1] for h in steps]
        return np.array(changes) / (2 * steps.diagonal()[:, None])

    @cached_property
    def sampling(self) -> Sampling:
        """From the Hessian in all the parameters, as lme4's and glmmTMB's."""
        point, count = self.minimum.point, self._variances
        steps, self._last = central_steps(point), self.modes
        widths = 2 * steps.diagonal()
        joint = covariance_from(self._hessian(point, steps))
        slopes = [
            covariance_from(self._fixed_hessian(point + h))
            - covariance_from(self._fixed_hessian(point - h))
            for h in steps[:count]
        ]
        rates = np.array(slopes) / widths[:count, None, None]
        return Sampling(joint[count:, count:], rates, joint[:count, :count], np.inf)


def _theta(shape: float) -> float:
    return float(1 / (shape**2 + 1 / MOST_THETA))
