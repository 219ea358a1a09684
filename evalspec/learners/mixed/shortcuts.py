"""A bootstrap studentizes a mixed model's coefficients by each replicate's own errors."""

from weakref import WeakKeyDictionary

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.learners.learner import Learner
from evalspec.learners.mixed.fit import MixedFit
from evalspec.learners.shortcuts import Shortcuts
from evalspec.resampling.batches import Batch

_FEW_ROWS = 20_000  # With fewer, most of a fit's time goes between its passes over them.
# So that the values and the errors of a batch come from one round of fits.
_errors: WeakKeyDictionary[Batch, Floats] = WeakKeyDictionary()


class MixedShortcuts(Shortcuts):
    def __init__(self, learner: Learner, fit: MixedFit) -> None:
        self._learner, self._fit = learner, fit
        self.is_light = len(fit.problem.rows) < _FEW_ROWS

    def solve(self, batch: Batch, wanted: tuple[str, ...]) -> tuple[Floats, Bools] | None:
        if wanted != ("coef",):
            return None
        is_known = ~np.isnan(self._fit.coefficients.values)
        values, errors = np.full((2, len(batch), len(is_known)), np.nan)
        for index in range(len(batch)):  # One at a time, since each may hold a large matrix.
            samples = batch[index : index + 1].samples(self._fit.sample)
            for _, fit in self._learner.fit_many(samples).sound():
                values[index, is_known] = fit.aligned(self._fit)[is_known]
                if isinstance(fit, MixedFit) and len(fit.fixed.kept) == is_known.sum():
                    errors[index, is_known] = fit.plain_errors()
            samples.cache.clear()
        _errors[batch] = errors
        return values, np.ones(len(batch), dtype=bool)

    def standard_errors(self, batch: Batch, values: Floats, responses: Floats | None) -> Floats:
        if batch not in _errors:
            self.solve(batch, ("coef",))
        return _errors[batch]
