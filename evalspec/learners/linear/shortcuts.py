"""What a plain linear model spares a bootstrap."""

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.learners.linear.linearised import Linearised
from evalspec.learners.linear.moments import Moments
from evalspec.learners.shortcuts import Shortcuts
from evalspec.resampling.batches import Batch, Perturbed
from evalspec.resampling.units import Units

_FEWEST_FOR_ONE_STEP = 500  # Rows. With fewer, one Newton step is not near enough to a refit.


class LinearShortcuts(Shortcuts):
    def __init__(self, linearised: Linearised, units: Units, by_moments: bool) -> None:
        self._linearised, self._units = linearised, units
        self._moments = Moments(linearised, units) if by_moments else None
        self.is_quick = bool(self._moments and self._moments.is_quick)

    def solve(self, batch: Batch, wanted: tuple[str, ...]) -> tuple[Floats, Bools] | None:
        if self._moments is None:
            return None
        if isinstance(batch, Perturbed):
            if wanted != ("coef",):
                return None
            return self._moments.perturbed(batch.errors), np.ones(len(batch), dtype=bool)
        coefficients, squares, holds = self._moments.solve(batch)
        found = {"coef": coefficients}
        if "r2" in wanted:
            found["r2"] = 1 - squares / self._moments.total_squares(batch)
        return np.column_stack([found[each] for each in wanted]), holds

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
