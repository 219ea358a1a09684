"""The estimates of a mixed model: its predictions and its likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, blocks
from evalspec.design.encoding import Design
from evalspec.learners.fit import Coefficients, Fit, Likelihood
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.mixed.groupings import Placed
from evalspec.learners.mixed.problem import MixedProblem
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.solvers.theta import MOST_THETA

if TYPE_CHECKING:
    from evalspec.solvers.mixed.solution import MixedSolution

_NUDGE = 1e-3  # For a central difference. A slope's is a difference of these, so none is smaller.
_NODES = 40  # Of Gauss-Hermite quadrature: four digits of a chance, up to an sd of 3 logits.
_ROWS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class MixedPredictor(Fit):
    target: GlmTarget
    parameters: float
    whole_design: Design
    problem: MixedProblem
    solution: "MixedSolution"
    fixed: LinearFit  # The fixed effects alone, at this model's estimates.
    restricted: bool  # Whether the solution is REML's.
    unrestricted: "MixedSolution | None" = field(default=None, kw_only=True)

    @property
    def design(self) -> Design:
        return self.whole_design

    @property
    def coefficients(self) -> Coefficients:
        return self.fixed.coefficients

    def aligned(self, reference: Fit) -> Floats:
        linear = reference.fixed if isinstance(reference, MixedPredictor) else reference
        values, plain = self.fixed.aligned(linear), self.problem.separation
        return np.where(np.isnan(plain.aligned(linear)), np.nan, values) if plain else values

    @property
    def is_infinite(self) -> Bools:
        """Of the coefficients that are not aliased: those that separation leaves without limit."""
        plain = self.problem.separation
        if plain is None or plain.inference is None:
            return np.zeros(len(self.fixed.kept), dtype=bool)
        return plain.inference.is_infinite

    @cached_property
    def to_written(self) -> Floats:
        """The solver's coordinates × the coefficients that are not aliased."""
        return self.fixed.matrix.unscale(self.problem.to_columns.T)[:, self.fixed.kept]

    @cached_property
    def to_estimates(self) -> Floats:
        """Those coefficients × coordinates: how far a unit of the score moves each."""
        return self.to_written.T @ self.solution.inverse_information()

    @property
    def sigma(self) -> float:
        """The residual standard deviation of a row whose weight is 1."""
        return float(np.sqrt(self.solution.dispersion * self.problem.weight_scale))

    @cached_property
    def roots(self) -> list[Floats]:
        """For each term, a matrix whose product with its transpose is its effects' covariance."""
        factor = self.solution.factor * np.sqrt(self.solution.dispersion)
        pairs = zip(self.problem.blocks, self.solution.system.parts, strict=True)
        return [block.to_columns @ factor[part, part] for block, part in pairs]

    @cached_property
    def effects(self) -> list[Floats]:
        """For each term, the conditional modes, as groups × columns."""
        pairs = zip(self.solution.effects(), self.problem.blocks, strict=True)
        return [own @ block.to_columns.T for own, block in pairs]

    @property
    def singular_terms(self) -> list[str]:
        """Those with a variance of zero, or a correlation of ±1."""
        is_zero, parts = self.solution.factor.diagonal() == 0, self.solution.system.parts
        pairs = zip(self.problem.groupings, parts, strict=True)
        return [grouping.special.label for grouping, part in pairs if is_zero[part].any()]

    @cached_property
    def linear(self) -> Floats:
        """The linear predictor of the problem's rows, with their groups' effects."""
        solution = self.solution
        return solution.slopes @ solution.x + self.problem.offset + solution.random_part

    @cached_property
    def means(self) -> Floats:
        return self.target.family.link.inverse(self.linear)

    @cached_property
    def scores(self) -> Floats:
        found = self.target.family.derivatives(self.problem.y, self.linear[None], self.fixed.theta)
        return found[0][0] * self.problem.weights

    @cached_property
    def _predictor(self) -> LinearFit:
        """The fixed effects, of which those without limit have no part in an unseen level's."""
        return replace(self.fixed, separated=True) if self.separated else self.fixed

    def predict_at(self, positions: Ints) -> Prediction:
        placed = [each.own.take(positions) for each in self.problem.groupings]
        linear = self._predictor.linear(positions)[0]
        return self._prediction(linear, placed, self.fixed.matrix.unseen[positions])

    def predict(self, rows: NewRows) -> Prediction:
        return self.predict_with(self.fixed.slopes[0], rows)

    def columns_rebuilt(self, changed: frozenset[str]) -> int | None:
        return None if self.target.family.link.is_power else self.fixed.columns_rebuilt(changed)

    def predict_with(self, slopes: Floats, rows: NewRows) -> Prediction:
        matrix = rows.columns_of(self._predictor.predicting)
        linear = matrix.values @ slopes + (0 if matrix.offset is None else matrix.offset)
        placed = [each.place(rows) for each in self.problem.groupings]
        return self._prediction(linear, placed, matrix.unseen)

    def rates(self, rows: NewRows) -> tuple[Floats, Floats]:
        """The rows' fixed columns, and how fast each one's prediction rises with its predictor."""
        matrix = rows.columns_of(self.fixed.matrix)
        linear = matrix.values @ self.fixed.slopes[0]
        linear += 0 if matrix.offset is None else matrix.offset
        placed = [each.place(rows) for each in self.problem.groupings]
        above, below = (
            self._prediction(linear + each, placed, matrix.unseen).centre
            for each in (_NUDGE, -_NUDGE)
        )
        return matrix.values, (above - below) / (2 * _NUDGE)

    def _prediction(self, linear: Floats, placed: Sequence[Placed], unseen: Bools) -> Prediction:
        """A known group has its own effect, and a new one the mean over all that it might have."""
        variances = np.zeros(len(linear))
        for (levels, columns), effects, root in zip(placed, self.effects, self.roots, strict=True):
            is_new = levels < 0
            linear = linear + np.vecdot(columns, effects[levels]) * ~is_new
            variances[is_new] += ((columns[is_new] @ root) ** 2).sum(axis=1)
        mean, new = self._respond(linear), np.flatnonzero(variances > 0)
        is_straight = self.target.family.link.name == "identity" and not self.target.transform
        if len(new) and not is_straight:
            nodes, shares = np.polynomial.hermite_e.hermegauss(_NODES)
            for some in (new[part] for part in blocks(len(new), _ROWS_AT_ONCE)):
                grid = linear[some, None] + np.sqrt(variances[some, None]) * nodes
                mean[some] = self._respond(grid.ravel()).reshape(grid.shape) @ shares / shares.sum()
        if self.target.family.response != "count":
            return Prediction(mean, unseen)
        # The negative binomial that has the variance of these counts, a new group's spread and all.
        excess = (1 + 1 / (self.solution.theta or MOST_THETA)) * np.exp(variances) - 1
        return Prediction(mean, unseen, theta=1 / excess)

    def _respond(self, linear: Floats) -> Floats:
        mean, transform = self.target.family.link.inverse(linear), self.target.transform
        if transform is None:
            return mean
        return transform.smeared(mean, self.problem.y - self.means, self.problem.weights)

    @cached_property
    def likelihood(self) -> Likelihood:
        problem, family, transform = self.problem, self.target.family, self.target.transform
        counts, scale = problem.counts, problem.weight_scale
        if family.is_least_squares:
            best = self.unrestricted or (problem.solve(False) if self.restricted else self.solution)
            value = (float(counts @ np.log(problem.precision / scale)) - best.deviance) / 2
        else:
            theta = self.solution.theta
            value = family.log_likelihood(problem.y, self.means, counts, problem.precision, theta)
            value -= scale * self.solution.penalty / 2
        if transform:
            value += float(counts @ transform.log_jacobian(self.target.observed[problem.rows]))
        return Likelihood(float(value), self.parameters, self.sample.n, family.has_dispersion)
