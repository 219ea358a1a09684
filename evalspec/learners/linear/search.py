"""Procedures that pick some of their terms, and fit those without a penalty."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.errors import FitError, counted
from evalspec.learners.learner import Learner
from evalspec.learners.linear.cohorts import Cohort
from evalspec.learners.linear.exhaustive import Exhaustive
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.greedy import Greedy
from evalspec.learners.linear.model import Model
from evalspec.learners.linear.procedure import Procedure
from evalspec.learners.linear.screening import offered
from evalspec.learners.linear.submodels import MomentModels, RefittedModels, Stop, Submodels
from evalspec.resampling.samples import Sample
from evalspec.results.common import Trace
from evalspec.solvers.paths import is_wide

Method: TypeAlias = Literal["top", "forward", "backward", "stepwise", "best_subset"]
StopRule: TypeAlias = Literal["aic", "bic"]

_TIED = 1e-10  # For each row. Criteria this close differ by rounding, and the smaller model wins.
_FEW_SUBSET_TERMS = 30  # With more, one sample's branches are work enough for a batch.
_SIZES_BEYOND = 3  # The trace of a best subset shows this many larger ones.


class _Route(NamedTuple):
    """The stops of a search, with arrays of samples × stops."""

    stops: list[Stop]
    sizes: Ints
    scores: Floats
    is_reliable: Bools  # For each sample.


@dataclass(frozen=True, eq=False)
class Search(Procedure):
    """Stops at `k` terms, or else where the criterion is lowest. `top` only screens."""

    method: Method
    k: int | None = None
    by: StopRule = "aic"
    rivals: tuple[int, ...] = ()  # The k of other candidates, which this one's search also serves.

    def fit_member(self, cohort: Cohort, index: int) -> LinearFit:
        route, place = self._route(cohort, index)
        step = self._chosen(route, place, cohort.sizes[index])
        stop = route.stops[step]
        fitted = stop.fitted(place)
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

    def _chosen(self, route: _Route, place: int, n: float) -> int:
        scores = route.scores[place]
        if self.k is not None:
            if len(steps := (route.sizes[place] == self.k).nonzero()[0]):
                return int(steps[0])
            raise FitError(
                f"no model of {counted(self.k, 'term')} can be fitted to {counted(int(n), 'row')}"
            )
        if self.method == "best_subset":
            return int((scores <= scores.min() + _TIED * n).argmax())
        return len(scores) - 1

    def _route(self, cohort: Cohort, index: int) -> tuple[_Route, int]:
        """The search that holds this sample, and the sample's position in it."""
        key = self.scope.key, self.method, self.by, self._sizes
        # Branch and bound takes its samples together only where they have the same terms.
        if not (self.method == "best_subset" and self.scope.is_screened):
            route = cohort.cache.get(key, lambda: self._by_moments(cohort))
            if route and route.is_reliable[index]:
                return route, index
        return cohort.cache.get((key, index), lambda: self._alone(cohort.only([index]))), 0

    @property
    def _sizes(self) -> tuple[int, ...] | None:
        return None if self.k is None else tuple(sorted({self.k, *self.rivals}))

    def _alone(self, cohort: Cohort) -> _Route:
        if self.method == "best_subset" and self.scope.is_screened:
            route = self._by_moments(cohort)
            if route and route.is_reliable[0]:
                return route
        models = RefittedModels(cohort, self.scope, self.engine)
        return self._search(cohort, models, self._offered(cohort))

    def _by_moments(self, cohort: Cohort) -> _Route | None:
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
        choices, is_outside = offered(self.scope, cohort), ~self.scope.is_inside
        return choices & ~self.scope.lacking_a_margin(choices | is_outside)

    def _search(self, cohort: Cohort, models: Submodels, choices: Bools) -> _Route:
        n, sizes = cohort.sizes, self._sizes
        cost_per_parameter = np.log(n) if self.by == "bic" else np.full(len(n), 2.0)
        greedy = Greedy(self.scope, choices, n, cost_per_parameter)
        fewest = np.tile(~self.scope.is_inside, (len(n), 1))
        match self.method:
            case "top":
                stops = [models.stop_at(fewest | choices)]
            case "forward":
                stops = greedy.walk(models, fewest, True, False, max(sizes) if sizes else None)
            case "backward" | "stepwise":
                adds, until = self.method == "stepwise", min(sizes) if sizes else None
                stops = greedy.walk(models, fewest | choices, adds, True, until)
            case "best_subset":
                owners = cohort.regression.owners
                columns = np.bincount(owners + 1, minlength=choices.shape[1] + 1)[1:]
                widths = columns * self.target.family.predictors
                best = Exhaustive(greedy, models, widths, sizes).stops()
                stops = best or [models.stop_at(fewest)]
        return _Route(
            stops,
            np.array([(stop.members & choices).sum(axis=1) for stop in stops]).T,
            np.array([stop.deviance + cost_per_parameter * stop.parameters for stop in stops]).T,
            np.all([stop.is_reliable | np.isinf(stop.deviance) for stop in stops], axis=0),
        )

    def _trace(self, cohort: Cohort, index: int, fitted: LinearFit, size: int) -> Trace | None:
        likelihood, search = fitted.likelihood, self
        if self.method == "top" or likelihood.is_perfect or fitted.separated:
            return None
        if self.method == "best_subset" and self.k is None:
            # The search ruled other sizes out without finding their best.
            search = replace(self, k=int(size), rivals=tuple(range(size + _SIZES_BEYOND + 1)))
        route, place = search._route(cohort, index)
        members = np.array([stop.members[place] for stop in route.stops])
        is_new = np.r_[True, (members[1:] != members[:-1]).any(axis=1)]
        steps = np.flatnonzero(is_new & np.isfinite(route.scores[place]))
        chosen = (
            int(np.searchsorted(steps, search._chosen(route, place, likelihood.n), "right")) - 1
        )
        scores = route.scores[place, steps]
        cost_per_parameter = np.log(likelihood.n) if self.by == "bic" else 2
        criterion = cost_per_parameter * likelihood.parameters - 2 * likelihood.log_likelihood
        scores += criterion - scores[chosen]
        sizes = route.sizes[place, steps].astype(float)
        return Trace("terms", sizes, chosen, self.by.upper(), scores) if len(steps) > 1 else None


def _refit(models: RefittedModels, stop: Stop, index: int) -> LinearFit:
    return models.stop_at(stop.members).fitted(index)
