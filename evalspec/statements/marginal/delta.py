"""Standard errors and intervals of predictions, and of sums of them, by the delta method."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.changes import run_sums
from evalspec.learners.family import AnyTarget
from evalspec.learners.inference import Inference
from evalspec.learners.prediction import NewRows
from evalspec.results.common import Uncertainty
from evalspec.statements.predictions import Bounded

_NUDGE = 1e-4  # Of a standard error, for a numerical derivative.
_LEAST_VARIANCE = 1e-15  # Of a direction, on the scale of correlations.
_NEGLIGIBLE = 1e-3  # A coefficient that adds less than this share of an error lends it no df.
_ROUNDING = 1e-5  # Of an error: what numerical derivatives leave of a coefficient that has no part.


@dataclass(frozen=True, eq=False)
class DeltaMethod:
    """Moves the estimates along each principal axis of their covariance.

    A quantity's *shifts* are how far it moves for one standard error along each axis, and its
    variance is the sum of their squares. Nearly collinear columns so lose no digits. A quantity
    that moves with an estimate which has no error has none either.
    """

    inference: Inference
    uncertainty: Uncertainty

    @cached_property
    def _axes(self) -> Floats:
        """Axes × estimates, in standard errors."""
        covariance, errors = self.uncertainty.covariance, self._errors
        is_lost = self._is_lost | self._is_lost[:, None]
        correlations = np.where(is_lost, np.eye(len(errors)), covariance / np.outer(errors, errors))
        variances, directions = np.linalg.eigh(correlations)
        return (directions * np.sqrt(variances.clip(min=_LEAST_VARIANCE))).T

    @cached_property
    def _steps(self) -> Floats:
        """The axes in the estimates' own units."""
        return self._axes * self._errors

    @cached_property
    def _errors(self) -> Floats:
        """The model's own stand in for those that are lost, to give their axes a scale."""
        variances = self.uncertainty.every[0]
        if self._is_lost.any():
            variances = np.where(self._is_lost, self._own_variances(), variances)
        return np.sqrt(variances).clip(min=1e-150)

    @cached_property
    def _is_lost(self) -> Bools:
        return ~np.isfinite(self.uncertainty.every[0])

    def _own_variances(self) -> Floats:
        own, estimates = self.inference.covariance.diagonal(), self.inference.estimates
        # Where it has none either, any step serves that is long enough to show what moves.
        return np.where(np.isnan(own), np.maximum(estimates**2, np.nanmax(own, initial=0)), own)

    @cached_property
    def _from_axes(self) -> Floats:
        return self._axes.T / (self._axes**2).sum(axis=1)  # The inverse, since they are orthogonal.

    def _parts(self, shifts: Floats) -> Floats:
        """How far one standard error of each estimate moves a quantity."""
        return np.tensordot(self._from_axes, shifts, 1)

    @property
    def width(self) -> int:
        return len(self._errors)

    def errors(self, shifts: Floats) -> Floats:
        """The standard errors of the quantities that have these shifts."""
        found = self._lengths(shifts)
        return np.where(self._lost_part(shifts) > _ROUNDING * found, np.nan, found)

    def _lengths(self, shifts: Floats) -> Floats:
        return np.asarray(np.linalg.norm(shifts, axis=0))

    def _lost_part(self, shifts: Floats) -> Floats | float:
        if not self._is_lost.any():
            return 0.0
        return np.asarray(np.linalg.norm(self._parts(shifts)[self._is_lost], axis=0))

    def variances(self, rows: NewRows, classes: Ints) -> Floats:
        """Of each row's mean; or, where there are several, of its chance of one of the classes."""
        every = np.arange(rows.n)
        if (gradients := self.inference.gradients(rows)) is None:
            shifts = self._by_differences(rows)[:, every, classes].T
        else:
            shifts, start = np.zeros((rows.n, self.width)), 0
            for values, rates, gains in gradients:
                own = self._from_gradients[start : (start := start + values.shape[1])]
                values = values if gains is None else values * gains[:, classes].T
                shifts += (values @ own) * rates[every, classes if rates.shape[1] > 1 else 0, None]
        absorbed = self.inference.absorbed_variances(rows)
        return np.vecdot(shifts, shifts) + (0 if absorbed is None else absorbed)

    def summed_shifts(self, rows: NewRows, weights: Floats, starts: Ints) -> Floats:
        """Axes × runs × classes, of weighted sums over the runs of rows from each of `starts`."""
        if (gradients := self.inference.gradients(rows)) is None:
            return np.add.reduceat(self._by_differences(rows) * weights[:, None], starts, axis=1)
        runs = runs_from(starts, rows.n)
        sums = [
            run_sums(values, rates * weights[:, None], runs) * (1 if gains is None else gains.T)
            for values, rates, gains in gradients
        ]
        return np.tensordot(self._from_gradients, np.concatenate(sums, axis=2), (0, 2))

    @cached_property
    def _from_gradients(self) -> Floats:
        return self.inference.from_gradients @ self._steps.T

    def _by_differences(self, rows: NewRows) -> Floats:
        """Axes × rows × classes."""
        inference = self.inference
        moved = (inference.estimates + _NUDGE * step for step in self._steps)
        found = np.array([inference.predict(rows, each).centre for each in moved])
        found -= inference.predict(rows, inference.estimates).centre
        return found.reshape(len(found), rows.n, -1) / _NUDGE

    def df(self, shifts: Floats) -> float:
        """Of one quantity: the least among the coefficients on which it rests."""
        if self.uncertainty.each_df is None or not np.isfinite(shifts).all():
            return self.uncertainty.df
        parts = np.abs(self._parts(shifts))
        return self.uncertainty.df_of(parts * (parts > _NEGLIGIBLE * self._lengths(shifts)))


def runs_from(starts: Ints, count: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise([*starts, count])]


def about_mean(target: AnyTarget, means: Floats, half: Floats) -> Bounded:
    """Symmetric in the logit of a chance, and in the log of what is positive, to stay in range."""
    from scipy.special import expit, logit

    if target.family.response == "number":
        return Bounded(means, means - half, means + half)
    if target.family.has_classes:
        reach = half / (means * (1 - means))
        lower, upper = expit(logit(means) - reach), expit(logit(means) + reach)
        is_inside = (means > 0) & (means < 1)
    else:
        lower, upper = means * np.exp(-half / means), means * np.exp(half / means)
        is_inside = means > 0
    ends = np.where(is_inside, lower, means - half), np.where(is_inside, upper, means + half)
    return Bounded(means, *ends)
