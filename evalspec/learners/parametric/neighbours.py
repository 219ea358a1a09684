"""Which terms, added to a fit or dropped from it, could give the best likelihood.

The derivatives of the model of all the terms, at the fit, give a Newton step for every move.
Where the curvature is steady, the true change in the likelihood is within a factor of exp(m) of
what the step promises, if that moves no predictor by more than m. A long step gives only the least
change: one outlying row can hold it back, and then cease to matter.
"""

from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.learners.parametric.learner import ParametricFit
from evalspec.learners.parametric.model import LikelihoodModel
from evalspec.resampling.samples import Sample
from evalspec.solvers.maximise import Objective, positive_inverse

_MARGIN = 1.1
_SHORT_IN, _SHORT_OUT = 0.4, 3.0  # The longest steps, to add a term and to drop one, that bound it.
_SAME = 1e-6  # Log-likelihoods so close are those of one model.


class Neighbours:
    def __init__(self, whole: LikelihoodModel, sample: Sample, labels: list[str]) -> None:
        """`labels` are those of the terms that may move."""
        self._whole, self._sample, written = whole, sample, whole.written
        self._places = {name: place for place, name in enumerate(written.names)}
        terms = np.array([each or "" for each in written.terms])
        self._columns = [np.flatnonzero(terms == label) for label in labels]

    @cached_property
    def _objective(self) -> Objective:
        return self._whole.objective(self._sample)

    @cached_property
    def _to_point(self) -> Floats:
        """From the coefficients as written. Other parameters come last, and stay as they are."""
        written = self._whole.written.from_point
        found, count = np.eye(len(written)), written.shape[1]
        found[:count, :count] = np.linalg.inv(written[:count])
        return found

    def contending(self, fit: ParametricFit, movable: Bools) -> Bools:
        """The `movable` terms, less those that another of the same size is sure to beat."""
        names, values, _ = fit.coefficients
        is_known = all(name in self._places for name in names) and np.isfinite(values).all()
        if fit.separated or not is_known or self._whole.written.is_aliased.any():
            return movable
        to_point = self._to_point
        used = np.r_[[self._places[name] for name in names], len(self._places) : len(to_point)]
        used, estimates = used.astype(np.intp), np.zeros(len(to_point))
        estimates[used] = np.r_[values, fit.peak.point[len(names) :]]
        here = self._objective(estimates @ to_point)
        gradient, information = to_point @ here.gradient, to_point @ here.information @ to_point.T
        is_same = abs(here.log_likelihood - fit.peak.log_likelihood) < _SAME
        if not (is_same and positive_inverse(here.information)[1]):
            return movable
        inverse = np.zeros(information.shape)
        inverse[np.ix_(used, used)] = np.linalg.inv(information[np.ix_(used, used)])
        terms = [term for term in np.flatnonzero(movable) if len(self._columns[term])]
        sizes, (least, most) = np.zeros(len(terms)), np.zeros((2, len(terms)))
        for index, term in enumerate(terms):
            own = self._columns[term]
            sizes[index] = len(own) * (-1 if (is_in := own[0] in used) else 1)
            step = (
                _out(own, estimates, inverse) if is_in else _in(own, gradient, information, inverse)
            )
            gain = np.sign(sizes[index]) * abs(step @ information @ step)
            reach = float(np.abs(step @ to_point) @ self._whole.extents)
            factor = _MARGIN * np.exp(min(reach, 100))
            is_short = reach < (_SHORT_OUT if is_in else _SHORT_IN)
            farthest = gain * factor if is_short else sizes[index] * np.inf
            least[index], most[index] = sorted([gain / factor, farthest])
        is_beaten = (sizes[:, None] == sizes) & (most[:, None] + _SAME < least)
        contending = movable.copy()
        contending[terms] = ~is_beaten.any(axis=1)
        return contending


def _out(own: Ints, estimates: Floats, inverse: Floats) -> Floats:
    return -inverse[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], estimates[own])


def _in(own: Ints, gradient: Floats, information: Floats, inverse: Floats) -> Floats:
    directions = -inverse @ information[:, own]
    directions[own] = np.eye(len(own))
    return directions @ np.linalg.solve(information[own] @ directions, gradient[own])
