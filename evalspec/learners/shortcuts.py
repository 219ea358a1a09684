"""Formulas that can spare a bootstrap some of its refits. A model need have none."""

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.resampling.batches import Batch
from evalspec.resampling.units import Units


class Shortcuts:
    is_quick = False  # Whether a sample needs only a few totals, and no pass over its rows.
    is_light = False  # Whether it is mostly Python, at which threads only take turns.

    @property
    def shares_work(self) -> bool:
        """Whether `solve` is so quick that a batch should not be split up."""
        return False

    def solve(self, batch: Batch, wanted: tuple[str, ...]) -> tuple[Floats, Bools] | None:
        """Samples × the statistics `wanted`, and which samples they hold for."""
        return None

    def without(self, pieces: Units) -> Floats | None:
        """The coefficients without each piece of the rows, for the jackknife."""
        return None

    def standard_errors(self, batch: Batch, values: Floats, responses: Floats | None) -> Floats:
        """The sandwich standard errors of each sample's coefficients, to studentize them by."""
        return np.full(values.shape, np.nan)

    @property
    def leverages(self) -> Floats | None:
        return None
