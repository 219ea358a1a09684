"""What serial correlation adds to the variances of a regression's estimates.

The cosine transform makes a stationary series nearly independent, with its spectrum for variances.
So the restricted likelihood of any spectrum is a weighted regression, and one product gives those
of a whole grid of ARMA processes. It allows for the correlation that the fit itself removes from
the residuals, which is what leaves Newey-West's errors short. Each process then counts by its
posterior chance, and their disagreement gives the degrees of freedom.
"""

from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.spreading import PASS, in_parts

_MOST_BINS = 512  # Of neighbouring frequencies, which share a value of the spectrum.
_LONG = 100_000  # Times. A longer series is taken in single precision, and its bins are condensed.
_VERY_LONG = 500_000  # A user would wait for a longer one whose length has a large prime factor.
_MOST_REGRESSORS = 24  # The smoothest ones. The rest hide little of a correlation.
_BAND = 200  # Frequencies. So many measure the spectrum well enough to overrule the processes.
_PERIODS = (4, 5, 6, 7, 12, 24, 52)
_FEWEST_CYCLES = 3
# A series spans at least so many times its memory, 1/(1 − φ). Else it passes for a random walk.
_FEWEST_MEMORIES = 5
# A mean of ν squares has a logarithm of variance 2/ν. But the posterior's long tail is not a t's,
# and in simulations this figure gives the intervals their level.
_DF_BY_SPREAD = 2.6

_Kind = tuple[Floats, Floats]  # Processes of one kind: their spectra, and their prior weights.


class Serial(NamedTuple):
    excess: Floats  # Of each estimate's variance over `plain`; never negative.
    plain: Floats  # The variances, were the series white noise.
    df: Floats
    shape: Floats  # The excess as a covariance, of the first few estimates.


class Bins(NamedTuple):
    """Where the rows of some `cosines` stand among the frequencies of `n` times."""

    n: int
    starts: Ints  # The first row of each bin.
    sizes: Floats  # How many times' worth each bin has.
    frequencies: Floats  # Of each row, from 0.


def cosines(*matrices: Floats) -> tuple[Bins, list[Floats]]:
    """The cosine transform of each column, which keeps all sums of squares and of products.

    Only those sums within each bin are ever needed, so a long series keeps no more than gives them.
    """
    from scipy.fft import dct

    n, columns = len(matrices[0]), [column for each in matrices for column in each.T]
    length = _quick_length(n)
    stays, crosses = _fold(length - n)
    # Single precision halves the time and memory, and moves no error before its sixth digit.
    found = np.zeros((len(columns), length), np.float32 if n > _LONG else np.float64)
    scales = np.array([np.sqrt(each @ each) or 1 for each in columns])

    def fill(some: slice) -> None:
        for own, column, scale in zip(found[some], columns[some], scales[some], strict=True):
            np.multiply(column, 1 / scale, out=own[:n])
            last = own[2 * n - length : n][::-1]
            own[n:] = last * crosses
            last *= stays
            own[:] = dct(own, norm="ortho", overwrite_x=True)

    in_parts(fill, len(columns), 20 * PASS * length)
    starts, rows = _bins(n) * length // n, found.T
    sizes = counts = np.diff(starts, append=length)
    if n > _LONG:
        whole = np.split(rows, starts[1:])
        parts: list[Any] = [np.linalg.qr(e, "r") if len(e) > len(columns) else e for e in whole]
        rows, counts = np.vstack(parts, dtype=float), np.minimum(sizes, len(columns))
    np.multiply(rows, scales, out=rows)
    steps = np.repeat(sizes / counts, counts)
    bins = Bins(n, counts.cumsum() - counts, sizes * n / length, steps.cumsum() - (steps + 1) / 2)
    return bins, np.split(rows, np.cumsum([each.shape[1] for each in matrices[:-1]]), axis=1)


