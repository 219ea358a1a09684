"""Ridge, the lasso and the elastic net, with a penalty that is given or tuned."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.errors import FitError
from evalspec.learners.cohorts import Cohort
from evalspec.learners.fitted import Fitted
from evalspec.learners.learner import Learner
from evalspec.learners.procedure import Procedure
from evalspec.learners.screening import offered
from evalspec.learners.submodels import fit_columns
from evalspec.models.paths import Penalised, is_wide
from evalspec.models.proximal import Loss
from evalspec.models.quadratic import Penalty
from evalspec.models.sweep import Sweeps
from evalspec.resampling.samples import Sample
from evalspec.results.common import Trace

_EXTREME = 12  # A linear predictor beyond this may be the sign of separation.


class _Problem(NamedTuple):
    """A cohort's penalised problem, on the columns that any of its samples is offered."""

    cohort: Cohort
    columns: Ints
    penalised: Penalised
    estimable: Bools  # Samples × all columns.

    def slopes(self, coefficients: Floats) -> Floats:
        """Slopes of all the matrix's columns, along the last axis."""
        frame = self.cohort.frame
        slopes = coefficients
        if len(self.columns) < len(frame.owners):
            slopes = np.zeros((*coefficients.shape[:-1], len(frame.owners)))
            slopes[..., self.columns] = coefficients
        slopes[..., 0] += frame.centre
        return slopes


