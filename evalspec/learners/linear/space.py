"""A design's columns, made ready for fitting. Whatever can share one does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.indicators import FactoredMatrix, factored_matrix_for
from evalspec.design.matrix import Matrix, matrix_for
from evalspec.learners.linear import with_statsmodels
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.with_statsmodels import Estimates, Problem
from evalspec.resampling.samples import Sample
from evalspec.solvers.basis import OrthonormalBasis
from evalspec.solvers.factored_basis import FactoredBasis, FactoredNewton
from evalspec.solvers.least_squares import LeastSquares
from evalspec.solvers.maximise import positive_inverse
from evalspec.solvers.newton import Newton, Solution
from evalspec.solvers.sparse_classes import SparseClassesNewton

_MANY_ROWS = 20_000  # With more, a user would wait for statsmodels to pass over them all.


@dataclass(frozen=True, eq=False)
class Space:
    """Some columns of a matrix. One that lies within a `parent` needs only the parent's moments."""

    matrix: Matrix
    whole: OrthonormalBasis  # Of all the columns, over the matrix's sample.
    columns: Ints
    kept: Ints  # Those that are not aliased, in ascending order.
    parent: "Space | None" = None

    @property
    def sample(self) -> Sample:
        return self.matrix.sample

    @property
    def nbytes(self) -> int:
        return 0 if self.parent else self.matrix.nbytes

    @cached_property
    def basis(self) -> OrthonormalBasis:
        return self.whole.part(self.kept)

    def within(self, columns: Ints) -> "Space":
        """The space of some columns. All of them together must be well conditioned."""
        return Space(self.matrix, self.whole, columns, np.sort(columns), self)

    def orthonormal(self) -> Floats:
        """The basis, on the rows that are present in the sample."""
        return self.sample.cache.get(self, lambda: self.basis.orthonormal(self.matrix.training))

    def offset(self) -> Floats | None:
        return None if self.matrix.offset is None else self.sample.pick(self.matrix.offset)

    def least_squares(self, target: GlmTarget) -> LeastSquares:
        if self.parent:
            return self.parent.least_squares(target)
        return self.sample.cache.get((self, target), lambda: self._least_squares(target))

    def _least_squares(self, target: GlmTarget) -> LeastSquares:
        (y, weights), offset = self.response(target), self.offset()
        y = y if offset is None else y - offset
        return LeastSquares(self.matrix.training, self.whole, y, weights)

    def newton(self, target: GlmTarget) -> Newton:
        return self.sample.cache.get((self, target, Newton), lambda: self._newton(target))

    def _newton(self, target: GlmTarget) -> Newton:
        y, weights = self.response(target)
        factored = FactoredNewton if target.family.predictors == 1 else SparseClassesNewton
        kind = factored if isinstance(self.whole, FactoredBasis) else Newton
        return kind(self.orthonormal(), y, self.offset(), weights, target.family)

    def derivatives(
        self, target: GlmTarget, theta: float | None, slopes: Floats
    ) -> tuple[Floats, Floats]:
        """The score and the expected information, in the basis."""
        newton, family = self.newton(target), target.family
        thetas = None if theta is None else np.array([theta])
        at = Solution(self.basis.coordinates(slopes)[None], thetas)
        score, information = newton.derivatives(at, newton.weights[None], family.predictors > 1)
        if family.predictors == 1:
            by_row = family.expected_information(newton.predictors(at.coefficients)[0, 0], theta)
            information = newton.grams.weighted((by_row * newton.weights)[None])
        return score[0], information[0]

    def response(self, target: GlmTarget) -> tuple[Floats, Floats]:
        """y and the weights, on the rows that are present in the sample."""
        sample = self.sample
        return sample.pick(target.response(sample)), sample.pick(sample.weights)


