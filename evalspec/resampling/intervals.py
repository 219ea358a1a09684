"""Confidence intervals from bootstrap draws, each end with its Monte Carlo error.

The error of an end is the standard deviation, over seeds, that the delta method gives it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from evalspec.arrays import Floats

_NORMAL = NormalDist()
_TIED = 1e-11  # Draws this close, as a share of their spread, differ by rounding alone.
_LEAST_TAIL = 1e-15  # One less a smaller tail would round to 1.
_FEWEST_BEYOND = 5  # Draws that must lie beyond a quantile for `calibrated` to rely on it.


@dataclass(frozen=True)
class Evidence:
    """What is known of one statistic. Each kind of interval reads the parts that it needs."""

    estimate: float
    draws: Floats  # Finite, and at least two.
    acceleration: float = np.nan
    shortfall: tuple[float, float] = (1.0, np.inf)  # A factor, and degrees of freedom.
    scale: float = np.nan  # A standard error from a formula, for the data
    scales: Floats | None = None  # and for each draw.

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.draws)

    @cached_property
    def tolerance(self) -> float:
        spread = self.ordered[-2] - self.ordered[1]
        return _TIED * abs(spread) + 4 * float(np.spacing(abs(self.estimate)))

    @cached_property
    def distinct(self) -> int:
        return 1 + int(np.count_nonzero(np.diff(self.ordered) > self.tolerance))

    @cached_property
    def deviations(self) -> Floats:
        return self.draws - self.estimate - self.bias

    @cached_property
    def bias(self) -> float:
        return float(np.mean(self.draws - self.estimate))

    @cached_property
    def se(self) -> float:
        unit = np.abs(self.deviations).max()  # Squares of very large or small draws would not fit.
        return float(unit and unit * np.std(self.deviations / unit, ddof=1))

    @cached_property
    def influence_on_se(self) -> Floats:
        """Each draw's influence on the standard error, in standard errors."""
        return (self.deviations / (self.se or 1)) ** 2 / 2

    @property
    def se_error(self) -> float:
        return self.se * _error_of_mean(self.influence_on_se)


@dataclass(frozen=True)
class End:
    value: float
    error: float
    is_extreme: bool = False  # It lies at or beyond the outermost draws.


def _error_of_mean(values: Floats) -> float:
    return float(np.std(values) / np.sqrt(len(values)))


def _quantile(ordered: Floats, share: float) -> float:
    """As in R's boot: draw (R + 1)·share, interpolated on the normal scale."""
    count = len(ordered)
    rank = int((count + 1) * share)
    if not 1 <= rank < count:
        return float(ordered[0 if rank < 1 else -1])
    low, wanted, high = map(_NORMAL.inv_cdf, (rank / (count + 1), share, (rank + 1) / (count + 1)))
    below, above = ordered[rank - 1 : rank + 1]
    return float(below + (wanted - low) / (high - low) * (above - below))


def _end_at(ordered: Floats, share: float, share_error: float | None = None) -> End:
    """`share_error` is the Monte Carlo error of the share of draws that lie below the end."""
    count = len(ordered)
    if share_error is None:
        share_error = np.sqrt(share * (1 - share) / count)
    share_error = max(share_error, 1 / count)
    outermost = 1 / (count + 1)
    # The slope is taken on the normal scale, where a tail is nearly straight.
    z, edge = _NORMAL.inv_cdf(np.clip(share, outermost, 1 - outermost)), -_NORMAL.inv_cdf(outermost)
    share_error /= _NORMAL.pdf(z)
    low, high = np.clip([z - 2 * share_error, z + 2 * share_error], -edge, edge)
    rise = _quantile(ordered, _NORMAL.cdf(high)) - _quantile(ordered, _NORMAL.cdf(low))
    is_extreme = min(share, 1 - share) <= outermost
    return End(_quantile(ordered, share), float(rise / (high - low) * share_error), is_extreme)


