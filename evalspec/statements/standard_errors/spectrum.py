"""What serial correlation adds to the variances of a regression's estimates.

The cosine transform makes a stationary series nearly independent, with its spectrum for variances.
So the restricted likelihood of any spectrum is a weighted regression, and one product gives those
of a whole grid of ARMA processes. It allows for the correlation that the fit itself removes from
the residuals, which is what leaves Newey-West's errors short. Each process then counts by its
posterior chance, and their disagreement gives the degrees of freedom.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.spreading import PASS, in_parts

_MOST_BINS = 512  # Of neighbouring frequencies, which share a value of the spectrum.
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


def cosines(series: Floats) -> Floats:
    """The cosine transform of each column, which keeps all sums of squares and of products."""
    from scipy.fft import dct

    columns, found = series.T, np.empty(series.shape, order="F")

    def fill(some: slice) -> None:
        found.T[some] = dct(columns[some], norm="ortho")

    in_parts(fill, len(columns), 20 * PASS * len(series))
    return found


def serial_excess(residuals: Floats, regressors: Floats, loadings: Floats, few: int) -> Serial:
    """The errors move the estimates by `errors @ loadings`. All three are given as `cosines`.

    The `regressors`, which are orthonormal, have been taken out of the `residuals`.
    """
    n, spare = len(residuals), len(residuals) - regressors.shape[1]
    starts = _bins(n)
    spectra, priors = _processes(n)
    spectra, chances = _posterior(spectra, priors, residuals, _smoothest(regressors), spare)
    sizes = np.diff(starts, append=n)
    spectra = spectra * _band_ratios(chances @ spectra, residuals, regressors)
    white = residuals @ residuals / spare
    squares = np.add.reduceat(loadings**2, starts)
    plain = white * squares.sum(axis=0)
    variances = (spectra @ squares).clip(min=np.finfo(float).tiny)
    spread = chances @ (np.log(variances) - chances @ np.log(variances)) ** 2
    df = 1 / (spread / _DF_BY_SPREAD + 1 / (_BAND if n > 2 * _BAND else spare))
    # Precisions are averaged, as they are in a t distribution.
    excess = (1 / (chances @ (1 / variances)) - plain).clip(min=0)
    above = np.repeat((1 / (chances @ (1 / spectra)) - white).clip(min=0), sizes)
    return Serial(excess, plain, df, (loadings.T[:few] * above) @ loadings[:, :few])


def _bins(n: int) -> Ints:
    """Where each starts. The lowest frequencies matter most, and have one each."""
    if n <= _MOST_BINS:
        return np.arange(n)
    return np.unique((n * (np.arange(_MOST_BINS) / _MOST_BINS) ** 2).astype(np.intp))


def _smoothest(regressors: Floats) -> Floats:
    if regressors.shape[1] <= _MOST_REGRESSORS:
        return regressors
    smoothness = (regressors.T / np.arange(1, len(regressors) + 1)) @ regressors
    return regressors @ np.linalg.eigh(smoothness)[1][:, -_MOST_REGRESSORS:]


def _posterior(
    spectra: Floats, priors: Floats, residuals: Floats, regressors: Floats, spare: int
) -> tuple[Floats, Floats]:
    """The spectra, each on the scale that fits it, and their chances."""
    n, starts = len(residuals), _bins(len(residuals))
    columns = np.vstack([regressors.T, residuals / np.linalg.norm(residuals)]).T
    products = np.array([(each.T @ each).ravel() for each in np.split(columns, starts[1:])])
    grams = ((1 / spectra) @ products).reshape(len(spectra), columns.shape[1], -1)
    pivots = 2 * np.log(np.diagonal(np.linalg.cholesky(grams), axis1=1, axis2=2))
    volume = np.log(spectra) @ np.diff(starts, append=n) + pivots[:, :-1].sum(axis=1)
    logs = np.log(priors) - (volume + (n - regressors.shape[1]) * pivots[:, -1]) / 2
    chances = np.exp(logs - logs.max())
    scales = np.exp(pivots[:, -1]) * (residuals @ residuals) / spare
    return spectra * scales[:, None], chances / chances.sum()


def _band_ratios(spectrum: Floats, residuals: Floats, regressors: Floats) -> Floats:
    """What a long series shows in each wide band of frequencies, over what the processes expect."""
    n, starts = len(residuals), _bins(len(residuals))
    if n <= 2 * _BAND:
        return np.ones(len(starts))
    bands = np.sqrt(np.minimum(starts, n - _BAND) / _BAND).astype(np.intp)
    bands = np.minimum(bands, max(1, int(np.sqrt(n / _BAND)) - 1))
    seen = np.add.reduceat(residuals**2, starts) / spectrum
    expected = np.add.reduceat(1 - np.einsum("ij,ij->i", regressors, regressors), starts)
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
