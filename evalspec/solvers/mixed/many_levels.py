"""Mixed models whose fixed terms have a category of many levels.

Their `x` is `Factored`: sparse indicators, and then the other columns. No matrix of rows × levels
is built, nor one of effects × levels.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from evalspec.arrays import Floats, Ints, blocks
from evalspec.factored import Factored, of_products
from evalspec.solvers.gram import weighted_gram
from evalspec.solvers.inverse import inverse_of
from evalspec.solvers.mixed.gaussian import Point, PooledFit, Profile
from evalspec.solvers.mixed.laplace import Laplace
from evalspec.solvers.mixed.search import Minimum
from evalspec.solvers.mixed.solution import MixedSolution
from evalspec.solvers.mixed.system import Cholesky, RandomTerm, System

_CELLS = 2**18  # Of the columns that are built at once.
_NUDGE = 1e-4  # For central differences, in the linear predictor.


class _Sums:
    """A sparse matrix of any × rows, times X."""

    def __init__(self, left: Any, x: Any) -> None:
        self.all = Factored(csr_array(left @ x.sparse), left @ x.dense)
        self._by_column = self.all.sparse.tocsc()

    def columns(self, some: slice) -> Floats:
        split = self._by_column.shape[1]
        others = slice(max(0, some.start - split), max(0, some.stop - split))
        return np.hstack([self._by_column[:, some].toarray("C"), self.all.dense[:, others]])


def _spread(places: Ints, values: Floats, count: int) -> Any:
    """A sparse matrix of `count` × rows, from rows × entries."""
    starts = np.arange(0, places.size + 1, places.shape[1])
    return csr_array((values.ravel(), places.ravel(), starts), (len(places), count)).T.tocsr()


def _effect_rows(system: System, factor: Floats) -> Any:
    """Λ′Z′."""
    return _spread(system.effects[system.cell], system.z.T @ factor, system.size)


def _by_columns(width: int, height: int, columns: Callable[[slice], Floats]) -> Floats:
    return np.hstack([columns(some) for some in blocks(width, 1 + _CELLS // height)])


class _ManyLevels(MixedSolution):
    def _fixed_information(self, weights: Floats, factor: Floats, cholesky: Cholesky) -> Floats:
        right = _Sums(_effect_rows(self.system, factor) * weights, self.x)

        def taken(some: slice) -> Floats:
            return np.asarray(right.all.T @ cholesky.solve(right.columns(some)))

        return weighted_gram(self.x.T, weights) - _by_columns(len(self.x), self.system.size, taken)

    @cached_property
    def _right(self) -> Any:
        """Λ′Z′WX."""
        return _Sums(_effect_rows(self.system, self.factor) * self.information, self.x).all

    def _modes_for(self, slopes: Floats) -> Floats:
        return self.cholesky.solve(self._right @ slopes.T).T

    def adjusted_columns(self, slopes: Floats) -> Floats:
        rows = _effect_rows(self.system, self.factor)

        def times(mix: Floats) -> Floats:
            own = slopes.T @ mix
            return np.asarray(self.x.T @ own - rows.T @ self._modes_for(own.T).T)

        def sums(own: Floats) -> Floats:
            return np.asarray(
                slopes @ (self.x @ own - self._right.T @ self.cholesky.solve(rows @ own))
            )

        return of_products((rows.shape[1], len(slopes)), times, sums)


class LevelsProfile(_ManyLevels, Profile):
    """The levels join the system as effects that nothing shrinks, and are eliminated with the rest.

    `widths` counts the indicators of each category.
    """

    def __init__(
        self,
        system: System,
        plain: PooledFit,
        restricted: bool,
        start: Minimum | None,
        widths: list[int],
    ) -> None:
        x: Any = plain.x
        ends, terms = np.cumsum(widths).tolist(), list(system.terms())
        for end, width in zip(ends, widths, strict=True):
            own = x.sparse[:, end - width : end]
            # A row of the reference level has a value of zero, so any level will do for it.
            levels = (own.sign() @ np.arange(width)).astype(np.intp)
            terms.append(RandomTerm(levels, own.sum(axis=1)[None], False, is_fixed=True))
        self._whole, self._widths = System(terms), widths
        self._own_blocks = system.products(plain.weights, system.z)
        super().__init__(system, plain, restricted, start)

    def _solved(self) -> System:
        return self._whole

    def _at(self, parameters: Floats, slopes: bool = True) -> Point:
        found = super()._at(parameters, slopes)
        if self._restricted:
            return found
        # Only the restricted likelihood has the levels in its determinant.
        system, factor = self.system, self.system.factor(parameters)
        cholesky, gradient = Cholesky(system, self._own_blocks, factor), found.gradient
        if slopes:
            none = np.zeros((*system.effects.shape, 0)), np.zeros((system.size, 0))
            inverse = cholesky.inverse_blocks()
            gradient = gradient + system.gradient(self._own_blocks, inverse, factor, *none)
        deviance = found.deviance - found.cholesky.log_determinant + cholesky.log_determinant
        return found._replace(deviance=deviance, gradient=gradient)

    def _inverse_blocks(self, cholesky: Cholesky) -> Floats:
        return cholesky.inverse_blocks() if self._restricted else np.zeros(self._blocks.shape)

    def _estimates(self, slopes: Floats, modes: Floats) -> tuple[Floats, Floats, Cholesky]:
        firsts, count = self._whole.firsts, len(self.system.firsts)
        own = np.empty(self.system.size)
        for first, size, place in zip(firsts, self.system.sizes, self.system.firsts, strict=False):
            own[place : place + size] = modes[first : first + size]
        pairs = zip(firsts[count:], self._widths, strict=True)
        slopes = np.concatenate([*(modes[first : first + width] for first, width in pairs), slopes])
        return slopes, own, Cholesky(self.system, self._own_blocks, self.factor)

    def _inverse_information(self, point: Point) -> Floats:
        factor = self.system.factor(point.parameters)
        cholesky = Cholesky(self.system, self._own_blocks, factor)
        return inverse_of(self._fixed_information(self.information, factor, cholesky))[0]


class LevelsLaplace(_ManyLevels, Laplace):
    def _hessian(self, point: Floats, steps: Floats) -> Floats:
        """Differences would take a fit of the modes for each level."""
        count, hessian = self._variances, np.empty((len(point), len(point)))
        hessian[:count] = super()._hessian(point, steps[:count])
        hessian[:, :count] = hessian[:count].T.copy()
        hessian[count:, count:] = self._exact_hessian(point)
        return hessian

    def _exact_hessian(self, point: Floats) -> Floats:
        """In β. With S = ZΛA⁻¹Λ′Z′, the linear predictors move by (I − SW)X dβ.

        log |A| bends with them through each row's W, and through the blocks of A⁻¹.
        """
        system, (factor, theta, slopes) = self.system, self._unpack(point)
        at, rows = self._settled(factor, theta, slopes), _effect_rows(system, factor)
        above, below = (self._response.derivatives(at.eta + h, theta)[1] for h in (_NUDGE, -_NUDGE))
        rates = (above - below) / (2 * _NUDGE)
        variances = system.forms(at.cholesky.inverse_blocks(), factor)
        adjoint = rows.T @ at.cholesky.solve(rows @ (variances * rates)[:, None])[:, 0]
        bends = variances * (above - 2 * at.information + below) / _NUDGE**2
        bends += 2 * at.information - rates * adjoint

        # How each cell's Z′WZ moves with the linear predictors.
        size, pairs = len(system.z) ** 2, (system.z * system.z[:, None] * rates).T
        places = system.cell[:, None] * size + np.arange(size)
        of_cells = _spread(places, pairs.reshape(-1, size), at.blocks.size)
        weighted = rows * at.information, rows * bends, of_cells
        right, bent, cells = (_Sums(each, self.x) for each in weighted)
        bent_modes, cell_modes = weighted[1] @ rows.T, of_cells @ rows.T
        lengths = (abs(of_cells) @ np.ones(len(rates))).clip(min=1e-300)

        def inverse_slope(change: Floats) -> Floats:
            step = _NUDGE / max((np.abs(change) / lengths).max(), 1e-100)
            moved = (at.blocks + h * change.reshape(at.blocks.shape) for h in (step, -step))
            more, less = (Cholesky(system, each, factor).inverse_blocks() for each in moved)
            return (more - less).ravel() / (2 * step)

        def columns(some: slice) -> Floats:
            modes = at.cholesky.solve(right.columns(some))
            changes = (cells.columns(some) - cell_modes @ modes).T
            moved = np.array([inverse_slope(each) for each in changes]).reshape(-1, size)
            moved = (moved @ np.kron(factor, factor).T).reshape(len(changes), -1).T
            pulls = bent.columns(some) - bent_modes @ modes + cell_modes.T @ moved - 2 * modes
            found = cells.all.T @ moved - bent.all.T @ modes
            return np.asarray(found - right.all.T @ at.cholesky.solve(pulls))

        height = max(system.size, at.blocks.size)
        return weighted_gram(self.x.T, bends) + _by_columns(len(self.x), height, columns)