def _percentile(evidence: Evidence, tail: float) -> End:
    return _end_at(evidence.ordered, tail)


def _basic(evidence: Evidence, tail: float) -> End:
    end = _end_at(evidence.ordered, 1 - tail)
    return End(2 * evidence.estimate - end.value, end.error, end.is_extreme)


def _normal(evidence: Evidence, tail: float) -> End:
    z, se = _NORMAL.inv_cdf(tail), evidence.se
    error = se * _error_of_mean(z * evidence.influence_on_se - evidence.deviations / se)
    return End(evidence.estimate - evidence.bias + z * se, error)


def _bca(evidence: Evidence, tail: float) -> End | None:
    gaps, acceleration = evidence.ordered - evidence.estimate, evidence.acceleration
    below = np.where(np.abs(gaps) <= evidence.tolerance, 0.5, gaps < 0)
    if not 0 < below.mean() < 1:
        return None
    z0 = _NORMAL.inv_cdf(below.mean())
    shifted = z0 + _NORMAL.inv_cdf(tail)
    if not (denominator := 1 - acceleration * shifted) > 0:
        return None
    z = z0 + shifted / denominator
    share = _NORMAL.cdf(z)
    # The same draws give the bias correction, so it moves with the seed too.
    via_bias = _NORMAL.pdf(z) * (1 + denominator**-2) / _NORMAL.pdf(z0) * below
    is_beneath = np.arange(len(gaps)) < share * len(gaps)
    return _end_at(evidence.ordered, share, _error_of_mean(via_bias - is_beneath))


def _studentized(evidence: Evidence, tail: float) -> End | None:
    assert evidence.scales is not None
    gaps = evidence.draws - evidence.estimate
    with np.errstate(all="ignore"):
        pivots = np.where(np.abs(gaps) <= evidence.tolerance, 0, gaps / evidence.scales)
        end = _end_at(np.sort(pivots), 1 - tail)
    if not (evidence.scale > 0 and np.isfinite(end.value + end.error)) or np.isnan(pivots).any():
        return None
    value = evidence.estimate - evidence.scale * end.value
    return End(value, evidence.scale * end.error, end.is_extreme)


def _calibrated(evidence: Evidence, tail: float) -> End | None:
    from scipy.special import stdtrit

    factor, df = evidence.shortfall
    ordered, wanted = evidence.ordered, factor * stdtrit(df, tail)
    if not np.isfinite(wanted):
        return None
    # Past the last few draws, the tail is continued as a normal one would go on.
    furthest = -_NORMAL.inv_cdf(min(_FEWEST_BEYOND / len(ordered), tail, 1 - tail))
    stretch = max(1, abs(wanted) / furthest)
    end, middle = _end_at(ordered, _NORMAL.cdf(wanted / stretch)), _quantile(ordered, 0.5)
    return End(middle + stretch * (end.value - middle), stretch * end.error, end.is_extreme)


@dataclass(frozen=True)
class Interval:
    description: str
    # The end that has this share of the confidence below it; None where it is undefined.
    end: Callable[[Evidence, float], End | None]
    needs_jackknife: bool = False

    def ends(self, evidence: Evidence, level: float) -> tuple[End, End] | None:
        tail = max((1 - level) / 2, _LEAST_TAIL)
        lower, upper = self.end(evidence, tail), self.end(evidence, 1 - tail)
        return (lower, upper) if lower and upper else None


INTERVALS = {
    "bca": Interval("BCa (percentiles corrected for bias and skew)", _bca, needs_jackknife=True),
    "percentile": Interval("percentiles of the replicates", _percentile),
    "basic": Interval("basic (percentiles reflected about the estimate)", _basic),
    "normal": Interval("normal, corrected for bias", _normal),
    "studentized": Interval("studentized (bootstrap-t)", _studentized),
    "calibrated": Interval(
        "calibrated (percentiles, widened to hold their level)",
        _calibrated,
        needs_jackknife=True,
    ),
}
