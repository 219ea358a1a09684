"""Minimises ½β′Gβ − c′β plus an elastic-net penalty, for many samples at once.

scikit-learn's coordinate descent runs down long paths of many columns. It crawls where columns are
nearly collinear, and its last digits are slow to come, so there the signs are found instead: with
the right signs the problem is one linear system.
"""

import warnings
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.solvers.active_set import by_guessing, by_pivoting, on_support

_DESCENT_FROM = 128  # From this many columns, coordinate descent is the quicker on a long path.
_LONG = 50
_DESCENT_CONDITION = 12
_SLACK = 1e-9
_JITTER = 1e-14  # Keeps a sample whose information has vanished from stopping its batch.


class Penalty(NamedTuple):
    """mix·‖β‖₁ + (1 − mix)·‖β‖²/2, for the scaled columns that it `applies` to."""

    applies: Bools
    reach: Floats  # Samples × columns: 1 over each one's scale, and 0 for one that is left out.
    mix: float

    def of(self, coefficients: Floats) -> Floats:
        scaled = np.abs(coefficients) / np.where(self.reach * self.applies, self.reach, np.inf)
        return (self.mix * scaled + (1 - self.mix) / 2 * scaled**2).sum(axis=1)


class Quadratic:
    """Coefficients and moments are unscaled. No unpenalised column may be aliased with others."""

    def __init__(self, grams: Floats, penalty: Penalty) -> None:
        penalised, reach, mix = penalty
        self._mix, self._reach = mix, reach
        self._free, self._held = np.flatnonzero(~penalised), np.flatnonzero(penalised)
        free = grams.take(self._free, axis=1) * reach[:, None] * reach[:, self._free, None]
        inner = free[..., self._free]
        size = np.einsum("bii->bi", inner)
        size += (size == 0) + _JITTER * size.max(axis=1, initial=0, keepdims=True)
        self._inverse = np.linalg.inv(inner)
        # The unpenalised columns are projected out, and follow from the others.
        self._carried = self._inverse @ free[..., self._held]
        held, own = _as_slice(self._held), reach[:, self._held]
        self._grams = np.multiply(grams[:, held][..., held], own[:, None], order="C")
        self._grams *= own[..., None]
        self._grams -= np.einsum("bfi,bfj->bij", free[..., self._held], self._carried)
        self._open = self._distinct() if mix == 1 else own > 0

    def minimum(self, crossed: Floats, penalty: float, start: Floats) -> Floats:
        """Samples × columns. An infinite penalty gives the fit of the unpenalised columns."""
        base, pull = self._split(crossed)
        if penalty == np.inf:
            return self._joined(base, np.zeros_like(pull)[:, None])[:, 0]
        return self._joined(base, self._solve(pull, penalty, self._scaled(start))[:, None])[:, 0]

    def path(self, crossed: Floats, penalties: Floats, start: Floats, rough: bool) -> Floats:
        """Samples × falling penalties × columns. A `rough` path is good to about four digits."""
        base, pull = self._split(crossed)
        if self._mix == 0:
            sizes, axes = np.linalg.eigh(self._grams)
            shrunk = (pull[:, None] @ axes) / (sizes.clip(min=0)[:, None] + penalties[:, None])
            return self._joined(base, shrunk @ axes.mT)
        found = np.empty((len(pull), len(penalties), pull.shape[1]))
        found[:, 0] = self._solve(pull, penalties[0], self._scaled(start))
        if rough and len(penalties) >= _LONG and self._suits_descent():
            for index, own in enumerate(found):
                own[:] = self._descend(index, pull[index], penalties, own[0], 1e-7)
        else:
            for step in range(1, len(penalties)):
                guess = onward(found, penalties, step)
                guess *= guess * found[:, step - 1] > 0  # A coefficient stops at zero.
                found[:, step] = self._solve(pull, penalties[step], guess)
        return self._joined(base, found)

    def freedom(self, used: Bools, penalty: float) -> Floats:
        """The trace of each sample's hat matrix on these columns. There must be some ridge."""
        active, unpenalised = used[:, self._held], used[:, self._free].sum(axis=1)
        sizes = np.linalg.eigvalsh(self._grams * (active[:, None] & active[..., None])).clip(min=0)
        return unpenalised + (sizes / (sizes + penalty * (1 - self._mix))).sum(axis=1)

    def _suits_descent(self) -> bool:
        """Descent crawls where columns are nearly collinear, and linear systems do not."""
        if np.count_nonzero(used := self._open[0]) < _DESCENT_FROM:
            return False
        sizes = np.linalg.eigvalsh(self._grams[0][np.ix_(used, used)])
        return bool(sizes[-1] < _DESCENT_CONDITION * sizes[0])

    def _distinct(self) -> Bools:
        """The lasso cannot choose among copies of a column, so the first stands for them all."""
        squares = np.einsum("bii->bi", self._grams)
        is_open = squares > 1e-12 * squares.max(axis=1, initial=0, keepdims=True)
        lengths = np.sqrt(np.where(is_open, squares, np.inf))
        # Copies have the same product with anything, so they are neighbours in order of one.
        marks = np.abs(self._grams @ np.cos(np.arange(squares.shape[1]))) / lengths
        order = np.argsort(marks.round(8), axis=1, kind="stable")
        each, first, second = np.arange(len(order))[:, None], order[:, :-1], order[:, 1:]
        sizes = lengths[each, first] * lengths[each, second]
        is_open[each, second] &= np.abs(self._grams[each, first, second]) < (1 - 1e-13) * sizes
        return is_open

    def _scaled(self, coefficients: Floats) -> Floats:
        return coefficients[:, self._held] / np.where(
            self._open, self._reach[:, self._held], np.inf
        )

    def _split(self, crossed: Floats) -> tuple[Floats, Floats]:
        crossed = crossed * self._reach
        free = crossed[:, None, self._free]
        pull = crossed[:, self._held] - (free @ self._carried)[:, 0]
        return free @ self._inverse, pull * self._open

    def _joined(self, base: Floats, held: Floats) -> Floats:
        found = np.empty((*held.shape[:2], self._reach.shape[1]))
        found[..., self._held] = held
        found[..., self._free] = base - held @ self._carried.mT
        return found * self._reach[:, None]

    def _solve(self, pull: Floats, penalty: float, start: Floats) -> Floats:
        lasso, ridge = penalty * self._mix, penalty * (1 - self._mix)
        if self._mix == 0:
            return on_support(self._grams, pull, self._open, ridge)
        limits = np.where(self._open, lasso * (1 + _SLACK), np.inf)
        found, failed = by_guessing(self._grams, pull, limits, lasso, ridge, start)
        for index in failed.nonzero()[0].tolist():
            problem = self._grams[index], pull[index], limits[index], lasso, ridge, start[index]
            if (own := by_pivoting(*problem)) is None:
                own = self._descend(index, pull[index], np.array([penalty]), start[index], 1e-11)[0]
            found[index] = own
        return found

    def _descend(
        self, index: int, pull: Floats, penalties: Floats, start: Floats, tolerance: float
    ) -> Floats:
        from sklearn.linear_model import enet_path

        used = self._open[index]
        gram = self._grams[index] * (used[:, None] & used)
        # Given the moments, the solver reads X only for its shape and y only for its length,
        # which sets the scale of the tolerance and bounds the dual objective.
        explained = pull @ np.linalg.solve(gram + 1e-10 * np.eye(len(gram)), pull)
        with warnings.catch_warnings(action="ignore"):
            return enet_path(
                np.zeros((1, len(gram))),
                np.sqrt([1.001 * abs(explained)]),
                l1_ratio=self._mix,
                alphas=penalties,
                precompute=gram,
                Xy=np.ascontiguousarray(pull),
                coef_init=start.copy(),
                check_input=False,
                tol=tolerance,
                max_iter=20_000,
            )[1].T


def onward(found: Floats, penalties: Floats, step: int) -> Floats:
    """A guess at the path's next point, from the two before."""
    last = found[:, step - 1]
    if step < 2:
        return last
    earlier, latest, following = penalties[step - 2 : step + 1]
    return last + (last - found[:, step - 2]) * ((latest - following) / (earlier - latest))


def _as_slice(positions: Ints) -> Ints | slice:
    """An index that copies nothing, where the positions are consecutive."""
    is_run = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    return slice(positions[0], positions[-1] + 1) if is_run else positions
