"""A fitted mixed model as a `Fit`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.design.encoding import Design
from evalspec.learners.fit import Account, Remark
from evalspec.learners.linear.glm import draw_responses
from evalspec.learners.linear.model import fitted_in
from evalspec.learners.mixed import components
from evalspec.learners.mixed.adequacy import Adequacy
from evalspec.learners.mixed.exhibits import exhibits_of
from evalspec.learners.mixed.inference import MixedInference
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.learners.mixed.problem import MixedProblem
from evalspec.learners.mixed.remarks import remarks_on
from evalspec.results.common import Residuals
from evalspec.results.exhibits import Exhibit
from evalspec.solvers.mixed.search import Minimum

_NEAR_ZERO = 0.01  # Of an entry of Λ.


@dataclass(frozen=True, eq=False)
class MixedFit(MixedPredictor):
    @classmethod
    def of(
        cls, design: Design, problem: MixedProblem, restricted: bool, start: Minimum | None = None
    ) -> "MixedFit":
        solution, target, sample = (
            problem.solve(restricted, start),
            problem.target,
            problem.space.sample,
        )
        slopes = (problem.to_columns @ solution.slopes)[None]
        fixed = fitted_in(problem.space, target, sample, slopes, solution.theta)
        size = fixed.parameters + int(solution.system.free.sum())
        found = design, problem, solution, fixed, restricted
        return cls(target, sample, size, *found, separated=problem.separation is not None)

    def finished(self) -> "MixedFit":
        """By REML, where there is such a thing. Its `likelihood` stays the maximum."""
        if self.restricted or not self.target.family.is_least_squares:
            return self
        refitted = MixedFit.of(self.design, self.problem, True, self.start)
        found = replace(refitted, selected=self.selected, trace=self.trace)
        return replace(found, unrestricted=self.solution)

    @property
    def start(self) -> Minimum | None:
        """For a like fit. At a variance of zero the gradient vanishes, so none starts there."""
        is_inside = np.abs(self.solution.factor.diagonal()).min() > _NEAR_ZERO
        return self.solution.minimum if is_inside else None

    @cached_property
    def _adequacy(self) -> Adequacy:
        return Adequacy(self._twin())

    @cached_property
    def inference(self) -> MixedInference | None:
        return MixedInference(self._twin(), self._adequacy) if len(self.fixed.kept) else None

    def explained(self) -> float:
        return components.shares(self)["marginal_r2"]

    def statistics(self) -> dict[str, float]:
        found = components.shares(self)
        if self.target.family.is_least_squares:
            found["sigma"] = self.sigma
        return found if self.solution.theta is None else found | {"theta": self.solution.theta}

    def residuals(self) -> Residuals:
        family, y, weights = self.target.family, self.problem.y, self.problem.precision
        losses = weights * family.deviance(y, self.means, self.solution.theta)
        plain = "residual" if self.sample.rows.weights is None else "weighted residual"
        label = plain if family.is_least_squares else "deviance residual"
        return Residuals(self.means, np.sign(y - self.means) * np.sqrt(losses.clip(min=0)), label)

    def score_series(self) -> Iterator[Floats]:
        columns = np.eye(len(self.problem.x))[:, None]
        return (self.solution.adjusted(each)[0][0] * self.scores for each in columns)

    def simulate(self, rng: np.random.Generator) -> Floats:
        """With new effects for every group."""
        solution, problem = self.solution, self.problem
        modes = rng.normal(0, np.sqrt(solution.dispersion), solution.system.size)
        new = solution.system.predictor(modes - solution.modes, solution.factor)
        means = self.target.family.link.inverse(self.linear + new)
        spread = problem.weights, solution.dispersion, solution.theta
        return draw_responses(self.target, rng, means, *spread)

    def plain_errors(self) -> Floats:
        """Of the coefficients that are not aliased, with the variances taken as known."""
        return np.sqrt(self.solution.dispersion * np.vecdot(self.to_estimates, self.to_written.T))

    def remarks(self) -> Iterator[Remark]:
        return remarks_on(self, self._adequacy)

    def exhibits(self, level: float) -> Iterator[Exhibit]:
        return exhibits_of(self, level)

    def library_model(self, account: Account) -> Any:
        # It brings statsmodels, without which a worker process starts much sooner.
        from evalspec.learners.mixed.results import as_statsmodels

        return as_statsmodels(self, account) if len(self.fixed.kept) else None
