"""The linear mixed model, whose deviance needs only each cell's cross-products.

β and the residual variance are profiled out (Bates et al. 2015, equations 34 and 41).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from evalspec.arrays import Floats, sums_by
from evalspec.errors import FitError
from evalspec.factored import Factored
from evalspec.solvers.compiled import contiguous
from evalspec.solvers.gram import weighted_gram
from evalspec.solvers.mixed import loops
from evalspec.solvers.mixed.search import Minimum, covariance_from, minimise
from evalspec.solvers.mixed.solution import MixedSolution, Sampling, central_steps, without_traces
from evalspec.solvers.mixed.system import Cholesky, System

_EXACT = 1e-11  # Of the sum of squares. A smaller residual is lost in rounding.
_COSTLY = 100  # Crossed effects. With so many, a good start saves a wait.
_SWEEPS = 4


class Point(NamedTuple):
    parameters: Floats
    deviance: float
    gradient: Floats  # Empty unless it was asked for, since it takes most of the time.
    cholesky: Cholesky
    # The inverse of the Cholesky factor of [X y]′V⁻¹[X y]. Its last column is (-β, 1) / r.
    inverse: Floats
    solved: Floats  # A⁻¹Λ′Z′W[X y].


class PooledFit:
    """Least squares without the random effects. Its residuals lose no digits to a large mean."""

    def __init__(self, x: Floats, y: Floats, weights: Floats, n: float) -> None:
        """The columns of `x` must be well conditioned. `n` counts the rows."""
        self.x, self.weights, self.n = x, weights, n
        self.gram = weighted_gram(x.T, weights)
        self.slopes = np.linalg.solve(self.gram, x @ (weighted := weights * y))
        self.residuals, least = y - self.slopes @ x, 1e-26 * (weighted @ y)
        np.multiply(weights, self.residuals, out=weighted)
        crossed, squares = (x @ weighted)[:, None], weighted @ self.residuals
        if squares <= least:
            raise FitError("the fixed terms give the response exactly, so no variance is left")
        self._built = contiguous(x.dense.T) if isinstance(x, Factored) else x
        own = slice(len(x) - len(self._built), None)
        self.gram = np.block([[self.gram, crossed], [crossed.T, squares]])[own, own].copy()
        self._products: dict[System, tuple[Floats, Floats]] = {}

    def products(self, system: System) -> tuple[Floats, Floats]:
        """Each cell's Z′WZ and Z′W[X y], of the columns that are built, as in `gram`."""
        if system not in self._products:
            columns = system.z, self._built, self.residuals[None]
            blocks, *parts = (system.products(self.weights, each) for each in columns)
            self._products[system] = blocks, np.concatenate(parts, axis=2)
        return self._products[system]


