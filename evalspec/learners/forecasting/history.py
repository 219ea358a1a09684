"""What was observed of each series, from which the naive yardsticks come."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.learners.forecasting.feeding import carry
from evalspec.learners.prediction import When


@dataclass(frozen=True, eq=False)
class History:
    """It holds the rows that a lag left out too, so it is the same whatever the candidates."""

    values: Floats  # Series × steps, on the scale of predictions; NaN where there is none.
    period: int

    @cached_property
    def ends(self) -> Ints:
        """The last step of each series; −1 for one that has none."""
        absent = np.isnan(self.values[:, ::-1])
        return np.where(absent.all(axis=1), -1, absent.shape[1] - 1 - absent.argmin(axis=1))

    def naive(self, when: When) -> Floats:
        """The last value by each origin."""
        return np.where(when.origins < 0, np.nan, self._carried[when.series, when.origins])

    def naive_error(self, series: Ints, firsts: Ints, lasts: Ints) -> Floats:
        """The seasonal naive forecast's mean absolute error within each span of steps."""
        starts = np.minimum(firsts.clip(min=0) + self.period, lasts + 1)
        total, count = self._running[:, series, lasts + 1] - self._running[:, series, starts]
        return total / count

    @property
    def first_scaled(self) -> Ints:
        """The step from which each series has such an error above zero; past its end for none."""
        return (self._running[0, :, 1:] <= 0).sum(axis=1)

    @cached_property
    def _carried(self) -> Floats:
        return carry(self.values)

    @cached_property
    def _running(self) -> Floats:
        """The sum and the count of those errors before each step."""
        errors = np.full((len(self.values), self.values.shape[1] + 1), np.nan)
        errors[:, 1 + self.period :] = (
            self.values[:, self.period :] - self.values[:, : -self.period]
        )
        return np.array([np.nan_to_num(np.abs(errors)), ~np.isnan(errors)]).cumsum(axis=2)
