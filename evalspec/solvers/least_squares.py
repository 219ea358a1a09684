"""Least squares for many samples, and for any subset of the columns, from shared moments."""

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, solve_each
from evalspec.resampling.cache import Cache
from evalspec.resampling.samples import Sample, Samples
from evalspec.solvers.basis import Basis
from evalspec.solvers.gram import LEAST_EIGENVALUE, Grams, is_regular


class LeastSquares:
    """The fit of y on all rows, held so that a sample's fit is a small correction to it.

    Moments are those of [Z, e]. Z is the columns where they are well conditioned, and else their
    orthonormal basis; e is the residuals, since downdating y would lose the digits of a close fit.
    `columns` are all that the basis keeps, or some of those of a well-conditioned one.
    """

    def __init__(self, values: Floats, basis: Basis, y: Floats, weights: Floats) -> None:
        self._values, self._basis, self._y = values, basis, y
        solution, self._residuals = np.zeros(basis.rank), y
        for _ in range(2):  # The second pass removes what rounding left in the columns' span.
            step = (weights * self._residuals).dot(values) @ basis.to_columns
            self._residuals = self._residuals - values.dot(basis.to_columns @ step)
            solution += step
        self._slopes = basis.to_columns @ solution
        self._rss = float((weights * self._residuals).dot(self._residuals))
        self._is_direct = basis.is_well_conditioned
        # The columns' own moments are less exact, so a sample must be further from singular.
        self._least = LEAST_EIGENVALUE * (basis.condition if self._is_direct else 1)
        self._cache = Cache()
        self.nbytes = Grams(values, y).nbytes - self._is_direct * values.nbytes

    def on_all_rows(self, columns: Ints) -> tuple[Floats, float]:
        """The slopes of the fit on these columns, and its residual sum of squares."""
        if self._are_all(columns):
            return self._slopes, self._rss
        slopes = self._refitted(self._basis.gram, np.zeros(len(self._slopes)), columns)
        gap = self._basis.triangle @ (self._slopes - slopes)
        return slopes, self._rss + float(gap @ gap)

    def solve(
        self, samples: Samples, responses: Floats | None, columns: Ints
    ) -> tuple[Floats, Bools]:
        """Each sample's slopes on these columns, and whether they hold. `responses` replace y."""
        grams, crossed = self._moments(samples)
        if responses is not None:
            crossed = crossed + self._in_z((samples.weights * (responses - self._y)) @ self._values)
        regular = self._regular(samples, columns)
        if regular.all():
            return self._refitted(grams, crossed, columns), regular
        slopes = np.zeros((len(samples), len(self._slopes)))
        slopes[regular] = self._refitted(grams[regular], crossed[regular], columns)
        return slopes, regular

    def left_out(self, sample: Sample, columns: Ints) -> Floats | None:
        """Each row's residual from the fit without it; NaN where no such fit is determined."""
        slopes, regular = self.solve(sample.alone, None, columns)
        if not regular[0]:
            return None
        turn = self._to_orthonormal(columns)
        gram = turn.T @ self._moments(sample.alone)[0][0] @ turn
        white = self._from_z(np.linalg.inv(np.linalg.cholesky(gram)) @ turn.T) @ self._values.T
        slack = 1 - sample.weights * np.einsum("ji,ji->i", white, white)
        residuals = self._residuals + self._values @ (self._slopes - slopes[0])
        return residuals / np.where(slack > LEAST_EIGENVALUE, slack, np.nan)

    def _refitted(self, grams: Floats, crossed: Floats, columns: Ints) -> Floats:
        """The slopes that these moments give. The other columns' effects join the residuals."""
        if self._are_all(columns):
            return self._slopes + self._from_z(solve_each(grams, crossed))
        others = self._slopes.copy()
        others[columns] = 0
        own = grams.take(columns, axis=-2)
        pulls = own @ others + crossed.take(columns, axis=-1)
        steps = solve_each(own.take(columns, axis=-1), pulls)
        slopes = np.zeros(grams.shape[:-1])
        slopes[..., columns] = self._slopes[columns] + steps
        return slopes

    def _regular(self, samples: Samples, columns: Ints) -> Bools:
        def judged(columns: Ints) -> Bools:
            turn = self._to_orthonormal(columns)
            return is_regular(turn.T @ self._moments(samples)[0] @ turn, self._least)

        regular = samples.cache.get(("regular", self), lambda: judged(self._basis.kept))
        # Any part of a regular space is regular, and a part of a singular one may be.
        return regular if self._are_all(columns) or regular.all() else judged(columns)

    def _moments(self, samples: Samples) -> tuple[Floats, Floats]:
        """Each sample's Z′WZ and Z′We."""

        def parted() -> tuple[Floats, Floats]:
            both = self._grams.of(samples)
            return both[:, :-1, :-1].copy(), both[:, :-1, -1].copy()

        return samples.cache.get(("moments", self), parted)

    @property
    def _grams(self) -> Grams:
        """Made on first use: a fit to one sample has no need of them."""

        def make() -> Grams:
            if not self._is_direct:
                return Grams(self._in_z(self._values), self._residuals)
            known = np.diag(np.full(len(self._slopes) + 1, self._rss))
            known[:-1, :-1] = self._basis.gram
            return Grams(self._values, self._residuals, known)

        return self._cache.get("grams", make)

    def _are_all(self, columns: Ints) -> bool:
        return len(columns) == self._basis.rank

    def _to_orthonormal(self, columns: Ints) -> Floats:
        """Z times this is an orthonormal basis of the columns."""
        return self._basis.part(columns).to_columns if self._is_direct else np.eye(len(columns))

    def _in_z(self, values: Floats) -> Floats:
        """Rows of the columns, or sums of them, as those of Z."""
        return values if self._is_direct else self._basis.orthonormal(values)

    def _from_z(self, coefficients: Floats) -> Floats:
        return coefficients if self._is_direct else coefficients @ self._basis.to_columns.T