def _quick_length(n: int) -> int:
    """A large prime factor makes the transform ten times as slow. A `_fold` needs some room."""
    from scipy.fft import next_fast_len

    is_kept = n <= _VERY_LONG or next_fast_len(n, real=True) == n
    return n if is_kept else int(next_fast_len(n + n // 20, real=True))


def _fold(count: int) -> tuple[Floats, Floats]:
    """Shares a series' last values with as many beyond its end, as a local cosine basis does.

    That keeps all sums of squares and of products. Zeros would too, but the jump down to them would
    pass for a part of the spectrum.
    """
    angles = np.pi / 4 * (1 - np.sin(np.pi / 2 * (np.arange(count) + 0.5) / max(1, count)))
    return np.cos(angles), np.sin(angles)


def serial_excess(
    bins: Bins, residuals: Floats, regressors: Floats, loadings: Floats, few: int
) -> Serial:
    """The errors move the estimates by `errors @ loadings`. All three are given as `cosines`.

    The `regressors`, which are orthonormal, have been taken out of the `residuals`.
    """
    n, spare = bins.n, bins.n - regressors.shape[1]
    spectra, chances = _posterior(bins, residuals, _smoothest(bins, regressors), spare)
    spectra = spectra * _band_ratios(bins, chances @ spectra, residuals, regressors)
    white = residuals @ residuals / spare
    squares = np.add.reduceat(loadings**2, bins.starts)
    plain = white * squares.sum(axis=0)
    variances = (spectra @ squares).clip(min=np.finfo(float).tiny)
    spread = chances @ (np.log(variances) - chances @ np.log(variances)) ** 2
    df = 1 / (spread / _DF_BY_SPREAD + 1 / (_BAND if n > 2 * _BAND else spare))
    # Precisions are averaged, as they are in a t distribution.
    excess = (1 / (chances @ (1 / variances)) - plain).clip(min=0)
    above = (1 / (chances @ (1 / spectra)) - white).clip(min=0)
    above = np.repeat(above, np.diff(bins.starts, append=len(residuals)))
    return Serial(excess, plain, df, (loadings.T[:few] * above) @ loadings[:, :few])


def _bins(n: int) -> Ints:
    """Where each starts. The lowest frequencies matter most, and have one each."""
    if n <= _MOST_BINS:
        return np.arange(n)
    return np.unique((n * (np.arange(_MOST_BINS) / _MOST_BINS) ** 2).astype(np.intp))


def _smoothest(bins: Bins, regressors: Floats) -> Floats:
    if regressors.shape[1] <= _MOST_REGRESSORS:
        return regressors
    smoothness = (regressors.T / (bins.frequencies + 1)) @ regressors
    return regressors @ np.linalg.eigh(smoothness)[1][:, -_MOST_REGRESSORS:]


def _posterior(
    bins: Bins, residuals: Floats, regressors: Floats, spare: int
) -> tuple[Floats, Floats]:
    """The spectra, each on the scale that fits it, and their chances."""
    (n, starts, sizes, _), (spectra, priors) = bins, _processes(bins.n)
    columns = np.vstack([regressors.T, residuals / np.linalg.norm(residuals)]).T
    products = np.array([(each.T @ each).ravel() for each in np.split(columns, starts[1:])])
    grams = ((1 / spectra) @ products).reshape(len(spectra), columns.shape[1], -1)
    pivots = 2 * np.log(np.diagonal(np.linalg.cholesky(grams), axis1=1, axis2=2))
    volume = np.log(spectra) @ sizes + pivots[:, :-1].sum(axis=1)
    logs = np.log(priors) - (volume + (n - regressors.shape[1]) * pivots[:, -1]) / 2
    chances = np.exp(logs - logs.max())
    scales = np.exp(pivots[:, -1]) * (residuals @ residuals) / spare
    return spectra * scales[:, None], chances / chances.sum()


def _band_ratios(bins: Bins, spectrum: Floats, residuals: Floats, regressors: Floats) -> Floats:
    """What a long series shows in each wide band of frequencies, over what the processes expect."""
    n, starts = bins.n, _bins(bins.n)
    if n <= 2 * _BAND:
        return np.ones(len(starts))
    bands = np.sqrt(np.minimum(starts, n - _BAND) / _BAND).astype(np.intp)
    bands = np.minimum(bands, max(1, int(np.sqrt(n / _BAND)) - 1))
    seen = np.add.reduceat(residuals**2, bins.starts) / spectrum
    expected = bins.sizes - np.add.reduceat(np.vecdot(regressors, regressors), bins.starts)
    return ((np.bincount(bands, seen) + 1) / (np.bincount(bands, expected) + 1))[bands]


@lru_cache(maxsize=2)
def _processes(n: int) -> tuple[Floats, Floats]:
    """Processes × bins, and each one's chance beforehand. A simpler kind has more."""
    starts = _bins(n)
    centres = (starts + np.append(starts[1:], n) - 1) / 2
    shift = np.exp(1j * np.pi * np.maximum(centres, 0.5) / n)

    def gain(coefficients: Floats, lag: int = 1) -> Floats:
        return np.abs(1 - coefficients[:, None] * shift**lag) ** 2

    def crossed(first: _Kind, second: _Kind) -> _Kind:
        spectra = (first[0][:, None] * second[0]).reshape(-1, len(shift))
        return spectra, np.outer(first[1], second[1]).ravel()

    def autoregressions(coefficients: Floats, lag: int = 1) -> _Kind:
        return 1 / gain(coefficients, lag), 1 - coefficients**2

    # Evenly spaced on Fisher's scale, and weighted to be even on the correlation's own.
    reach = np.arctanh(np.clip(1 - _FEWEST_MEMORIES / n, 0.7, 0.999))
    fine, coarse = (np.tanh(np.arange(reach, -1, -step)) for step in (0.05, 0.2))
    seconds = np.array([-0.8, -0.6, -0.4, -0.2, 0.2, 0.4, 0.6, 0.8])
    arma = crossed(autoregressions(coarse), (gain(seconds), 1 - seconds**2))
    ar2 = [1 - a * (1 - b) * shift - b * shift**2 for a, b in product(coarse, seconds)]
    kinds = [
        (0.16, autoregressions(np.zeros(1))),
        (0.4, autoregressions(fine)),
        (0.32, arma),
        (0.04, (1 / np.abs(ar2) ** 2, arma[1])),
    ]
    seasonal = np.array([0.3, 0.45, 0.6, 0.7, 0.8, 0.9])
    kinds += [
        (0.08 / len(_PERIODS), crossed(autoregressions(coarse), autoregressions(seasonal, period)))
        for period in _PERIODS
        if n >= _FEWEST_CYCLES * period
    ]
    priors = [share * weights / weights.sum() for share, (_, weights) in kinds]
    return np.vstack([spectra for _, (spectra, _) in kinds]), np.concatenate(priors)
