"""What a plain linear model spares a bootstrap."""

from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.learners.linear.linearised import Linearised
from evalspec.learners.shortcuts import Shortcuts
from evalspec.resampling.batches import Batch, Perturbed
from evalspec.resampling.units import Features, Units
from evalspec.solvers.least_squares import LeastSquares

_FEWEST_FOR_ONE_STEP = 500  # Rows. With fewer, one Newton step is not near enough to a refit.
_CONSTANT = 1e-13  # A response that varies by less, as a share of its squares, has no R².


class LinearShortcuts(Shortcuts):
    """`solver` is given where every resample is least squares on the matrix of all rows."""

    def __init__(self, linearised: Linearised, units: Units, solver: LeastSquares | None) -> None:
        self._linearised, self._units, self._solver = linearised, units, solver
        self.is_quick = solver is not None and solver.unit_grams(units).is_stored

    def solve(self, batch: Batch, wanted: tuple[str, ...]) -> tuple[Floats, Bools] | None:
        solver, linearised = self._solver, self._linearised
        if solver is None:
            return None
        if isinstance(batch, Perturbed):
            if wanted != ("coef",):
                return None
            steps = solver.perturbed(self._units, batch.errors)
            return linearised.moved(steps), np.ones(len(batch), dtype=bool)
        steps, rss, is_estimable, holds = solver.resampled(batch, linearised.to_reported)
        statistics = {"coef": linearised.moved(steps)}
        if not is_estimable.all():
            statistics["coef"][:, linearised.is_known] += np.where(is_estimable, 0, np.nan)
            holds &= is_estimable[:, self._is_continuous].all(axis=1)
        if "r2" in wanted:
            statistics["r2"] = 1 - rss / self._total_squares(batch)
        return np.column_stack([statistics[each] for each in wanted]), holds

    def without(self, pieces: Units) -> Floats | None:
        family, units = self._linearised.family, self._units
        is_near = family.is_least_squares or units.rows >= _FEWEST_FOR_ONE_STEP
        if not (is_near and family.predictors == 1 and units.count == units.rows):
            return None
        return self._linearised.without(Units.labelled(pieces.of(units.of(np.arange(units.rows)))))

    def standard_errors(self, batch: Batch, values: Floats, responses: Floats | None) -> Floats:
        return self._linearised.standard_errors(batch, values, responses)

    @property
    def leverages(self) -> Floats:
        return self._linearised.leverages

    @cached_property
    def _is_continuous(self) -> Bools:
        """Which known coefficients' columns could, without an outlier, merely look constant."""
        fitted = self._linearised.fitted
        some = fitted.matrix.values[:: self._units.rows // 1000 + 1, fitted.columns]
        is_tied = (some == np.sort(some, axis=0)[len(some) // 2]).mean(axis=0) >= 0.5
        return ~is_tied[self._linearised.is_known]

    def _total_squares(self, batch: Batch) -> Floats:
        """Each resample's sum of squares about its mean."""
        weight, total, squares = batch.totals(self._response).T
        about_mean = squares - total**2 / weight
        return np.where(about_mean > _CONSTANT * squares, about_mean, np.nan)

    @cached_property
    def _response(self) -> Features:
        fitted, weights = self._linearised.fitted, self._linearised.weights
        y = fitted.target.y - (0 if fitted.matrix.offset is None else fitted.matrix.offset)
        y -= np.average(y, weights=weights)
        return Features(self._units, [weights, weights * y, weights * y * y])
