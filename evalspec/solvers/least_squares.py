"""Least squares for many samples, and for any subset of the columns, from shared moments."""

from dataclasses import replace
from itertools import chain

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, binomial_series, product, sums_by
from evalspec.factored import Factored, column_blocks, mixed, row_squares
from evalspec.resampling.batches import Batch
from evalspec.resampling.cache import Cache
from evalspec.resampling.samples import Sample, Samples
from evalspec.resampling.units import Units
from evalspec.solvers.basis import OrthonormalBasis
from evalspec.solvers.gram import LEAST_EIGENVALUE, Grams, UnitGrams
from evalspec.solvers.normal_equations import MinimumNorm, NormalEquations

_SOLVED_CELLS = 2**21  # Of the Gram matrices that are held at once.
# A group's whole leverage. Those with more are refitted, and number at most 20 for each column.
_SLIGHT = 0.05


class LeastSquares:
    """The fit of y on all rows, held so that a sample's fit is a small correction to it.

    Moments are those of [Z, e]. Z is the columns where they are well conditioned, and else their
    orthonormal basis; e is the residuals, since downdating y would lose the digits of a close fit.
    `columns` are all that the basis keeps, or some of those of a well-conditioned one.
    """

    def __init__(self, values: Floats, basis: OrthonormalBasis, y: Floats, weights: Floats) -> None:
        self._values, self._basis, self._y, self._weights = values, basis, y, weights
        solution, self._residuals = np.zeros(basis.rank), y
        for _ in range(2):  # The second pass removes what rounding left in the columns' span.
            step = values.T.dot(weights * self._residuals) @ basis.to_columns
            self._residuals = self._residuals - values.dot(basis.to_columns @ step)
            solution += step
        self._slopes = basis.to_columns @ solution
        self._rss = float((weights * self._residuals).dot(self._residuals))
        self._is_direct = basis.is_well_conditioned
        self._cache = Cache()
        self.nbytes = Grams(values, y).nbytes - self._is_direct * values.nbytes

    def on_all_rows(self, columns: Ints) -> tuple[Floats, float]:
        """The slopes of the fit on these columns, and its residual sum of squares."""
        if self._are_all(columns):
            return self._slopes, self._rss
        # The residuals of all rows are orthogonal to the columns.
        crossed, regular = np.zeros((1, len(self._slopes))), np.ones(1, dtype=bool)
        equations = NormalEquations(self._basis.gram[None], crossed, self._basis, regular)
        slopes = self._refitted(equations, columns)[0][0]
        gap = self._basis.triangle @ (self._slopes - slopes)
        return slopes, self._rss + float(gap @ gap)

    def solve(
        self, samples: Samples, responses: Floats | None, columns: Ints
    ) -> tuple[Floats, Bools]:
        """Each sample's slopes on these columns, and whether they hold. `responses` replace y."""
        equations = self._equations(samples)
        if responses is not None:
            change = self._in_z((samples.weights * (responses - self._y)) @ self._values)
            equations = replace(equations, crossed=equations.crossed + change)
        return self._refitted(equations, columns)

    def unit_grams(self, units: Units) -> UnitGrams:
        """The moments that a bootstrap adds up: those of the orthonormal basis, and of e."""

        def make() -> UnitGrams:
            columns = np.empty((self._basis.rank + 1, units.rows))
            columns[:-1], columns[-1] = self._basis.orthonormal(self._values).T, self._residuals
            columns *= np.sqrt(self._weights)
            return UnitGrams(units, columns)

        return self._cache.get(units, make)

    def resampled(self, batch: Batch, contrasts: Floats) -> MinimumNorm:
        """How far each resample moves the fit, in the basis, as `contrasts` are."""
        grams, solutions = self.unit_grams(batch.units), []
        for _, part in batch.parts(max(1, _SOLVED_CELLS // len(grams.columns) ** 2)):
            moments = grams.of(part)
            equations = NormalEquations.of_moments(moments)
            solutions.append(equations.solve_any_rank(moments[:, -1, -1], contrasts))
        return MinimumNorm._make(map(np.concatenate, zip(*solutions, strict=True)))

    def perturbed(self, units: Units, errors: Floats) -> Floats:
        """How far each row of weighted `errors`, in the residuals' place, moves the fit."""
        return product(errors, self.unit_grams(units).columns[:-1].T)

    def left_out(self, sample: Sample, columns: Ints) -> Floats | None:
        """Each row's residual without it or its group; NaN where that needs a refit."""
        slopes, regular = self.solve(sample.alone, None, columns)
        if not regular[0]:
            return None
        turn = self._basis.part(columns).to_columns if self._is_direct else np.eye(len(columns))
        gram = turn.T @ self._equations(sample.alone).grams[0] @ turn
        root = np.linalg.inv(np.linalg.cholesky(gram)) @ turn.T
        if isinstance(self._values, Factored):
            white = mixed(self._in_z(self._values), root.T)
        else:
            white = (self._from_z(root) @ self._values.T).T
        leverages = sample.weights * row_squares(white)
        residuals = self._residuals + self._values @ (self._slopes - slopes[0])
        if (groups := sample.rows.groups) is not None:
            whole = sums_by(groups, leverages)[groups]
            return _without_groups(sample.weights, groups, white, residuals, whole)
        slack = 1 - leverages
        return residuals / np.where(slack > LEAST_EIGENVALUE, slack, np.nan)

    def _refitted(self, equations: NormalEquations, columns: Ints) -> tuple[Floats, Bools]:
        """The slopes, and whether they hold. The other columns' effects join the residuals."""
        if self._are_all(columns):
            return self._slopes + self._from_z(equations.solve()), equations.is_regular
        others = self._slopes.copy()
        others[columns] = 0
        steps, regular = equations.solve_part(columns, others)
        slopes = np.zeros(equations.crossed.shape)
        slopes[:, columns] = self._slopes[columns] + steps
        return slopes, regular

    def _equations(self, samples: Samples) -> NormalEquations:
        basis = self._basis if self._is_direct else None
        return samples.cache.get(
            self, lambda: NormalEquations.of_moments(self._grams.of(samples), basis)
        )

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

    def _in_z(self, values: Floats) -> Floats:
        """Rows of the columns, or sums of them, as those of Z."""
        return values if self._is_direct else self._basis.orthonormal(values)

    def _from_z(self, coefficients: Floats) -> Floats:
        return coefficients if self._is_direct else coefficients @ self._basis.to_columns.T


def _without_groups(
    weights: Floats, groups: Ints, white: Floats, residuals: Floats, leverages: Floats
) -> Floats:
    """(I − H)⁻¹ times the residuals, H each group's block of the hat matrix."""

    def hat(errors: Floats) -> Floats:
        pulls, fitted = weights * errors, np.zeros(len(errors))
        for column in chain.from_iterable(each.T for each in column_blocks(white)):
            fitted += column * sums_by(groups, column * pulls)[groups]
        return fitted

    is_slight = leverages < _SLIGHT
    found = binomial_series(hat, residuals * is_slight, leverages.max(initial=0, where=is_slight))
    return np.where(is_slight, found, np.nan)
