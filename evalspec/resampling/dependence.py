"""Dependent rows: whether a series has them, how long blocks must be, and what resamples miss."""

from collections.abc import Callable, Iterable, Sequence
from statistics import NormalDist

import numpy as np

from evalspec.arrays import Floats, Ints

_STRONG = 0.2  # From here on, ignoring a correlation leaves a mean's standard error 18% short.
_FALSE_ALARMS = 0.005  # The chance of a warning where all the series are independent.
_LONGEST_TESTED = 10_000  # Rows. So many are ample to show a strong correlation.
_UNIT_ROOT = 22  # The residuals of one random walk on another stay below this 9 times in 10.
_MOST_PERSISTENT = 0.97  # Nearer to a unit root, the correction grows without bound.


def strongest_correlation(series: Iterable[Floats], parts: Sequence[Ints]) -> float | None:
    """The greatest correlation of a series with its own past; None unless one is clearly strong.

    Each is tested within each of `parts`, which are sets of rows, and its NaNs are skipped. The
    correlation is that of ranks, so that two outliers side by side do not pass for one.
    """
    correlations, tests = [], 0
    for each in series:
        for part in parts:
            values = each[part[:_LONGEST_TESTED]]
            values = values[~np.isnan(values)]
            tests += 1
            # Ranking takes a sort, which the plain correlation nearly always spares.
            if len(values) >= 10 and _lag_one(values) > _STRONG / 4:
                correlations.append((_lag_one(_ranks(values)), len(values)))
    bar = -NormalDist().inv_cdf(_FALSE_ALARMS / max(1, tests))
    return max((r for r, n in correlations if r > max(_STRONG, bar / np.sqrt(n))), default=None)


def is_random_walk(residuals: Floats) -> bool:
    """Whether they are persistent, and Dickey and Fuller's n(1 − ρ) cannot rule out a unit root."""
    n = len(residuals)
    return n >= 20 and n * (1 - _lag_one(residuals)) < min(_UNIT_ROOT, n / 3)


def _ranks(values: Floats) -> Floats:
    _, codes, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (ties.cumsum() - ties / 2)[codes]


def _lag_one(series: Floats) -> float:
    centred = series - series.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred)) if np.ptp(series) else 0.0


def block_length(series: Floats, is_stationary: bool) -> int:
    """Politis and White's (2004) length, with Patton, Politis and White's (2009) constants."""
    n = len(series)
    if not np.ptp(series):
        return 1
    run = max(5, int(np.ceil(np.sqrt(np.log10(n)))))
    widest = int(np.ceil(np.sqrt(n))) + run
    correlations = _autocorrelations(series, widest + run)
    is_small = np.abs(correlations[1:]) < 2 * np.sqrt(np.log10(n) / n)
    # The lag after which `run` correlations in a row are negligible.
    quiet = np.flatnonzero(np.convolve(is_small, np.ones(run), "valid") == run)
    width = min(widest, 2 * max(1, quiet[0])) if len(quiet) else widest
    lags = np.arange(1, width + 1)
    tapered = np.minimum(1, 2 * (1 - lags / width)) * correlations[lags]
    bias, long_run = 2 * lags @ tapered, max(abs(1 + 2 * tapered.sum()), 1e-12)
    best = (2 * (bias / long_run) ** 2 / (2 if is_stationary else 4 / 3) * n) ** (1 / 3)
    return max(1, round(min(best, 3 * np.sqrt(n), n / 3)))


def _autocorrelations(series: Floats, last: int) -> Floats:
    centred = (series - series.mean()) / np.ptp(series)
    size = 1 << (len(series) + last).bit_length()
    covariances = np.fft.irfft(np.abs(np.fft.rfft(centred, size)) ** 2, size)[: last + 1]
    return covariances / covariances[0]


def unit_shortfall(influence: Floats, units: int, strata: int) -> tuple[float, float]:
    """How far a bootstrap of independent units falls short, and its degrees of freedom.

    Its variance divides by the units, not by those less the means. And it is the noisier, the
    more a few units dominate the statistic's `influence`: the df are Satterthwaite's.
    """
    squares = (influence / (np.abs(influence).max() or 1)) ** 2
    noise, spare = len(squares) * squares.var(), max(1, units - strata)
    df = min(spare, 2 * squares.sum() ** 2 / noise) if noise > 0 else spare
    return float(np.sqrt(units / spare)), max(2.0, float(df))


def block_shortfall(influence: Floats, kernel: Callable[[Floats], Floats]) -> tuple[float, float]:
    """How far a block bootstrap's standard error falls short, and its degrees of freedom.

    Blocks lose the dependence across their ends, and they see deviations only from the sample's
    own mean. Both losses are worked out for the AR(1) process that is nearest to the statistic's
    `influence` series. `kernel` gives the share of the covariance at each lag that blocks keep.
    """
    n = len(influence)
    observed = _lag_one(influence)
    # A sample's correlation is too low by about (1 + 4φ)/n.
    phi = float(np.clip(observed + (1 + 4 * observed) / n, 0, _MOST_PERSISTENT))
    lags = np.arange(1.0, n)
    pairs, kept, correlations = 1 - lags / n, kernel(lags), phi**lags
    true = 1 + 2 * pairs @ correlations
    seen = 1 - true / n + 2 * (pairs * kept) @ (correlations - true / n)
    # The variance estimate is as noisy as a mean of this many squares.
    smoothed = np.r_[kept[::-1], 1, kept]
    df = n / max(smoothed @ smoothed, (1 + phi**2) / (1 - phi**2) + 2 / (1 - phi**2))
    return float(np.sqrt(true / seen)), max(2.0, float(df))
