"""`top` and the searches, for any model that has a likelihood: each step is a fit of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.matrix import frozen_like
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner, numerical_failures
from evalspec.learners.linear.routes import Method, Route, Searching, StopRule
from evalspec.learners.linear.scope import Scope
from evalspec.learners.linear.screening import passed
from evalspec.learners.linear.submodels import FittedInFull, Stop
from evalspec.learners.parametric.learner import ParametricFit, ParametricLearner
from evalspec.learners.parametric.model import LikelihoodModel
from evalspec.learners.parametric.neighbours import Neighbours
from evalspec.resampling.cache import Cache
from evalspec.resampling.samples import Sample

_FEW_MOVES = 4  # It is as quick to fit them all as to rule some out.
_MOST_COLUMNS = 300  # With more, the derivatives of them all cost more than the fits.


@dataclass(frozen=True, eq=False)
class LikelihoodSearch(Learner, Searching):
    scope: Scope
    target: AnyTarget
    engine: str
    make: Callable[[Design, AnyTarget, str], Learner]  # As `Family.learner` does.
    method: Method
    k: int | None = None
    by: StopRule = "aic"
    rivals: tuple[int, ...] = ()

    @property
    def choices(self) -> tuple[str, ...]:
        return self.scope.labels(self.scope.is_inside)

    def fit(self, sample: Sample) -> Fit:
        route, members = self._found(sample)
        fitted = self.part(members, sample).fit(sample)
        found = replace(fitted, selected=self.scope.labels(members))
        if self.method == "top" or fitted.separated or fitted.likelihood is None:
            return found
        return replace(found, trace=partial(self._traced, route, 0, fitted.likelihood))

    def settle(self, sample: Sample) -> Learner:
        return self.part(self._found(sample)[1], sample)

    def part(self, members: Bools, sample: Sample) -> Learner:
        design = frozen_like(self.scope.design, self.scope.part(members), sample)
        return self.make(design, self.target, self.engine)

    def _found(self, sample: Sample) -> tuple[Route, Bools]:
        scope = self.scope
        # Rivals that differ only in their k, or in their method, pass through the same models.
        known: dict[bytes, _Figures | FitError]
        known = sample.cache.get(("submodels", scope.design.key, self.target), dict)
        models = _Submodels(self, sample, known)
        choices = scope.with_their_margins(passed(scope.inside, scope, 1, cache(models.strengths)))
        n = np.array([models.size])
        route = self._walk(models, choices, n, models.widths)
        stops = [stop._replace(fitted=_unkept) for stop in route.stops]
        return route._replace(stops=stops), stops[self._chosen(route, 0, n[0])].members[0]


def _unkept(index: int) -> Fit:
    raise NotImplementedError("a search keeps only the likelihoods of the models that it passed")


@dataclass(frozen=True)
class _Figures:
    deviance: float
    parameters: float
    n: float


class _Submodels(FittedInFull):
    def __init__(
        self, search: LikelihoodSearch, sample: Sample, known: dict[bytes, _Figures | FitError]
    ) -> None:
        self._search, self._sample, self._known = search, sample, known
        self._fewest = self._current = ~search.scope.is_inside

    def _figures(self, members: Bools) -> _Figures | FitError:
        if (key := np.packbits(members).tobytes()) not in self._known:
            try:
                with self._passing() as passing, numerical_failures():
                    found = self._search.part(members, self._sample).fit(passing).likelihood
                assert found is not None, "the planner refuses a model that has none"
                self._known[key] = _Figures(-2 * found.log_likelihood, found.parameters, found.n)
            except FitError as error:
                self._known[key] = error.with_traceback(None)
        return self._known[key]

    def _required(self, members: Bools) -> _Figures:
        if isinstance(found := self._figures(members), FitError):
            raise found
        return found

    @property
    def size(self) -> float:
        """The n of BIC."""
        return self._required(self._fewest).n

    def stop_at(self, members: Bools) -> Stop:
        self._current, found = members[0], self._required(members[0])
        figures = np.array([found.deviance]), np.array([float(found.parameters)])
        return Stop(members, *figures, np.ones(1, dtype=bool), _unkept)

    def deviance(self, members: Bools) -> float | None:
        found = self._figures(members)
        return None if isinstance(found, FitError) else found.deviance

    def preview(self, members: Bools) -> Fit | None:
        sample = self._sample
        return None if sample.parent else self._search.part(members, sample).fit(sample)

    def moved(self, movable: Bools) -> tuple[Floats, Floats]:
        contending = self._contending(movable[0])
        deviance, parameters = self._beside(self._current, contending)
        if np.isfinite(deviance[0, contending]).all():
            return deviance, parameters
        return self._beside(self._current, movable[0])  # What beat the others has no fit.

    def _contending(self, movable: Bools) -> Bools:
        if movable.sum() <= _FEW_MOVES or not self._neighbours:
            return movable
        with self._passing() as sample, numerical_failures(), suppress(np.linalg.LinAlgError):
            fitted = self._search.part(self._current, self._sample).fit(sample)
            assert isinstance(fitted, ParametricFit)
            return self._neighbours.contending(fitted, movable)
        return movable

    @cached_property
    def _neighbours(self) -> Neighbours | None:
        scope, sample = self._search.scope, self._sample
        with suppress(FitError):  # Some term may have no columns in this sample.
            whole = self._search.part(np.ones(len(self._fewest), dtype=bool), sample)
            is_plain = isinstance(whole, ParametricLearner) and scope.keeps_its_coding
            if is_plain and self.widths().sum() < min(sample.n / 2, _MOST_COLUMNS):
                assert isinstance(whole, ParametricLearner)
                model = whole.kind(whole.design, whole.target, sample)
                if isinstance(model, LikelihoodModel) and model.has_steady_curvature:
                    return Neighbours(model, sample, [each.label for each in scope.design.terms])
        return None

    @contextmanager
    def _passing(self) -> Iterator[Sample]:
        """A search passes through too many models for the sample's own cache to keep them."""
        passing = replace(self._sample, cache=Cache())
        try:
            yield passing
        finally:
            passing.cache.clear()

    def _beside(self, members: Bools, movable: Bools) -> tuple[Floats, Floats]:
        deviance, parameters = np.full((2, 1, len(members)), np.inf)
        for term in np.flatnonzero(movable):
            found = self._figures(members ^ (np.arange(len(members)) == term))
            if not isinstance(found, FitError):
                deviance[0, term], parameters[0, term] = found.deviance, found.parameters
        return deviance, parameters

    def strengths(self) -> Floats:
        """Cox and Snell's R² of each term alone, which for least squares is the usual one."""
        none = self._required(self._fewest & False)
        deviance, _ = self._beside(self._fewest & False, ~self._fewest)
        gains = -np.expm1((deviance - none.deviance) / self._sample.total_weight)
        return np.where(np.isfinite(deviance), gains, -1)

    def widths(self) -> Ints:
        encoding = self._search.scope.design.learn(self._sample)
        return np.bincount(encoding.term_of_column + 1, minlength=len(self._fewest) + 1)[1:]