@dataclass(frozen=True, eq=False)
class Shrinkage(Procedure):
    """`mix` is 1 for the lasso and 0 for ridge."""

    shrinks = True

    mix: float
    penalty: float
    rivals: tuple[float, ...] = ()  # Other candidates' penalties, which lie on the same path.

    def fit_member(self, cohort: Cohort, index: int) -> Fitted:
        problem, sample, frame = self.problem(cohort), cohort[index], cohort.frame
        if self.penalty == 0:
            wanted = self._offered(cohort)[index] | ~self.scope.is_inside
            columns = np.flatnonzero(frame.columns(wanted))
            return self._finished(
                fit_columns(frame.matrix, sample, columns, self.target), problem, index
            )
        penalties = tuple(sorted({self.penalty, *self.rivals} - {0}, reverse=True))
        key = self.scope.key, self.mix, penalties
        path = cohort.cache.get(key, lambda: self.path(problem, np.array(penalties)))
        slopes = path[:, penalties.index(self.penalty)]
        if np.isnan(slopes[index]).any():
            raise FitError(f"the fit with penalty {self.penalty:g} did not converge")
        freedom = cohort.cache.get((key, self.penalty), lambda: self._freedom(problem, slopes))
        every, kept = np.arange(slopes.shape[1]), problem.estimable[index].nonzero()[0]
        fitted = Fitted(
            frame.matrix, self.target, sample, slopes[[index]], every, kept, float(freedom[index])
        )
        return self._finished(replace(fitted, separated=self._is_separated(fitted)), problem, index)

    def settle(self, sample: Sample) -> Learner:
        """Only screening is settled. The zeros of a penalty are estimates, like the rest."""
        cohort, index = self.member(sample.alone, 0)
        return replace(self, scope=self.scope.narrowed(self._offered(cohort)[index]))

    def problem(self, cohort: Cohort) -> _Problem:
        key = "penalised", self.scope.key, self.mix
        return cohort.cache.get(key, lambda: self._problem(cohort))

    def path(self, problem: _Problem, penalties: Floats, rough: bool = False) -> Floats:
        """Samples × falling penalties × the matrix's columns."""
        return problem.slopes(problem.penalised.path(penalties, rough))

    def trace(self, cohort: Cohort, index: int, penalties: Floats, chosen: int) -> Trace:
        one = self.problem(cohort if len(cohort) == 1 else cohort.only([index]))
        shown = one.penalised.penalty.applies
        coefficients = self.path(one, penalties, rough=True)[0][:, one.columns[shown]]
        scaled = coefficients * np.sqrt(one.cohort.variances[0, one.columns[shown]])
        names = cohort.frame.matrix.encoding.names
        used = np.flatnonzero(scaled.any(axis=0))
        labels = tuple(names[column] for column in one.columns[shown][used])
        return Trace("penalty", penalties, chosen, names=labels, coefficients=scaled[:, used])

    def _own_trace(self, cohort: Cohort, index: int) -> Trace | None:
        if not self.penalty:
            return None
        grid = self.problem(cohort.only([index])).penalised.grid()
        penalties = np.unique(np.r_[grid, self.penalty])[::-1]
        return self.trace(cohort, index, penalties, int(np.argmax(penalties == self.penalty)))

    def _offered(self, cohort: Cohort) -> Bools:
        return cohort.cache.get(("offered", self.scope.key), lambda: offered(self.scope, cohort))

    def _problem(self, cohort: Cohort) -> _Problem:
        frame, family = cohort.frame, self.target.family
        is_free = frame.columns(~self.scope.is_inside)
        wanted = frame.columns(self._offered(cohort)) | is_free
        columns = np.flatnonzero(wanted.any(axis=0))
        estimable = cohort.variances > 0
        estimable[:, is_free] = _unaliased(cohort, np.flatnonzero(is_free))
        scales = np.where(is_free, 1, np.sqrt(cohort.variances))
        reach = 1 / np.where(wanted & estimable, scales, np.inf)
        values = frame.values if len(columns) == len(is_free) else frame.values[:, columns]
        y, offset, moments = frame.y, frame.offset, None
        if family.is_least_squares:
            y, offset = frame.unit * np.atleast_2d(cohort.y)[0], None
            if not is_wide(len(y), (~is_free[columns]).sum()):
                both = cohort.moments(columns)
                moments = both[:, :-1, :-1], frame.unit * both[:, :-1, -1]
        loss = Loss(family, values, y, offset, cohort.shares)
        penalty = Penalty(~is_free[columns], reach[:, columns], self.mix)
        return _Problem(cohort, columns, Penalised(loss, penalty, moments), estimable)

    def _freedom(self, problem: _Problem, slopes: Floats) -> Floats:
        return problem.penalised.freedom(np.nan_to_num(slopes[:, problem.columns]), self.penalty)

    def _is_separated(self, fitted: Fitted) -> bool:
        """A penalty keeps its own coefficients finite, but not those of the other terms."""
        if self.target.family.is_least_squares:
            return False
        eta = fitted.linear(slice(None))[:, fitted.sample.present]
        if np.abs(eta).max() < _EXTREME:
            return False
        free = np.flatnonzero(
            ~np.r_[self.scope.is_inside, False][fitted.matrix.encoding.term_of_column]
        )
        with suppress(FitError):
            return fit_columns(fitted.matrix, fitted.sample, free, self.target).separated
        return False

    def _finished(self, fitted: Fitted, problem: _Problem, index: int) -> Fitted:
        owners = problem.cohort.frame.owners
        members = np.zeros(len(self.scope.is_inside) + 1, dtype=bool)
        members[owners[fitted.slopes[0] != 0]] = True
        every = np.arange(len(owners))
        is_aliased = np.zeros(len(owners), dtype=bool)
        is_aliased[fitted.columns], is_aliased[fitted.kept] = True, False
        return replace(
            fitted,
            columns=every,
            kept=every[~is_aliased],
            selected=self.scope.labels(members[:-1]),
            penalty=self.penalty,
            trace=partial(self._own_trace, problem.cohort, index),
        )


def _unaliased(cohort: Cohort, columns: Ints) -> Bools:
    """Samples × columns: those that earlier ones do not explain."""
    if len(columns) == 1 and cohort.frame.owners[0] < 0:
        return np.ones((len(cohort), 1), dtype=bool)
    sweeps = Sweeps(cohort.moments(columns))
    sweeps.use(~sweeps.wanted)
    return sweeps.swept
