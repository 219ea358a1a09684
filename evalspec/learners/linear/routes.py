"""The way that a search takes among models, and where on it the search stops, for any model."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.errors import FitError, counted
from evalspec.learners.fit import Likelihood
from evalspec.learners.linear.exhaustive import Exhaustive
from evalspec.learners.linear.greedy import Greedy
from evalspec.learners.linear.scope import Scope
from evalspec.learners.linear.submodels import Stop, Submodels
from evalspec.results.common import Trace

Method: TypeAlias = Literal["top", "forward", "backward", "stepwise", "best_subset"]
StopRule: TypeAlias = Literal["aic", "bic"]

_TIED = 1e-10  # For each row. Criteria this close differ by rounding, and the smaller model wins.


class Route(NamedTuple):
    """The stops of a search, with arrays of samples × stops."""

    stops: list[Stop]
    sizes: Ints
    scores: Floats
    is_reliable: Bools  # For each sample.


class Searching:
    """Stops at `k` terms, or else where the criterion is lowest. `top` only screens."""

    scope: Scope
    method: Method
    k: int | None
    by: StopRule
    rivals: tuple[int, ...]  # The k of other candidates, which this one's search also serves.

    @property
    def _sizes(self) -> tuple[int, ...] | None:
        return None if self.k is None else tuple(sorted({self.k, *self.rivals}))

    def _walk(
        self, models: Submodels, choices: Bools, n: Floats, widths: Callable[[], Ints]
    ) -> Route:
        """`widths` gives the most parameters that each term can bring."""
        sizes = self._sizes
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
                best = Exhaustive(greedy, models, widths(), sizes).stops()
                stops = best or [models.stop_at(fewest)]
        return Route(
            stops,
            np.array([(stop.members & choices).sum(axis=1) for stop in stops]).T,
            np.array([stop.deviance + cost_per_parameter * stop.parameters for stop in stops]).T,
            np.all([stop.is_reliable | np.isinf(stop.deviance) for stop in stops], axis=0),
        )

    def _chosen(self, route: Route, place: int, n: float) -> int:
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

    def _traced(self, route: Route, place: int, likelihood: Likelihood) -> Trace | None:
        members = np.array([stop.members[place] for stop in route.stops])
        is_new = np.r_[True, (members[1:] != members[:-1]).any(axis=1)]
        steps = np.flatnonzero(is_new & np.isfinite(route.scores[place]))
        chosen = int(np.searchsorted(steps, self._chosen(route, place, likelihood.n), "right")) - 1
        scores = route.scores[place, steps]
        cost_per_parameter = np.log(likelihood.n) if self.by == "bic" else 2
        criterion = cost_per_parameter * likelihood.parameters - 2 * likelihood.log_likelihood
        scores += criterion - scores[chosen]
        sizes = route.sizes[place, steps].astype(float)
        return Trace("terms", sizes, chosen, self.by.upper(), scores) if len(steps) > 1 else None
