"""Penalised regression whose smoothing parameters maximise the restricted likelihood (Wood 2011).

Each penalty is diagonal, and has columns of its own. Least squares then needs only its Gram matrix.
Other families take Laplace's approximation, with its exact gradient and, for Newton's steps, the
Hessian of the working least squares.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, numbered, sums_by
from evalspec.errors import FitError
from evalspec.factored import row_forms
from evalspec.solvers.distribution import Distribution
from evalspec.solvers.gram import weighted_gram
from evalspec.solvers.inverse import inverse_of, inverse_root
from evalspec.solvers.links import special_functions
from evalspec.solvers.theta import MOST_THETA

_MOST_STEPS = 100
_MOST_HALVINGS = 12
_LONGEST_STEP = 4.0  # In the logarithm of a smoothing parameter.
_FLAT = 2e-5  # A gradient of the criterion, which is on the scale of a deviance.
_SETTLED = 1e-9  # The fall in the penalised deviance that one more step promises, as a share.
_NUDGE = 1e-3  # For central differences, in the linear predictor and in log θ.
_ROUNDING = 1e-14  # Of a sum of squares that is found by subtraction.
_LIKE_POISSON = 1e4  # Beyond this θ, differences of the likelihood are rounding error.


@dataclass(frozen=True, eq=False)
class Penalties:
    each: Floats  # Smooths × columns: the diagonal of each penalty.
    ridge: Floats  # A diagonal that no parameter scales.

    @cached_property
    def members(self) -> Floats:
        return (self.each > 0).astype(float)

    @cached_property
    def ranks(self) -> Floats:
        return self.members.sum(axis=1)

    @property
    def unpenalised(self) -> int:
        return int(self.each.shape[1] - self.ranks.sum())

    def diagonal(self, logs: Floats) -> Floats:
        return np.exp(logs) @ self.each + self.ridge

    def start(self, gram: Floats) -> Floats:
        """Logarithms of smoothing parameters that leave each smooth about half of its freedom."""
        sizes = gram.diagonal()
        return np.log([np.median(sizes[own > 0] / own[own > 0]) for own in self.each])


class Smoothed(NamedTuple):
    coefficients: Floats
    penalty: Floats  # The diagonal, at the chosen smoothing parameters.
    gram: Floats  # Under the expected information.
    theta: float | None = None


class _Point(NamedTuple):
    """−2 × the restricted log likelihood at some logarithms of parameters, and the fit there."""

    logs: Floats
    value: float
    gradient: Floats
    hessian: Floats
    coefficients: Floats


def least_squares(x: Floats, y: Floats, weights: Floats, n: float, by: Penalties) -> Smoothed:
    """`y` should be free of what the unpenalised columns explain, or its squares lose digits."""
    gram, weighted = weighted_gram(x, weights), weights * y
    crossed, squares = x.T.dot(weighted), float(weighted.dot(y))  # `@` would stop other threads.
    df, least = n - by.unpenalised, max(_ROUNDING * squares, float(np.finfo(float).tiny))

    def at(logs: Floats, _: _Point | None) -> _Point:
        inverse, volume = _inverted(gram, by.diagonal(logs))
        coefficients = inverse @ crossed
        deviance = max(squares - float(coefficients @ crossed), least)
        value = df * np.log(deviance) + volume - by.ranks @ logs
        slopes = _derivatives(by, logs, inverse, coefficients, deviance / df, df)
        return _Point(logs, value, *slopes, coefficients)

    best = _minimum(at, by.start(gram), np.inf)
    return Smoothed(best.coefficients, by.diagonal(best.logs), gram)


@dataclass(frozen=True, eq=False)
class GeneralisedReml:
    """A generalised model. A θ is chosen with the smoothing parameters, and comes after them."""

    family: Distribution
    x: Floats
    y: Floats
    offset: Floats | float
    counts: Floats
    weights: Floats  # Counts times precisions.
    by: Penalties

    def solve(self, start: Floats, theta: float | None) -> Smoothed:
        logs = self.by.start(self._expected_gram(start, theta))
        most = np.full(len(logs), np.inf)
        if theta is not None:
            logs, most = np.r_[logs, np.log(min(theta, 20))], np.r_[most, np.log(_LIKE_POISSON)]
        best = _minimum(
            lambda at, last: self._at(at, last.coefficients if last else start), logs, most
        )
        coefficients, (logs, theta) = best.coefficients, self._split(best.logs)
        if theta is not None and best.logs[-1] >= most[-1]:
            theta = MOST_THETA
            coefficients = self._mode(coefficients, self.by.diagonal(logs), theta)[0]
        gram = self._expected_gram(coefficients, theta)
        return Smoothed(coefficients, self.by.diagonal(logs), gram, theta)

    def _split(self, logs: Floats) -> tuple[Floats, float | None]:
        return (logs[:-1], float(np.exp(logs[-1]))) if self.family.has_theta else (logs, None)

    def _linear(self, coefficients: Floats) -> Floats:
        return (self.x @ coefficients + self.offset)[None]

    def _expected_gram(self, coefficients: Floats, theta: float | None) -> Floats:
        information = self.family.expected_information(self._linear(coefficients)[0], theta)
        return weighted_gram(self.x, information * self.weights)

    def _by_row(self, eta: Floats, theta: float | None) -> tuple[Floats, Floats]:
        """Each row's weighted score and observed information."""
        score, information = self.family.derivatives(self.y, eta, theta)
        return score[0] * self.weights, information[0].clip(min=0) * self.weights

    def _mode(
        self, coefficients: Floats, penalty: Floats, theta: float | None
    ) -> tuple[Floats, float, Floats, float]:
        """The coefficients and their penalised deviance, with what `_inverted` gives there."""

        def deviance_at(values: Floats) -> tuple[Floats, float]:
            eta = self._linear(values)
            losses = self.family.objective(self.y, eta, theta)
            return eta, float(self.weights @ losses + penalty @ values**2)

        eta, deviance = deviance_at(coefficients)
        for _ in range(_MOST_STEPS):
            score, information = self._by_row(eta, theta)
            inverse, volume = _inverted(weighted_gram(self.x, information), penalty)
            step = inverse @ (gradient := self.x.T.dot(score) - penalty * coefficients)
            if (fall := float(step @ gradient)) <= _SETTLED**1.5 * abs(deviance):
                return coefficients + step, deviance - fall, inverse, volume
            for _ in range(3 * _MOST_HALVINGS):
                eta, following = deviance_at(coefficients + step)
                if following <= deviance + _SETTLED * abs(deviance):
                    break
                step /= 2
            coefficients, deviance = coefficients + step, following
        raise FitError("the smooth did not converge")

    def _at(self, every: Floats, start: Floats) -> _Point:
        by, (logs, theta) = self.by, self._split(every)
        coefficients, deviance, inverse, volume = self._mode(start, by.diagonal(logs), theta)
        dispersion, value = (
            self._profiled(deviance) if self.family.has_dispersion else (1, deviance)
        )
        df = self.counts.sum() if self.family.has_dispersion else np.inf
        gradient, hessian = _derivatives(by, logs, inverse, coefficients, dispersion, df)

        # The information moves with the coefficients, and so does the determinant.
        eta, variances = self._linear(coefficients), row_forms(self.x, inverse)
        nudge = _NUDGE * (eta if self.family.link.is_power else np.ones((1, 1)))
        above, below = (self._by_row(eta + each, theta)[1] for each in (nudge, -nudge))
        by_scores = inverse @ ((variances * (above - below) / (2 * nudge[0])) @ self.x)
        gradient -= np.exp(logs) * (by.each @ (by_scores * coefficients))
        if theta is not None:
            thetas, means = theta * np.exp([-_NUDGE, 0, _NUDGE]), self.family.mean(eta)
            less, same, more = (-2 * self._log_likelihood(means, each) for each in thetas)
            scores, sizes = np.subtract(self._by_row(eta, thetas[2]), self._by_row(eta, thetas[0]))
            slope = (more - less + variances @ sizes + by_scores @ (scores @ self.x)) / (2 * _NUDGE)
            gradient, hessian = np.r_[gradient, slope], np.pad(hessian, (0, 1))
            hessian[-1, -1] = (more - 2 * same + less) / _NUDGE**2
            value = same + float(by.diagonal(logs) @ coefficients**2)
        return _Point(
            every, float(value + volume - by.ranks @ logs), gradient, hessian, coefficients
        )

    def _log_likelihood(self, means: Floats, theta: float) -> float:
        precisions = self.weights / self.counts
        return self.family.log_likelihood(self.y, means, self.counts, precisions, theta)

    @cached_property
    def _precisions(self) -> tuple[Floats, Floats]:
        distinct, codes = numbered(self.weights / self.counts)
        return distinct, sums_by(codes, self.counts)

    def _profiled(self, deviance: float) -> tuple[float, float]:
        """The best dispersion of a gamma model, and the part of the criterion that holds it."""
        special, (precisions, counts) = special_functions(), self._precisions
        free, deviance = self.by.unpenalised, max(deviance, _ROUNDING * self.weights.sum())
        dispersion = deviance / (counts.sum() - free)
        for _ in range(_MOST_STEPS):
            shapes = precisions / dispersion
            df = 2 * counts @ (shapes * (np.log(shapes) - special.digamma(shapes))) - free
            last, dispersion = dispersion, deviance / df
            if abs(dispersion / last - 1) < _SETTLED:
                break
        saturated = counts @ (shapes * (np.log(shapes) - 1) - special.gammaln(shapes))
        return last, deviance / last - 2 * saturated - free * np.log(last)


