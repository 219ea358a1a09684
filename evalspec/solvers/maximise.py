"""Newton's method for any smooth log-likelihood, with a watch for estimates that do not exist."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from evalspec.arrays import Floats

SETTLED = 1e-5  # Of a step's effect on any row's predictor. The error left is about its square.
_FLAT = 1e-8  # A gain in log-likelihood this small is none.
_DRIFTING = 0.05  # A step that gains nothing, yet moves a predictor so far, heads for infinity.
_LONGEST_STEP = 2.0  # Near the origin. A longer one can overshoot a peak and land on a plateau.
_MOST_STEPS = 200
_MOST_HALVINGS = 30
_WIDE = 100  # Parameters. From here on, eigenvalues take much longer than a Cholesky factor.
_SINGULAR = 1e-8  # The least eigenvalue of the information, as a share of the greatest.


class Derivatives(NamedTuple):
    log_likelihood: float
    gradient: Floats
    information: Floats


Objective: TypeAlias = Callable[[Floats], Derivatives]


@dataclass(frozen=True)
class Peak:
    point: Floats
    log_likelihood: float = np.nan
    # Where there is no peak: the direction in which the likelihood was still rising.
    drift: Floats | None = None
    gain: float = 0.0  # What one more step promised.
    is_unique: bool = True


def maximise(
    objective: Objective, start: Floats, extents: Floats, unit: float = 1, settled: float = SETTLED
) -> Peak:
    """The parameters must be on like scales.

    `extents` has the most that a unit of each moves a row's predictor, and `unit` is the mean
    weight of a row.
    """
    point, here = start, objective(start)
    if not _is_finite(here):
        raise FloatingPointError("the likelihood is not finite where the search starts")
    for _ in range(_MOST_STEPS):
        step, is_regular = positive_solution(here.information, here.gradient)
        gain, movement = float(step @ here.gradient) / 2, extents @ np.abs(step)
        if movement < settled or (gain < _FLAT * unit and movement < _DRIFTING):
            return Peak(point + step, here.log_likelihood + gain, is_unique=is_regular)
        if gain < _FLAT * unit or not (found := _ascend(objective, point, step, here)):
            break
        point, here = found
    return Peak(point, here.log_likelihood, step, gain / unit)


def positive_inverse(information: Floats) -> tuple[Floats, bool]:
    """The inverse, with any upward curvature turned down; and whether the matrix was regular."""
    if found := _cholesky(information):
        from scipy.linalg.lapack import dpotri

        upper = dpotri(found[0], overwrite_c=True)[0]
        return upper + np.triu(upper, 1).T, found[1]
    values, axes = np.linalg.eigh(information)
    greatest = np.abs(values).max(initial=1e-200)
    inverse = (axes / np.abs(values).clip(min=1e-15 * greatest)) @ axes.T
    return inverse, bool((values > _SINGULAR * greatest).all())


def positive_solution(information: Floats, gradient: Floats) -> tuple[Floats, bool]:
    """As `positive_inverse`, times the gradient."""
    if found := _cholesky(information):
        from scipy.linalg.lapack import dpotrs

        return dpotrs(found[0], gradient)[0], found[1]
    inverse, is_regular = positive_inverse(information)
    return inverse @ gradient, is_regular


def _cholesky(information: Floats) -> tuple[Floats, bool] | None:
    """The upper factor of a wide matrix that is positive, and whether that is regular."""
    if len(information) < _WIDE:
        return None
    from scipy.linalg.lapack import dlange, dpocon, dpotrf

    upper, failed = dpotrf(information.T)
    share = 0 if failed else dpocon(upper, dlange("1", information.T))[0]
    return (upper, bool(share > _SINGULAR)) if share > 1e-15 else None


def _ascend(
    objective: Objective, point: Floats, step: Floats, here: Derivatives
) -> tuple[Floats, Derivatives] | None:
    step = step * min(1, max(_LONGEST_STEP, np.abs(point).max()) / np.abs(step).max())
    least = here.log_likelihood - 1e-13 * abs(here.log_likelihood)
    for _ in range(_MOST_HALVINGS):
        there = objective(point + step)
        if there.log_likelihood >= least and _is_finite(there):
            return point + step, there
        step = step / 2
    return None


def _is_finite(found: Derivatives) -> bool:
    return bool(np.isfinite(found.log_likelihood + found.information.sum()))
