"""A design's columns, made ready for fitting. Whatever can share one does."""

from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.matrix import Matrix, matrix_for
from evalspec.learners.fitted import Target
from evalspec.models.basis import Basis
from evalspec.models.least_squares import LeastSquares
from evalspec.models.newton import Newton
from evalspec.resampling.samples import Sample


@dataclass(frozen=True, eq=False)
class Space:
    """Some columns of a matrix, with a basis that is orthonormal over the matrix's sample.

    A space within a `parent` has the basis `rotation` in the parent's coordinates, and so needs
    only the parent's moments.
    """

    matrix: Matrix
    basis: Basis
    columns: Ints
    kept: Ints
    parent: "Space | None" = None
    rotation: Floats | None = None

    @property
    def sample(self) -> Sample:
        return self.matrix.sample

    @property
    def nbytes(self) -> int:
        return 0 if self.parent else self.matrix.nbytes

    @property
    def to_columns(self) -> Floats:
        """Takes coordinates in this space's basis to slopes of the matrix's columns."""
        if self.rotation is None:
            return self.basis.to_columns
        return self._only_own(self.basis.to_columns @ self.rotation)

    def slopes(self, coordinates: Floats) -> Floats:
        """Slopes of the matrix's columns, from coordinates in the outermost basis."""
        return self._only_own(self.basis.to_columns @ coordinates.T).T

    def _only_own(self, by_column: Floats) -> Floats:
        """Clears the rounding error that is left on the parent's other columns."""
        cleared = np.zeros_like(by_column)
        cleared[self.kept] = by_column[self.kept]
        return cleared

    def within(self, columns: Ints) -> "Space":
        """The space of some columns. The basis must be well conditioned."""
        rotation = self.basis.rotation_to(np.sort(columns))
        return Space(self.matrix, self.basis, columns, columns, self, rotation)

    def orthonormal(self) -> Floats:
        """The basis, on the rows that are present in the sample."""
        return self.sample.pick(self.matrix.values) @ self.to_columns

    def offset(self) -> Floats | None:
        return None if self.matrix.offset is None else self.matrix.offset[self.sample.present]

    def least_squares(self, target: Target) -> LeastSquares:
        """Its coordinates are those of the outermost basis."""
        if self.parent:
            return self.parent.least_squares(target)
        return self.sample.cache.get((self, target), lambda: self._least_squares(target))

    def _least_squares(self, target: Target) -> LeastSquares:
        present, offset = self.sample.present, self.offset()
        y = target.response(self.sample)[present]
        values, weights = self.sample.pick(self.matrix.values), self.sample.weights[present]
        return LeastSquares(values, self.basis, y if offset is None else y - offset, weights)

    def newton(self, target: Target) -> Newton:
        return self.sample.cache.get((self, target, Newton), lambda: self._newton(target))

    def _newton(self, target: Target) -> Newton:
        present = self.sample.present
        y, weights = target.response(self.sample)[present], self.sample.weights[present]
        return Newton(self.orthonormal(), y, self.offset(), weights, target.family)


def space_for(design: Design, sample: Sample) -> Space:
    """All the columns that this sample learns. Raises `FitError` where it cannot."""
    return sample.cache.get(("space", design.key), lambda: space_of(matrix_for(design, sample)))


def space_of(matrix: Matrix) -> Space:
    sample = matrix.sample
    basis = Basis.of(sample.pick(matrix.values), sample.pick(sample.weights))
    return Space(matrix, basis, np.arange(matrix.values.shape[1]), basis.kept)