class Profile(MixedSolution):
    """The deviance leaves out only the logarithms of the weights."""

    def __init__(
        self, system: System, plain: PooledFit, restricted: bool, start: Minimum | None = None
    ) -> None:
        self.system, self.x, self.information = system, plain.x, plain.weights
        self._restricted, self._df = restricted, plain.n - restricted * len(plain.x)
        (self._blocks, self._mixed), self._gram = plain.products(self._solved()), plain.gram
        start = start or _by_moments(system, plain.residuals, plain.weights, plain.n)
        self.minimum = minimise(self._objective, *(start[:2] if start else [system.identity]))
        self.factor = without_traces(system.factor(self.minimum.point))
        self._found = found = self._at(self.factor[system.free], slopes=False)
        root = 1 / found.inverse[-1, -1]
        if not root**2 > _EXACT * self._gram[-1, -1]:
            raise FitError("the response does not vary within groups, beyond what the terms give")
        last = root * found.inverse[:, -1]
        slopes, self.modes, self.cholesky = self._estimates(-last[:-1], found.solved @ last)
        self.slopes, self.deviance = plain.slopes + slopes, found.deviance
        self.dispersion = root**2 / self._df

    def _solved(self) -> System:
        """The system that the search solves."""
        return self.system

    def _estimates(self, slopes: Floats, modes: Floats) -> tuple[Floats, Floats, Cholesky]:
        """From those of the system that was solved."""
        return slopes, modes, self._found.cholesky

    def _inverse_blocks(self, cholesky: Cholesky) -> Floats:
        return cholesky.inverse_blocks()

    def _objective(self, parameters: Floats) -> tuple[float, Floats]:
        return self._at(parameters)[1:3]

    def _at(self, parameters: Floats, slopes: bool = True) -> Point:
        factor = (system := self._solved()).factor(parameters)
        cholesky = Cholesky(system, self._blocks, factor)
        right = system.spherical(self._mixed, factor)
        solved = cholesky.solve(right)
        triangle, failed = lapack.dpotrf(self._gram - right.T @ solved)
        inverse, logs = lapack.dtrtri(triangle)[0], 2 * np.log(np.abs(triangle.diagonal()))
        deviance = cholesky.log_determinant + self._restricted * logs[:-1].sum()
        deviance += self._df * (1 + np.log(2 * np.pi / self._df) + logs[-1])
        deviance = np.nan if failed else deviance
        found = Point(parameters, deviance, np.empty(0), cholesky, inverse, solved)
        if not slopes:
            return found

        # The deviance changes with [X y]′V⁻¹[X y] at the rate roots × roots′.
        roots = inverse.copy() if self._restricted else inverse[:, -1:].copy()
        roots[:, -1] *= np.sqrt(self._df)
        modes, squares = solved @ roots, self._inverse_blocks(cholesky)
        loops.add_squares(system.effects, modes, squares)
        linear = (self._mixed.reshape(-1, len(roots)) @ -roots).reshape(*system.effects.shape, -1)
        gradient = system.gradient(self._blocks, squares, factor, linear, modes)
        return found._replace(gradient=gradient)

    @cached_property
    def _mode_slopes(self) -> Floats:
        return self._found.solved[:, :-1]

    def inverse_information(self) -> Floats:
        return self._at_peak

    @cached_property
    def _at_peak(self) -> Floats:
        return self._inverse_information(self._found)

    def _inverse_information(self, point: Point) -> Floats:
        own = point.inverse[:-1, :-1]
        return own @ own.T

    def _covariance(self, point: Point) -> Floats:
        own = (
            self._at_peak
            if point.inverse is self._found.inverse
            else self._inverse_information(point)
        )
        return own / (point.inverse[-1, -1] ** 2 * self._df)

    @cached_property
    def sampling(self) -> Sampling:
        """As lmerTest's (Kuznetsova et al. 2017), with the residual variance profiled out."""
        point, slopes, hessian = self.minimum.point, [], []
        # Where each point is costly, the peak serves as one side of the differences.
        is_at_peak = self.minimum.converged and (self.factor[self.system.free] == point).all()
        is_one_sided = is_at_peak and self.system.corner >= _COSTLY
        peak = self._found._replace(gradient=np.zeros(len(point)))
        for step in central_steps(point) / (10 if is_one_sided else 1):
            above, below = self._at(point + step), peak if is_one_sided else self._at(point - step)
            width = step.sum() * (1 if is_one_sided else 2)
            slopes.append((self._covariance(above) - self._covariance(below)) / width)
            hessian.append((above.gradient - below.gradient) / width)
        spread = covariance_from(np.array(hessian))
        return Sampling(self._covariance(self._found), np.array(slopes), spread, self._df)


def _by_moments(system: System, residuals: Floats, weights: Floats, n: float) -> Minimum | None:
    """A start for crossed terms of one column each, from their effects as if they were fixed."""
    if system.corner < _COSTLY or max(system.widths) > 1 or n < 2 * system.size:
        return None
    terms = [(own[system.cell], z) for own, z in zip(system.levels, system.z, strict=True)]
    sizes = [sums_by(levels, weights * z**2).clip(min=1e-12) for levels, z in terms]
    effects, left = [np.zeros(len(each)) for each in sizes], residuals.copy()
    for _ in range(_SWEEPS):
        for (levels, z), size, own in zip(terms, sizes, effects, strict=True):
            own += (step := sums_by(levels, weights * z * left) / size)
            left -= z * step[levels]
    variance = weights @ left**2 / (n - system.size)
    pairs = list(zip(effects, sizes, strict=True))
    ratios = np.array([(size @ own**2 / variance - len(own)) / size.sum() for own, size in pairs])
    shrunk = [1 - 1 / (1 + ratio * size) for ratio, size in zip(ratios, sizes, strict=True)]
    if not all(ratio > 0 and own.mean() > 0.2 for ratio, own in zip(ratios, shrunk, strict=True)):
        return None  # Near a variance of zero, the likelihood is no parabola.
    totals, point = np.array([own.sum() for own in shrunk]), np.sqrt(ratios)
    expected = np.diag([own @ own for own in shrunk]) - np.outer(totals, totals) / n
    return Minimum(point, 4 * expected / np.outer(point, point))
