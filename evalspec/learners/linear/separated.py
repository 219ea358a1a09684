"""What is left of a separated fit: the coefficients that the other rows still determine.

A level that has only one outcome sends its own coefficient to infinity. Its rows then carry no
information, and the fit is that of the rest (Geyer 2009).
"""

from evalspec.arrays import Floats
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.learners.linear.space import Space
from evalspec.solvers.remainder import Remainder, remainder


def remainder_of(fit: LinearPredictor, space: Space, to_written: Floats) -> Remainder:
    score, information = space.derivatives(fit.target, fit.theta, fit.slopes)
    return remainder(score, information, to_written, space.response(fit.target)[1].mean())
