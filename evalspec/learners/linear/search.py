"""Procedures that pick some of their terms, and fit those without a penalty."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from evalspec.arrays import Bools, Ints
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.learners.linear.cohorts import Cohort
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.model import Model
from evalspec.learners.linear.procedure import Procedure
from evalspec.learners.linear.routes import Method, Route, Searching, StopRule
from evalspec.learners.linear.screening import offered
from evalspec.learners.linear.submodels import MomentModels, RefittedModels, Stop, Submodels
from evalspec.resampling.samples import Sample
from evalspec.results.common import Trace
from evalspec.solvers.paths import is_wide

_FEW_SUBSET_TERMS = 30  # With more, one sample's branches are work enough for a batch.
_SIZES_BEYOND = 3  # The trace of a best subset shows this many larger ones.


@dataclass(frozen=True, eq=False)
class Search(Procedure, Searching):
    """A search among generalised linear models, which share a matrix and often its moments."""

    method: Method
    k: int | None = None
    by: StopRule = "aic"
    rivals: tuple[int, ...] = ()

    def fit_member(self, cohort: Cohort, index: int) -> LinearFit:
        route, place = self._route(cohort, index)
        step = self._chosen(route, place, cohort.sizes[index])
        stop = route.stops[step]
        fitted = cast(LinearFit, stop.fitted(place))
        trace = partial(self._trace, cohort, index, fitted, route.sizes[place, step])
        return replace(fitted, selected=self.scope.labels(stop.members[place]), trace=trace)

    def shares_work(self, rows: int) -> bool:
        is_vast = self.method == "best_subset" and self.scope.is_inside.sum() > _FEW_SUBSET_TERMS
        return super().shares_work(rows) and not is_vast

    def settle(self, sample: Sample) -> Learner:
        cohort, index = self.member(sample.alone, 0)
        route, place = self._route(cohort, index)
        members = route.stops[self._chosen(route, place, sample.n)].members[place]
        return Model(self.scope.part(members), self.target, self.engine)

    def _route(self, cohort: Cohort, index: int) -> tuple[Route, int]:
        """The search that holds this sample, and the sample's position in it."""
        key = self.scope.key, self.method, self.by, self._sizes
        # Branch and bound takes its samples together only where they have the same terms.
        if not (self.method == "best_subset" and self.scope.is_screened):
            route = cohort.cache.get(key, lambda: self._by_moments(cohort))
            if route and route.is_reliable[index]:
                return route, index
        return cohort.cache.get((key, index), lambda: self._alone(cohort.only([index]))), 0

    def _alone(self, cohort: Cohort) -> Route:
        if self.method == "best_subset" and self.scope.is_screened:
            route = self._by_moments(cohort)
            if route and route.is_reliable[0]:
                return route
        models = RefittedModels(cohort, self.scope, self.engine)
        return self._search(cohort, models, self._offered(cohort))

    def _by_moments(self, cohort: Cohort) -> Route | None:
        scope, regression = self.scope, cohort.regression
        if not (self.target.family.is_least_squares and scope.keeps_its_coding):
            return None
        choices = self._offered(cohort)
        reachable = choices.any(axis=0) | ~scope.is_inside
        is_exhaustive = self.method == "best_subset" and max(self._sizes or [2]) > 1
        if not is_exhaustive and is_wide(len(regression.y), regression.columns(reachable).sum()):
            return None
        if not is_exhaustive and self.engine != "auto":
            return None
        route = self._search(cohort, MomentModels(cohort, reachable), choices)
        if self.engine == "auto" or not route.is_reliable[0]:
            return route
        refitted = RefittedModels(cohort, scope, self.engine)
        stops = [stop._replace(fitted=partial(_refit, refitted, stop)) for stop in route.stops]
        return route._replace(stops=stops)

    def _offered(self, cohort: Cohort) -> Bools:
        return self.scope.with_their_margins(offered(self.scope, cohort))

    def _search(self, cohort: Cohort, models: Submodels, choices: Bools) -> Route:
        def widths() -> Ints:
            columns = np.bincount(cohort.regression.owners + 1, minlength=choices.shape[1] + 1)
            return columns[1:] * self.target.family.predictors

        return self._walk(models, choices, cohort.sizes, widths)

    def _trace(self, cohort: Cohort, index: int, fitted: LinearFit, size: int) -> Trace | None:
        likelihood, search = fitted.likelihood, self
        if self.method == "top" or likelihood.is_perfect or fitted.separated:
            return None
        if self.method == "best_subset" and self.k is None:
            # The search ruled other sizes out without finding their best.
            search = replace(self, k=int(size), rivals=tuple(range(size + _SIZES_BEYOND + 1)))
        return search._traced(*search._route(cohort, index), likelihood)


def _refit(models: RefittedModels, stop: Stop, index: int) -> Fit:
    return models.stop_at(stop.members).fitted(index)
