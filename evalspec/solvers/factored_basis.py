"""An orthonormal basis and Newton's method for `Factored` columns, which stay unbuilt."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.factored import Factored, mixed
from evalspec.solvers.basis import OrthonormalBasis
from evalspec.solvers.gram import weighted_gram
from evalspec.solvers.inverse import inverse_root
from evalspec.solvers.newton import Newton, Solution
from evalspec.solvers.sparse_basis import SparseBasis, sparse_basis


@dataclass(frozen=True, eq=False)
class FactoredBasis(OrthonormalBasis):
    sparse: SparseBasis
    widths: list[int]  # How many sparse columns each term has there.
    values: Any  # The basis on the rows that it was made from.

    @classmethod
    def beside(
        cls, values: Floats, weights: Floats, is_sparse: Bools, in_blocks: bool, terms: Ints
    ) -> "FactoredBasis":
        """`terms` has each column's."""
        sparse = sparse_basis(values, weights, is_sparse, in_blocks)
        widths = np.unique(terms[sparse.kept[is_sparse[sparse.kept]]], return_counts=True)[1]
        q, to_columns = sparse.values, sparse.to_columns.T
        if not in_blocks:
            root = inverse_root(weighted_gram(q, weights))
            q, to_columns = mixed(q, root), to_columns @ root
        triangle = (q.T * weights) @ values
        return cls(triangle, sparse.kept, to_columns, np.inf, sparse, widths.tolist(), q)

    def orthonormal(self, values: Floats) -> Any:
        if not isinstance(values, Factored):
            return super().orthonormal(values)
        assert len(values) == len(self.values)
        return self.values

    def in_sparse(self, coordinates: Floats) -> Floats:
        return coordinates if self.values.right is None else self.values.right @ coordinates


class FactoredNewton(Newton):
    """Takes each sample's products in turn, since sparse columns do not broadcast."""

    def predictors(self, coefficients: Floats, rows: slice = slice(None)) -> Floats:
        q = self.q[rows]
        eta = np.reshape([each @ q.T for each in coefficients], (*coefficients.shape[:2], len(q)))
        return eta if self.offset is None else eta + self.offset[rows]

    def derivatives(
        self, at: Solution, weights: Floats, informs: bool = True
    ) -> tuple[Floats, Floats]:
        """For one linear predictor."""
        theta = None if at.theta is None else np.reshape(at.theta, (-1, 1))
        eta = self.predictors(at.coefficients)[:, 0]
        score, information = self.family.derivatives(self.y, eta, theta, informs)
        grams = self.grams.weighted(information * weights) if informs else np.empty(0)
        return (score * weights) @ self.q, grams