def penalised_root(gram: Floats, penalty: Floats) -> Floats:
    """A matrix whose product with its transpose is the inverse of the penalised Gram matrix."""
    return inverse_root(gram + np.diag(penalty))


def _inverted(gram: Floats, penalty: Floats) -> tuple[Floats, float]:
    return inverse_of(gram + np.diag(penalty))


def _derivatives(
    by: Penalties, logs: Floats, inverse: Floats, coefficients: Floats, dispersion: float, df: float
) -> tuple[Floats, Floats]:
    """The gradient and Hessian at fixed weights, where `df` residuals estimate the dispersion."""
    scaled = np.exp(logs)[:, None] * by.each
    forces = scaled * coefficients
    wiggliness, traces = forces @ coefficients / dispersion, scaled @ inverse.diagonal()
    hessian = np.diag(wiggliness + traces) - scaled @ inverse**2 @ scaled.T
    hessian -= 2 * forces @ inverse @ forces.T / dispersion + np.outer(wiggliness, wiggliness) / df
    return wiggliness + traces - by.ranks, hessian


def _minimum(
    at: Callable[[Floats, _Point | None], _Point], start: Floats, most: Floats | float
) -> _Point:
    """Newton's method, over the parameters that still matter. Ends where no step gains."""
    best = at(start, None)
    for _ in range(_MOST_STEPS):
        is_free = (np.abs(best.gradient) > _FLAT / 10) & ((best.logs < most) | (best.gradient > 0))
        if np.abs(best.gradient[is_free]).max(initial=0) < _FLAT:
            break
        step = np.zeros(len(start))
        step[is_free] = _step(best.gradient[is_free], best.hessian[np.ix_(is_free, is_free)])
        if np.abs(step).max() < _FLAT:
            break
        for _ in range(_MOST_HALVINGS):
            try:
                trial = at(np.minimum(best.logs + step, most), best)
            except np.linalg.LinAlgError:  # So small a penalty leaves the columns aliased.
                trial = best._replace(value=np.inf)
            if trial.value < best.value or np.abs(step).max() < _NUDGE:
                break
            step /= 2
        if not trial.value < best.value:
            break
        best = trial
    return best


def _step(gradient: Floats, hessian: Floats) -> Floats:
    sizes, directions = np.linalg.eigh(hessian)
    step = -directions @ (gradient @ directions / np.abs(sizes).clip(min=_FLAT / 100))
    # On the way to a straight line the criterion falls as exp(−ρ), where every step would be 1.
    is_tail = (gradient < 0) & (gradient > -0.05) & (np.abs(step - 1) < 0.05)
    step[is_tail] = _LONGEST_STEP
    return step / max(1, np.abs(step).max() / _LONGEST_STEP)
