"""Ridge, the lasso and the elastic net, with a penalty that is given or tuned."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.errors import FitError
from evalspec.factored import selected
from evalspec.learners.learner import Learner
from evalspec.learners.linear.cohorts import Cohort
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.model import need_more_rows_than
from evalspec.learners.linear.procedure import Procedure
from evalspec.learners.linear.screening import offered
from evalspec.learners.linear.submodels import fit_columns
from evalspec.resampling.samples import Sample
from evalspec.results.common import Trace
from evalspec.solvers.elastic_net import ElasticNet
from evalspec.solvers.paths import Penalised, is_wide
from evalspec.solvers.proximal import Loss
from evalspec.solvers.sweep import Sweeps

_EXTREME = 12  # A linear predictor beyond this may be the sign of separation.


class _Problem(NamedTuple):
    """A cohort's penalised problem, on the columns that any of its samples is offered."""

    cohort: Cohort
    columns: Ints
    penalised: Penalised
    estimable: Bools  # Samples × all columns.

    def path(self, penalties: Floats, rough: bool = False) -> Floats:
        """Samples × falling penalties × all the matrix's columns."""
        regression = self.cohort.regression
        slopes = coefficients = self.penalised.path(penalties, rough)
        if len(self.columns) < len(regression.owners):
            slopes = np.zeros((*coefficients.shape[:-1], len(regression.owners)))
            slopes[..., self.columns] = coefficients
        slopes[..., 0] += regression.centre
        return slopes

    def df(self, slopes: Floats, penalty: float) -> Floats:
        return self.penalised.df(np.nan_to_num(slopes[:, self.columns]), penalty)


@dataclass(frozen=True, eq=False)
class Shrinkage(Procedure):
    """`mix` is 1 for the lasso and 0 for ridge."""

    shrinks = True

    mix: float
    penalty: float
    rivals: tuple[float, ...] = ()  # Other candidates' penalties, which lie on the same path.

    @cached_property
    def unbuilt(self) -> int:
        return super().unbuilt if self.penalty else 0

    def fit_member(self, cohort: Cohort, index: int) -> LinearFit:
        fitted = self._shrunk(cohort, index) if self.penalty else self._unshrunk(cohort, index)
        members = np.zeros(len(self.scope.is_inside) + 1, dtype=bool)
        members[cohort.regression.owners[fitted.slopes[0] != 0]] = True
        trace = partial(self._own_trace, cohort, index)
        selected = self.scope.labels(members[:-1])
        return replace(fitted, selected=selected, penalty=self.penalty, trace=trace)

    def _shrunk(self, cohort: Cohort, index: int) -> LinearFit:
        problem, sample, matrix = self.problem(cohort), cohort[index], cohort.regression.matrix
        free = problem.columns[~problem.penalised.net.is_penalised]
        need_more_rows_than(problem.estimable[index, free].sum(), sample)
        penalties = tuple(sorted({self.penalty, *self.rivals} - {0}, reverse=True))
        key = self.scope.key, self.mix, penalties
        path = cohort.cache.get(key, lambda: problem.path(np.array(penalties)))
        slopes = path[:, penalties.index(self.penalty)]
        if np.isnan(slopes[index]).any():
            raise FitError(f"the fit with penalty {self.penalty:g} did not converge")
        df = cohort.cache.get((key, self.penalty), lambda: problem.df(slopes, self.penalty))
        every, kept = np.arange(slopes.shape[1]), problem.estimable[index].nonzero()[0]
        chosen = slopes[[index]]
        fitted = LinearFit(self.target, sample, float(df[index]), matrix, chosen, every, kept)
        return replace(fitted, separated=True) if _is_separated(fitted, free) else fitted

    def _unshrunk(self, cohort: Cohort, index: int) -> LinearFit:
        is_wanted = cohort.regression.columns(self._offered(cohort)[index] | ~self.scope.is_inside)
        wanted, others = np.flatnonzero(is_wanted), np.flatnonzero(~is_wanted)
        fitted = fit_columns(
            cohort.regression.matrix, cohort[index], wanted, self.target, self.engine
        )
        kept = np.union1d(fitted.kept, others)
        return replace(fitted, columns=np.arange(len(is_wanted)), kept=kept)

    def settle(self, sample: Sample) -> Learner:
        """Only screening is settled. The zeros of a penalty are estimates, like the rest."""
        cohort, index = self.member(sample.alone, 0)
        return replace(self, scope=self.scope.narrowed(self._offered(cohort)[index]))

    def problem(self, cohort: Cohort) -> _Problem:
        key = "penalised", self.scope.key, self.mix
        return cohort.cache.get(key, lambda: self._problem(cohort))

    def trace(self, cohort: Cohort, index: int, penalties: Floats, chosen: int) -> Trace:
        one = self.problem(cohort if len(cohort) == 1 else cohort.only([index]))
        shown = one.penalised.net.is_penalised
        coefficients = one.path(penalties, rough=True)[0][:, one.columns[shown]]
        scaled = coefficients * np.sqrt(one.cohort.variances[0, one.columns[shown]])
        names = cohort.regression.matrix.encoding.names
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
        regression, family = cohort.regression, self.target.family
        is_free = regression.columns(~self.scope.is_inside)
        wanted = regression.columns(self._offered(cohort)) | is_free
        columns = np.flatnonzero(wanted.any(axis=0))
        estimable = cohort.variances > 0
        estimable[:, is_free] = _unaliased(cohort, np.flatnonzero(is_free))
        scales = np.where(is_free, 1, np.sqrt(cohort.variances))
        inverse_scale = 1 / np.where(wanted & estimable, scales, np.inf)
        values = regression.values
        values = values if len(columns) == len(is_free) else selected(values, columns)
        y, offset, moments = regression.y, regression.offset, None
        if family.is_least_squares:
            y, offset = regression.unit * np.atleast_2d(cohort.y)[0], None
            if not is_wide(len(y), (~is_free[columns]).sum()):
                both = cohort.moments(columns)
                moments = both[:, :-1, :-1], regression.unit * both[:, :-1, -1]
        loss = Loss(family, values, y, offset, cohort.shares)
        net = ElasticNet(~is_free[columns], inverse_scale[:, columns], self.mix)
        return _Problem(cohort, columns, Penalised(loss, net, moments), estimable)


def _is_separated(fitted: LinearFit, free: Ints) -> bool:
    """A penalty keeps its own coefficients finite, but not those of the `free` columns."""
    if fitted.target.family.is_least_squares:
        return False
    if np.abs(fitted.linear(slice(None))[:, fitted.sample.present]).max() >= _EXTREME:
        with suppress(FitError):
            return fit_columns(fitted.matrix, fitted.sample, free, fitted.target).separated
    return False


def _unaliased(cohort: Cohort, columns: Ints) -> Bools:
    """Samples × columns: those that earlier ones do not explain."""
    if len(columns) == 1 and cohort.regression.owners[0] < 0:
        return np.ones((len(cohort), 1), dtype=bool)
    sweeps = Sweeps(cohort.moments(columns))
    sweeps.use(~sweeps.wanted)
    return sweeps.swept
