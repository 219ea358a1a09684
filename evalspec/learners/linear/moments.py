"""Least squares on resamples, from totals of products that groups and blocks add up beforehand."""

from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, inner, solve_each, take_rows
from evalspec.learners.linear.linearised import Linearised
from evalspec.resampling.batches import Batch
from evalspec.resampling.units import Features, Products, Units
from evalspec.solvers.gram import LEAST_EIGENVALUE, is_regular, pair_numbers, weighted_gram

_STORED_CELLS = 8_000_000
_WIDEST = 100  # Beyond this, each sample's products are quicker to make than to share.
_SOLVED_CELLS = 2**21
_SINGULAR = 1e-13  # An eigenvalue this far below the greatest is a zero with rounding error.
_INVOLVED = 1e-6


class Moments:
    """Those of the orthonormal columns and the residuals of a fit to all rows."""

    def __init__(self, linearised: Linearised, units: Units) -> None:
        self.linearised, self.units, fitted = linearised, units, linearised.fitted
        self.width = width = linearised.q.shape[1] + 1
        columns = np.empty((width, units.rows))
        columns[:-1], columns[-1] = linearised.q.T, fitted.target.y - fitted.means
        columns *= np.sqrt(linearised.weights)
        self.columns = columns
        self.products: Features | None = None
        if width <= _WIDEST and units.count * width * (width + 1) // 2 <= _STORED_CELLS:
            pairs = zip(*np.triu_indices(width), strict=True)
            self.products = Features(units, (columns[i] * columns[j] for i, j in pairs))
        elif width <= _WIDEST and units.count == units.rows:
            self.products = Products(units, columns)

    @property
    def is_quick(self) -> bool:
        return self.products is not None and self.products.is_stored

    def solve(self, batch: Batch) -> tuple[Floats, Floats, Bools]:
        """Each sample's coefficients and residual sum of squares, and whether they hold."""
        parts = batch.parts(max(1, _SOLVED_CELLS // self.width**2))
        found = zip(*(self._solve(self._of(part)) for _, part in parts), strict=True)
        coefficients, squares, holds = map(np.concatenate, found)
        return coefficients, squares, holds

    def _of(self, batch: Batch) -> Floats:
        if self.products is not None:
            return batch.totals(self.products)[:, pair_numbers(self.width)]
        return np.stack([self._of_one(one.counts()[0]) for _, one in batch.parts(1)])

    def _of_one(self, counts: Floats) -> Floats:
        drawn = np.flatnonzero(counts > 0)
        return weighted_gram(take_rows(self.columns.T, drawn), counts[drawn])

    def _solve(self, moments: Floats) -> tuple[Floats, Floats, Bools]:
        grams, crossed = moments[:, :-1, :-1], moments[:, :-1, -1]
        holds, steps = is_regular(grams), np.zeros(crossed.shape)
        steps[holds] = solve_each(grams[holds], crossed[holds])
        lost = np.zeros((len(grams), len(self.linearised.estimates)), dtype=bool)
        if (rest := ~holds).any():
            steps[rest], lost[rest], holds[rest] = self._solve_singular(grams[rest], crossed[rest])
        coefficients = np.where(lost, np.nan, self.linearised.moved(steps))
        return coefficients, moments[:, -1, -1] - np.vecdot(steps, crossed), holds

    def _solve_singular(self, grams: Floats, crossed: Floats) -> tuple[Floats, Bools, Bools]:
        """For samples that lack a rare level: a solution, what it leaves open, and if it holds.

        A coefficient is open if it changes along a direction that the sample knows nothing of.
        Where a direction is only nearly so, the sample needs a fit of its own.
        """
        values, vectors = np.linalg.eigh(grams)
        shares = values / values[:, -1:].clip(min=1)
        is_null, is_clear = shares < _SINGULAR, shares >= LEAST_EIGENVALUE
        along = (crossed[:, None] @ vectors)[:, 0] / np.where(is_clear, values, np.inf)
        reported = self.linearised.to_reported
        moves = (vectors * is_null[:, None]).transpose(0, 2, 1) @ reported
        lost = np.ones((len(grams), len(self.linearised.estimates)), dtype=bool)
        reach = _INVOLVED * np.abs(reported).max(axis=0)
        lost[:, self.linearised.is_known] = np.abs(moves).max(axis=1) > reach
        holds = (is_null | is_clear).all(axis=1) & ~(lost & self._is_continuous).any(axis=1)
        return (vectors @ along[..., None])[..., 0], lost, holds

    @cached_property
    def _is_continuous(self) -> Bools:
        """Without its outlier, such a column can look constant here though it is not."""
        fitted = self.linearised.fitted
        some = fitted.matrix.values[:: self.units.rows // 1000 + 1, fitted.columns]
        is_tied = (some == np.sort(some, axis=0)[len(some) // 2]).mean(axis=0) >= 0.5
        return self.linearised.is_known & ~is_tied

    def perturbed(self, errors: Floats) -> Floats:
        """The coefficients, where the response is the fit plus each row of weighted `errors`."""
        return self.linearised.moved(inner(errors, self.columns[:-1]))

    def total_squares(self, batch: Batch) -> Floats:
        """About each sample's mean, or about zero in a model that has no intercept."""
        weight, total, squares = batch.totals(self._response).T
        about_mean = squares - self._has_intercept * total**2 / weight
        return np.where(about_mean > _SINGULAR * squares, about_mean, np.nan)

    @property
    def _has_intercept(self) -> bool:
        return self.linearised.fitted.matrix.encoding.design.intercept

    @cached_property
    def _response(self) -> Features:
        fitted, weights = self.linearised.fitted, self.linearised.weights
        y = fitted.target.y - (0 if fitted.matrix.offset is None else fitted.matrix.offset)
        y -= self._has_intercept * np.average(y, weights=weights)
        return Features(self.units, [weights, weights * y, weights * y * y])