def space_for(design: Design, sample: Sample, is_factored: bool = False) -> Space:
    """All the columns that this sample learns. Raises `FitError` where it cannot."""
    if design.frozen and design.is_shared and sample.parent is None:
        design = design.frozen.design  # It was frozen from these rows, whose fit may be at hand.
    return space_of((factored_matrix_for if is_factored else matrix_for)(design, sample))


def space_of(matrix: Matrix) -> Space:
    return matrix.sample.cache.get(("space", matrix), lambda: _space(matrix))


def _space(matrix: Matrix) -> Space:
    values, weights = matrix.training, matrix.sample.pick(matrix.sample.weights)
    if isinstance(matrix, FactoredMatrix):
        layout = matrix.is_sparse, matrix.is_in_blocks, matrix.encoding.term_of_column
        basis: OrthonormalBasis = FactoredBasis.beside(values, weights, *layout)
    else:
        basis = OrthonormalBasis.of(values, weights)
    return Space(matrix, basis, np.arange(matrix.values.shape[1]), basis.kept)


def statsmodels_fit(
    space: Space, target: GlmTarget, theta: float | None, slopes: Floats, cold: bool = False
) -> tuple[Floats, Estimates]:
    """statsmodels' slopes, and its estimates in the space's basis. Repeated rows are weights.

    It starts at `slopes`, unless `cold`. Raises `FitError` where it fails.
    """
    (y, weights), offset, basis = space.response(target), space.offset(), space.basis

    if isinstance(basis, FactoredBasis):  # statsmodels would need the columns.
        return slopes, _at_the_peak(space, target, theta, slopes)

    def problem(y: Floats, offset: Floats | None) -> Problem:
        return Problem(target.family, space.orthonormal(), y, offset, weights, theta)

    if cold and (found := with_statsmodels.from_cold(problem(y, offset))):
        return found.steps @ basis.to_columns.T, found
    if not target.family.is_least_squares:
        found = with_statsmodels.from_start(problem(y, offset), basis.coordinates(slopes))
        return slopes + found.steps @ basis.to_columns.T, found
    # Least squares has no starting point. Fitting what `slopes` leave over comes to the same,
    # and keeps the digits that a response far from zero would lose.
    left = (y if offset is None else y - offset) - space.matrix.training @ slopes[0]
    if len(y) <= max(_MANY_ROWS, basis.rank):
        found = with_statsmodels.from_start(problem(left, None), np.zeros((1, basis.rank)))
    else:
        found = _reduced_fit(space, target, left, weights)
    return slopes + found.steps @ basis.to_columns.T, found


def _at_the_peak(space: Space, target: GlmTarget, theta: float | None, slopes: Floats) -> Estimates:
    family, (y, weights), rank = target.family, space.response(target), space.basis.rank
    inverse, dispersion = np.eye(rank), 1.0
    if not family.is_least_squares:
        inverse = positive_inverse(space.derivatives(target, theta, slopes)[1])[0]
    if family.has_dispersion:
        eta, offset = slopes @ space.matrix.training.T, space.offset()
        means = family.mean(eta if offset is None else eta + offset)
        pearson = (y - means) ** 2 / family.variance(means, theta)
        dispersion = float(weights @ pearson) / (len(y) - rank)
    return Estimates(np.zeros((len(slopes), rank)), inverse, dispersion, 1)


def _reduced_fit(space: Space, target: GlmTarget, y: Floats, weights: Floats) -> Estimates:
    """Least squares on the rows' QR reduction: one row for each column, and one for the rest."""
    rank, weighted = space.basis.rank, weights * y
    along = weighted.dot(space.matrix.training) @ space.basis.to_columns
    reduced = np.r_[along, np.sqrt(max(0, weighted @ y - along @ along))]
    problem = Problem(target.family, np.eye(rank + 1, rank), reduced, None, np.ones(rank + 1), None)
    found = with_statsmodels.from_start(problem, np.zeros((1, rank)))
    return found._replace(dispersion=found.dispersion / (len(y) - rank))
