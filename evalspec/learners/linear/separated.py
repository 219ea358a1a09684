"""What is left of a separated fit: the coefficients that the other rows still determine.

A level that has only one outcome sends its own coefficient to infinity. Its rows then carry no
information, and the fit is that of the rest (Geyer 2009).
"""

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.learners.linear.space import Space
from evalspec.solvers.newton import Solution
from evalspec.solvers.remainder import Remainder, remainder


def remainder_of(fit: LinearPredictor, space: Space, to_written: Floats) -> Remainder:
    newton, theta = space.newton(fit.target), None if fit.theta is None else np.array([fit.theta])
    at = Solution(space.basis.coordinates(fit.slopes)[None], theta)
    score, information = newton.derivatives(at, newton.weights[None])
    if (family := fit.target.family).predictors == 1:  # The expected one, as in any other fit.
        by_row = family.expected_information(fit.own_linear[0], fit.theta)
        information = newton.grams.weighted((by_row * newton.weights)[None])
    return remainder(score[0], information[0], to_written, newton.weights.mean())
