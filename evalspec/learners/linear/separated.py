"""What is left of a separated fit: the coefficients that the other rows still determine.

A level that has only one outcome sends its own coefficient to infinity. Its rows then carry no
information, and the fit is that of the rest (Geyer 2009).
"""

from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.learners.linear.space import Space
from evalspec.solvers.newton import Solution

_FLAT = 1e-7  # In an orthonormal basis, no more information than this is none.
_SETTLED = 1e-4  # A Newton step this short, in standard errors, is at the peak.
_INVOLVED = 1e-4  # A smaller part in a flat direction comes from stopping short of infinity.


class Remainder(NamedTuple):
    inverse_information: Floats  # Zero in the directions that run to infinity.
    is_infinite: Bools  # Of each estimate.


def remainder_of(fit: LinearPredictor, space: Space, to_written: Floats) -> Remainder:
    newton, theta = space.newton(fit.target), None if fit.theta is None else np.array([fit.theta])
    at = Solution(space.basis.coordinates(fit.slopes)[None], theta)
    score, information = newton.derivatives(at, newton.weights[None])
    if (family := fit.target.family).predictors == 1:  # The expected one, as in any other fit.
        by_row = family.expected_information(fit.own_linear[0], fit.theta)
        information = newton.grams.weighted((by_row * newton.weights)[None])
    sizes, directions = np.linalg.eigh(np.nan_to_num(information[0]))
    is_flat = sizes <= _FLAT * max(1, sizes[-1])
    half = directions[:, ~is_flat] / np.sqrt(sizes[~is_flat])
    parts = np.linalg.norm(directions[:, is_flat].T @ to_written, axis=0)
    is_infinite = parts > _INVOLVED * np.linalg.norm(to_written, axis=0)
    has_settled = np.linalg.norm(score[0] @ half) < _SETTLED * np.sqrt(newton.weights.mean())
    return Remainder(half @ half.T, is_infinite | (not (has_settled and is_flat.any())))
