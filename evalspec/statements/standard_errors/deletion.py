"""How far sets of rows move the estimates, without a refit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, blocks
from evalspec.learners.inference import WHOLE, Inference, WorkingRegression
from evalspec.resampling.samples import RowSets

_INVOLVED = 1e-6  # A smaller part in a direction that is lost is rounding error.
_CELLS = 2**21  # Of the rows that are gathered at once.


@dataclass(frozen=True)
class Moves:
    steps: Floats  # Sets × coordinates.
    to_estimates: Floats
    lost: Bools  # The estimates that some one set alone determines.

    @cached_property
    def of_estimates(self) -> Floats:
        return self.steps @ self.to_estimates

    @cached_property
    def variances(self) -> Floats:
        return np.einsum("ij,ij->j", self.of_estimates, self.of_estimates)


@dataclass(frozen=True)
class Deletions:
    """In coordinates that are well conditioned, whatever the scales of the terms."""

    inference: Inference

    def of(self, labels: Ints, power: float) -> Moves:
        """Each set's residuals are enlarged by (I − H)^−`power`, H its block of the hat matrix.

        At 1 that gives the move on leaving the set out: exactly for least squares, and otherwise
        one Newton step. At ½ the squares are unbiased (Bell and McCaffrey 2002).
        """
        sets = RowSets.by_label(np.arange(len(labels)), labels, int(labels.max()) + 1)
        if working := self.inference.working_regression:
            return _with_leverage(working, sets, power)
        scores, to_estimates = self._scores
        lost = np.zeros(to_estimates.shape[1], dtype=bool)
        enlarged = (len(sets) / max(1, len(sets) - 1)) ** power
        return Moves(sets.sums(scores[sets.positions].T).T * enlarged, to_estimates, lost)

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        influence = self.inference.influence
        assert influence is not None
        found = np.linalg.qr(influence)
        return found.Q, found.R


def _with_leverage(working: WorkingRegression, sets: RowSets, power: float) -> Moves:
    basis, residuals, to_estimates = working.basis, working.residuals, working.to_estimates
    sizes, width = np.diff(sets.bounds), basis.shape[1]
    steps, lost = np.empty((len(sets), width)), np.zeros(to_estimates.shape[1])
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        for some in blocks(len(alike), max(1, _CELLS // max(1, size * width))):
            rows = sets.positions[sets.bounds[alike[some], None] + np.arange(size)]
            steps[alike[some]], directions = _steps(basis[rows], residuals[rows], power)
            lost += ((directions @ to_estimates) ** 2).sum(axis=0)
    return Moves(steps, to_estimates, lost > _INVOLVED**2 * (to_estimates**2).sum(axis=0))


def _steps(basis: Floats, residuals: Floats, power: float) -> tuple[Floats, Floats]:
    """Of sets of one size; and the directions, as rows, that one of them alone determines."""
    size, width = basis.shape[1:]
    if size == 1:
        leverages, directions, along = np.vecdot(basis, basis), basis, residuals[:, None]
    elif size < width:  # The smaller of the two products has the same eigenvalues.
        leverages, vectors = np.linalg.eigh(basis @ basis.mT)
        directions, along = vectors.mT @ basis, residuals[:, None] @ vectors
    else:
        leverages, vectors = np.linalg.eigh(basis.mT @ basis)
        directions, along = vectors.mT, residuals[:, None] @ basis @ vectors
    is_whole = leverages > WHOLE
    enlarged = np.where(is_whole, np.inf, 1 - leverages) ** -power
    return ((along * enlarged[:, None]) @ directions)[:, 0], directions[is_whole]
