"""Which single columns, added to a fitted model or dropped from it, could give the best fit.

One Newton step is taken for all the moves at once. Most then lie so far behind the leader that the
steps to come cannot close the gap, and only the others need fitting.
"""

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, blocks
from evalspec.solvers.distribution import Distribution

_CELLS = 2**16  # Fits the CPU's cache.
_NEW = 1e-8  # A column with less than this share unexplained may be aliased.
_MARGIN = 8  # Times the gain that the next step promises.
_TRUSTED = 0.6  # Where the curvature has fallen below this share, the promise is no guide.
_NEAR = 0.5  # A step that moves no row further finds the curvature much as it was,
_NEAR_MARGIN = 2  # and so less than this many times its promise is still to be gained.
_FARTHEST = 5.0
_TIGHT = 0.1
_MOST_STEPS = 6


class Neighbourhood:
    """The fit of y on the rows of `used` (columns × rows), at the linear predictor `eta`."""

    def __init__(
        self,
        family: Distribution,
        used: Floats,
        y: Floats,
        weights: Floats,
        eta: Floats,
        theta: float | None,
    ) -> None:
        self._family, self._y, self._weights, self._eta = family, y, weights, eta
        self._theta = theta
        score, information = family.derivatives(y, eta, theta)
        self._score, self._information = score * weights, information * weights
        gram = (used * self._information) @ used.T
        eigenvalues, axes = np.linalg.eigh(gram)
        self.is_regular = not len(eigenvalues) or eigenvalues[0] > _NEW * eigenvalues[-1]
        self._whitening = axes / np.sqrt(eigenvalues.clip(min=1e-300))
        self._basis = self._whitening.T @ used  # Orthonormal under the information.

    def additions(self, columns: Floats) -> Bools:
        """Returns which rows of `columns` could be the best to add."""
        overlap = columns @ (self._basis * self._information).T
        whole = np.einsum("ji,ji,i->j", columns, columns, self._information)
        unexplained = whole - np.einsum("jk,jk->j", overlap, overlap)
        is_new = unexplained > _NEW * whole
        lengths = np.sqrt(np.where(is_new, unexplained, np.inf))
        steps = (columns @ self._score) / lengths
        if self._family.is_least_squares:
            return ~is_new | (steps**2 >= (1 - 1e-6) * (steps**2).max())
        ranges = [
            self._range((columns[p] - overlap[p] @ self._basis) / lengths[p, None], steps[p], 1)
            for p in self._parts(len(columns))
        ]
        return ~is_new | _contending(*np.hstack(ranges))

    def removals(self, which: Bools, slopes: Floats) -> Bools:
        """Returns which of some columns in use, with these slopes, could be the best to drop."""
        lengths = np.linalg.norm(self._whitening[which], axis=1)
        axes, steps = self._whitening[which] / lengths[:, None], -slopes / lengths
        ranges = [self._range(axes[p] @ self._basis, steps[p], -1) for p in self._parts(len(axes))]
        return _contending(*np.hstack(ranges))

    def _parts(self, count: int) -> list[slice]:
        step = max(1, _CELLS // len(self._y))
        return blocks(count, step)

    def _range(self, directions: Floats, steps: Floats, gained: int) -> Floats:
        """The least and the most deviance of each move, which gains or loses its direction."""
        family, eta = self._family, self._eta + directions * steps[:, None]
        with np.errstate(all="ignore"):
            most = family.deviance(self._y, family.link.inverse(eta), self._theta) @ self._weights
            score, information = family.derivatives(self._y, eta, self._theta)
            curvature = (information * directions**2) @ self._weights
            score *= self._weights
            promised = ((score @ self._basis.T) ** 2).sum(axis=1)
            promised += gained * np.einsum("ji,ji->j", score, directions) ** 2
        trusted = (curvature > _TRUSTED) & np.isfinite(most + promised)
        least = np.where(trusted, most * (1 - 1e-9) - _MARGIN * np.abs(promised), -np.inf)
        return np.array([least, np.where(np.isfinite(most), most, np.inf)])


class Floors:
    """What the objective of a fit to some of the `columns` cannot fall below, found cheaply.

    Each search starts from the working regression of a large model, whose predictor is `eta`.
    The link must be canonical. The means that a short Newton step foresees are then possible ones
    that meet the score equations, and so bound the objective by duality.
    """

    def __init__(
        self,
        family: Distribution,
        columns: Floats,
        y: Floats,
        weights: Floats,
        offset: Floats | float,
        eta: Floats,
    ) -> None:
        self._family, self._y, self._weights, self._offset = family, y, weights, offset
        self._columns = np.ascontiguousarray(columns)
        score, information = family.derivatives(y, eta, None)
        self._gram = (columns * (information * weights)) @ columns.T
        self._crossed = columns @ ((information * (eta - offset) + score) * weights)
        eigenvalues = np.linalg.eigvalsh(self._gram)
        self.is_regular = eigenvalues[0] > _NEW * eigenvalues[-1]
        self.objective = float(weights @ family.objective(y, eta[None], None))

    def of(self, used: Ints, enough: float) -> float | None:
        """A floor that is near the least objective, or at `enough`. None if neither comes soon."""
        from scipy.linalg.lapack import dposv

        family, y, weights, x = self._family, self._y, self._weights, self._columns[used]
        eta = dposv(self._gram[used][:, used], self._crossed[used])[1] @ x + self._offset
        for _ in range(_MOST_STEPS):
            score, information = family.derivatives(y, eta, None)
            gradient = x @ (score * weights)
            _, step, failed = dposv((x * (information * weights)) @ x.T, gradient)
            move = step @ x
            if failed or not (reach := np.abs(move).max()) < _FARTHEST:
                return None
            if reach < _NEAR:
                slack = _NEAR_MARGIN * float(step @ gradient)
                floor = float(weights @ family.objective(y, eta[None], None)) - slack
                if floor >= enough or slack < _TIGHT:
                    return floor
            eta += move
        return None


def _contending(least: Floats, most: Floats) -> Bools:
    return least <= most.min()
