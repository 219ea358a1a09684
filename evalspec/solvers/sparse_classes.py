"""Newton's method for a multinomial model on `Factored` columns, whose information is sparse."""

from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.solvers.factored_basis import FactoredNewton
from evalspec.solvers.newton import Solution


class SparseClassesNewton(FactoredNewton):
    q: Any

    def derivatives(
        self, at: Solution, weights: Floats, informs: bool = True
    ) -> tuple[Floats, Floats]:
        scores, sparse = self._sparse(at, weights, informs)
        information = np.array([each.toarray() for each in sparse])
        if self.q.right is not None and informs:
            right = np.kron(np.eye(self.family.predictors), self.q.right)
            information = right.T @ information @ right
        return scores, information

    def _sparse(self, at: Solution, weights: Floats, informs: bool) -> tuple[Floats, list[Any]]:
        """The information is in the columns before `q.right` mixes them."""
        found = self.family.derivatives(self.y, self.predictors(at.coefficients), None, False)
        by_row, chances = (np.broadcast_to(e, (len(weights), *e.shape[1:])) for e in found)
        scores = [(each * own) @ self.q for each, own in zip(by_row, weights, strict=True)]
        information = map(self._information, chances, weights) if informs else ()
        return np.reshape(scores, (len(weights), -1)), list(information)

    def _information(self, chances: Floats, weights: Floats) -> Any:
        from scipy.sparse import block_array, diags_array

        sparse, dense, count = self.q.sparse, self.q.dense, len(chances)
        blocks = np.empty((count, count), object)
        for a, b in zip(*np.triu_indices(count), strict=True):
            own = weights * chances[a] * ((a == b) - chances[b])
            weighted, levels = dense * own[:, None], sparse.T @ (diags_array(own) @ sparse)
            crossed = sparse.T @ weighted
            block = block_array([[levels, crossed], [crossed.T, dense.T @ weighted]])
            blocks[a, b] = blocks[b, a] = block
        return block_array(blocks, format="csc")

    def _system(self, at: Solution, weights: Floats, informs: bool = True) -> tuple[Floats, Any]:
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import splu

        scores, information = self._sparse(at, weights, informs)
        factors = np.empty(len(information), object)
        for index, each in enumerate(information):
            ridge = (1e-15 * each.trace() + 1e-300) * eye_array(each.shape[0], format="csc")
            try:
                factors[index] = splu(each + ridge, diag_pivot_thresh=0)
            except RuntimeError as error:
                raise np.linalg.LinAlgError(error) from None
        return scores, factors

    def _steps(self, information: Any, score: Floats) -> Floats:
        score = self._unmixed(score, transposes=False)
        steps = np.array([each.solve(own) for each, own in zip(information, score, strict=True)])
        return self._unmixed(steps, transposes=True)

    def _unmixed(self, values: Floats, transposes: bool) -> Floats:
        if self.q.right is None:
            return values
        inverse = self._inverse_mix.T if transposes else self._inverse_mix
        return (values.reshape(-1, len(inverse)) @ inverse).reshape(values.shape)

    @cached_property
    def _inverse_mix(self) -> Floats:
        return np.linalg.inv(self.q.right).astype(float, copy=False)

    def _is_regular(self, information: Any, least: float) -> Bools:
        """By the pivots, which stand in for the eigenvalues."""
        return np.array([each.U.diagonal().min() >= least for each in information], bool)
