"""Which terms, added to a mixed model or dropped from it, could give the best likelihood.

Each move takes one Newton step, in the coefficients and the variances together. The deviance there
is the most that its fit can have, and the next step's promise says how much less it may have.
"""

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.learners.fit import Fit
from evalspec.learners.mixed.fit import MixedFit
from evalspec.learners.mixed.problem import MixedProblem
from evalspec.solvers.mixed.search import Objective

_MARGIN = 4  # Times the promise, which is twice the fall that a parabola would give.
_SHORT = 0.3  # Of a standard deviation. After a longer step, the deviance is no parabola.
_STEADY = 0.75  # Where the curvature has fallen below this share, the promise is no guide.
# Of a linear predictor. One outlying row can hold a longer step back, and then cease to matter.
_NEAR = 0.5
_EDGE = 1e-3  # The slope at so small a standard deviation says whether it would leave zero.
_SAME = 1e-4  # Deviances so close may be in either order.


class MixedNeighbours:
    def __init__(self, whole: MixedProblem, labels: list[str]) -> None:
        """`whole` has every term, and `labels` are those that may move."""
        self._x, encoding = whole.columns, whole.space.matrix.encoding
        self._places = {name: place for place, name in enumerate(encoding.names)}
        terms = np.array([*(each.label for each in encoding.design.terms), ""])
        self._columns = [np.flatnonzero(terms[encoding.term_of_column] == each) for each in labels]

    def contending(self, fit: Fit, movable: Bools) -> Bools:
        """The `movable` terms, less those that another of the same size is sure to beat."""
        if not isinstance(fit, MixedFit) or fit.separated or not fit.solution.minimum.converged:
            return movable
        if not all(name in self._places for name in fit.fixed.matrix.encoding.names):
            return movable
        moves = _Moves(fit, self._x, self._places)
        terms = [term for term in np.flatnonzero(movable) if len(self._columns[term])]
        sizes, least, most = np.reshape([moves.of(self._columns[t]) for t in terms], (-1, 3)).T
        contending = movable.copy()
        contending[terms] = ~((sizes[:, None] == sizes) & (most[:, None] + _SAME < least)).any(
            axis=0
        )
        return contending


class _Moves:
    """A point has the parameters of the variances, and then each coefficient's change."""

    _objective: Objective

    def __init__(self, fit: MixedFit, x: Floats, places: dict[str, int]) -> None:
        solution, free = fit.solution, fit.solution.system.free
        self._count = count = free.sum() + (solution.theta is not None)
        own, scales = solution.minimum.point[:count].copy(), np.linalg.norm(solution.factor, axis=1)
        self._scales = np.r_[scales[free.nonzero()[0]], np.abs(own[free.sum() :])]
        is_root = np.r_[solution.system.identity, np.ones(count - free.sum())] > 0
        self._edges = np.flatnonzero(is_root & (np.abs(own) < _EDGE))
        own[self._edges] = _EDGE
        self._x = None if fit.target.family.is_least_squares else x
        self._point = np.r_[own, np.zeros(len(x))]
        self._objective, self._hessian = solution.widened(x, self._point)
        self._gradient = self._objective(self._point)[1]
        used = count + np.array([places[name] for name in fit.fixed.matrix.encoding.names], int)
        self._is_free, self._slopes = np.zeros(len(self._point), bool), np.zeros(len(self._point))
        self._is_free[np.r_[:count, used]], self._slopes[used] = True, fit.fixed.slopes[0]
        self._is_free[self._edges] = False
        np.linalg.cholesky(self._hessian[np.ix_(self._is_free, self._is_free)])  # Or no peak.

    def of(self, columns: Ints) -> tuple[int, float, float]:
        """How many columns the move brings, and the least and the most of its deviance."""
        own, free, count = self._count + columns, self._is_free.copy(), self._count
        free[own], step = ~free[own], np.zeros(len(free))
        size, inner = len(own) * (1 if free[own[0]] else -1), self._hessian[np.ix_(free, free)]
        step[own] = -self._slopes[own]
        step[free] = -np.linalg.solve(inner, (self._gradient + self._hessian @ step)[free])
        most, gradient = self._objective(self._point + step)
        if not np.isfinite(most):
            return size, -np.inf, np.inf
        following = np.zeros(len(free))
        following[free] = np.linalg.solve(inner, gradient[free])
        is_steady = (gradient - self._gradient) @ step > _STEADY * step @ self._hessian @ step
        is_short = (np.abs(step[:count]) + np.abs(following[:count]) <= _SHORT * self._scales).all()
        if size > 0 and self._x is not None:
            is_short &= np.abs(step[count:] @ self._x).max() < _NEAR
        if not (is_steady and is_short and (gradient[self._edges] >= 0).all()):
            return size, -np.inf, most
        slack = _MARGIN * abs(following @ gradient) + _EDGE * gradient[self._edges].sum()
        return size, most - slack, most
