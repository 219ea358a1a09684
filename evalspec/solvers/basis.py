"""An orthonormal basis for a matrix's columns, in which every fit is well conditioned."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, blocks
from evalspec.solvers.gram import weighted_gram
from evalspec.spreading import in_parts

ALIASED = 1e-7  # R's tolerance: the share of a column that the earlier ones leave unexplained.
_WELL_CONDITIONED = 1e5  # Then a Gram matrix loses at most five digits.
_PANEL = 64  # Columns.
_MOSTLY_GONE = 1e-3  # What is left of a column is then partly the rounding error of earlier panels.


@dataclass(frozen=True, eq=False)
class OrthonormalBasis:
    """`values @ to_columns` is orthonormal under the weights that the basis was made with."""

    triangle: Floats  # Any matrix with the Gram matrix of the values.
    kept: Ints  # The columns that are not aliased with earlier ones.
    to_columns: Floats  # Columns × rank; the rows of aliased columns are zero.
    condition: float  # Of the Gram matrix.

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "OrthonormalBasis":
        rows, width = values.shape
        # More columns than rows are certain to be aliased, and their Gram matrix may be huge.
        gram = weighted_gram(values, weights) if width <= rows else np.zeros((1, 1))
        eigenvalues = np.linalg.eigvalsh(gram)
        least, greatest = eigenvalues[[0, -1]] if len(eigenvalues) else (1.0, 1.0)
        condition = greatest / least if least > 0 else np.inf
        if condition < _WELL_CONDITIONED:
            upper = triangle = np.linalg.cholesky(gram).T.astype(float, copy=False)
            kept = np.arange(len(gram))
        else:
            triangle = householder(values, weights)
            kept = independent_columns(triangle)
            upper = _triangle_of(triangle[:, kept])
        to_columns = np.zeros((width, len(kept)))
        to_columns[kept] = np.linalg.inv(upper)
        return cls(triangle, kept, to_columns, float(condition))

    @property
    def is_well_conditioned(self) -> bool:
        return self.condition < _WELL_CONDITIONED

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def gram(self) -> Floats:
        return self.triangle.T @ self.triangle

    def part(self, columns: Ints) -> "OrthonormalBasis":
        """The basis of all the kept columns, or of some of a well-conditioned basis's.

        The `triangle` and `condition` stay those of all the columns.
        """
        if len(columns) == self.rank:
            return self
        to_columns = np.zeros((len(self.to_columns), len(columns)))
        to_columns[columns] = np.linalg.inv(_triangle_of(self.triangle[:, columns]))
        return replace(self, kept=columns, to_columns=to_columns)

    def orthonormal(self, values: Floats) -> Floats:
        """`values @ to_columns`, stored column by column."""
        transposed = np.empty((self.rank, len(values)))

        def fill(rows: slice) -> None:
            np.matmul(self.to_columns.T, values.T[:, rows], out=transposed[:, rows])

        in_parts(fill, len(values), 2 * self.to_columns.size)
        return transposed.T

    def coordinates(self, slopes: Floats) -> Floats:
        """The inverse of `to_columns`, along the last axis."""
        return slopes @ self.triangle.T @ (self.triangle @ self.to_columns)

    def null_space(self) -> Floats:
        """Returns, for each aliased column, coefficients that combine the columns to zero."""
        aliased = np.setdiff1d(np.arange(len(self.to_columns)), self.kept)
        orthonormal = self.triangle @ self.to_columns
        directions = -(self.to_columns @ (orthonormal.T @ self.triangle[:, aliased])).T
        directions[np.arange(len(aliased)), aliased] = 1
        return directions


def _triangle_of(values: Floats) -> Floats:
    return np.asarray(np.linalg.qr(values, mode="r"))


def householder(values: Floats, weights: Floats) -> Floats:
    """R of the QR decomposition, taken a block of rows at a time to spare memory."""
    step = max(4096, 4 * values.shape[1])
    triangle = values[:0]
    for start in range(0, len(values), step):
        block = values[start : start + step] * np.sqrt(weights[start : start + step])[:, None]
        triangle = _triangle_of(np.vstack([triangle, block]))
    return triangle


def independent_columns(values: Floats) -> Ints:
    """The columns that earlier ones do not explain."""
    directions = np.empty((min(values.shape), len(values)))
    keep: Bools = np.zeros(values.shape[1], dtype=bool)
    least, rank = ALIASED * np.linalg.norm(values, axis=0), 0
    for some in blocks(len(keep), _PANEL):  # So that most of the work is products of matrices.
        first = rank
        for index, column in enumerate(_less(values.T[some], directions[:rank]), some.start):
            rest = _less(column, directions[first:rank])
            length = np.sqrt(rest @ rest)
            if rank < len(directions) and length > least[index]:
                if length < _MOSTLY_GONE * np.sqrt(column @ column):
                    rest = _less(rest, directions[:first])
                directions[rank], keep[index] = rest / length, True
                rank += 1
    return np.flatnonzero(keep)


def _less(rows: Floats, directions: Floats) -> Floats:
    for _ in range(2):  # Once is not enough to keep the directions orthogonal.
        rows = rows - (rows @ directions.T) @ directions
    return rows
