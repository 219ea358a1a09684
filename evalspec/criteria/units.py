"""A score's losses, summed within each independent unit: a row, a group, or a span of time."""

from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats, Ints, numbered
from evalspec.resampling.samples import Rows, generator

_MOST_UNITS = 2000  # Enough to know a standard error to within 2%.
_SPANS = 10
_NORMAL_FROM = 100  # Degrees of freedom. They are only estimates, and from here they hardly matter.


@dataclass(frozen=True)
class UnitLosses:
    sums: Floats  # Of the weighted losses.
    weights: Floats  # 0 for a unit that was never tested.

    @property
    def mean(self) -> float:
        return float(self.sums.sum() / self.weights.sum())

    def __sub__(self, other: "UnitLosses") -> "UnitLosses":
        return UnitLosses(self.sums - other.sums, self.weights)

    def uncertainty(self) -> tuple[float, float]:
        """The variance of the mean loss, and its degrees of freedom; NaN for a single unit.

        Where a few units hold most of the variance, as a rare class's rows do, it is known only as
        well as they are many. Satterthwaite's rule then gives fewer degrees of freedom.
        """
        count = int(np.count_nonzero(self.weights))
        if count < 2:
            return np.nan, np.nan
        squares = self.weights * self.mean  # In place from here: the units may be millions of rows.
        squares -= self.sums
        squares *= squares
        if not (total := float(squares.sum())) > 0:
            return total, count - 1
        squares /= total
        total /= float(self.weights.sum()) ** 2
        df = min(count - 1, 2 / max(float(squares @ squares) - 1 / count, 1 / count))
        return total * count / (count - 1), np.inf if df >= _NORMAL_FROM else float(df)


def independent_parts(rows: Rows, positions: Ints) -> Ints:
    """Labels that cut one set of tested rows into parts whose errors are nearly independent."""
    if rows.times is not None:
        times = rows.times[positions] - rows.times[positions].min()
        return numbered(times * _SPANS // (times.max() + 1))[1]
    if rows.clusters is not None:
        return numbered(rows.clusters[positions])[1]
    return np.arange(len(positions))


def unit_labels(rows: Rows, most: int = _MOST_UNITS) -> Ints:
    """Each row's independent unit. Where there are more than `most`, they are merged at random."""
    labels = independent_parts(rows, np.arange(len(rows)))
    if (count := labels.max() + 1) <= most:
        return labels
    return generator(0, "units").integers(most, size=count).take(labels)
