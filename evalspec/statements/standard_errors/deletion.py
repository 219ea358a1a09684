"""How far sets of rows move the estimates, without a refit."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, binomial_series, blocks, solve_each
from evalspec.factored import (
    Factored,
    column_squares,
    gathered,
    mixed,
    summed,
)
from evalspec.factored.triangles import compact_beside, orthonormalised
from evalspec.learners.inference import WHOLE, Inference, LevelBasis, WorkingRegression
from evalspec.statements.standard_errors.levels import alike_sets, enlarged_residuals

CACHED_ROWS = 4096
_LARGE = 200  # Rows. A set of so many is quicker reduced than built.
_WIDE = 32  # From this size, eigenvalues take several times as long as a solution.
_INVOLVED = 1e-6  # A smaller part in a direction that is lost is rounding error.
_SLIGHT = 1e-3  # A set's whole leverage. Below it, a few terms of a series reach the last digit.


@dataclass(frozen=True)
class Moves:
    steps: Floats  # Sets × coordinates.
    to_estimates: Floats
    lost: Bools  # The estimates that some one set alone determines.
    of_levels: Floats | None = None  # The variances of any levels; NaN for one that is lost.

    @cached_property
    def of_estimates(self) -> Floats:
        return mixed(self.steps, self.to_estimates)

    @cached_property
    def variances(self) -> Floats:
        """Of the estimates, and then of any levels."""
        own = column_squares(self.of_estimates)
        return own if self.of_levels is None else np.r_[own, self.of_levels]


@dataclass(frozen=True)
class Deletions:
    """In coordinates that are well conditioned, whatever the scales of the terms."""

    inference: Inference

    def of(self, labels: Ints, power: float) -> Moves:
        """Each set's residuals are enlarged by (I − H)^−`power`, H its block of the hat matrix.

        At 1 that gives the move on leaving the set out: exactly for least squares, and otherwise
        one Newton step. At ½ the squares are unbiased (Bell and McCaffrey 2002).
        """
        if working := self.inference.working_regression:
            return (_with_levels if working.levels else with_leverage)(working, labels, power)
        (scores, to_estimates), count = self._scores, int(labels.max()) + 1
        lost = np.zeros(to_estimates.shape[1], dtype=bool)
        enlarged = np.full(len(labels), (count / max(1, count - 1)) ** power)
        return Moves(summed(scores, labels, count, enlarged), to_estimates, lost)

    def of_rows(self, count: int) -> Moves:
        """Each row as a set, at a power of ½. A regression keeps just the steps' Gram matrix."""
        if not (working := self.inference.working_regression) or working.levels:
            return self.of(np.arange(count), power=0.5)
        slack = np.where(working.leverages > WHOLE, np.inf, 1 - working.leverages)
        basis, errors = working.basis, working.residuals / np.sqrt(slack)
        step = count if isinstance(basis, Factored) else CACHED_ROWS
        steps = (basis[rows].T * errors[rows] for rows in blocks(count, step))
        sizes, axes = np.linalg.eigh(sum(each @ each.T for each in steps))
        lost = np.zeros(working.to_estimates.shape[1], dtype=bool)
        return Moves((axes * np.sqrt(sizes.clip(min=0))).T, working.to_estimates, lost)

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        influence = self.inference.influence
        assert influence is not None
        return orthonormalised(influence)


def with_leverage(working: WorkingRegression, labels: Ints, power: float) -> Moves:
    basis, residuals, to_estimates = working.basis, working.residuals, working.to_estimates
    if isinstance(basis, Factored) and basis.is_of_levels:
        return _with_indicators(working, basis, labels, power)
    steps, lost = np.zeros((labels.max() + 1, basis.shape[1])), np.zeros(to_estimates.shape[1])
    for rows, columns, errors in _sets_of(basis, residuals, labels):
        steps[labels[rows]], directions = _steps(columns, errors, power)
        lost += ((directions @ to_estimates) ** 2).sum(axis=0)
    return Moves(steps, to_estimates, lost > _INVOLVED**2 * (to_estimates**2).sum(axis=0))


def _sets_of(
    basis: Floats, residuals: Floats, labels: Ints
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Some sets at a time: a row of each, and their bases and residuals, or as good as those."""
    for rows in alike_sets(labels, basis.shape[1]):
        if isinstance(basis, Factored) and rows.shape[1] >= _LARGE:
            for own in rows:
                columns, errors = compact_beside(basis[own], residuals[own])
                yield own[:1], columns[None], errors[None]
        else:
            yield rows[:, 0], gathered(basis, rows), residuals[rows]


def _with_indicators(
    working: WorkingRegression, basis: Factored, labels: Ints, power: float
) -> Moves:
    """A category's sparse columns pull on the rows just as absorbed levels do."""
    sparse, to_estimates = basis.sparse, working.to_estimates
    count = sparse.shape[1]
    # 0 for the reference level.
    codes = (abs(sparse.sign()) @ np.arange(1, count + 1)).astype(np.intp)
    levels = LevelBasis(codes, sparse @ np.ones(count), np.ones(count + 1), np.empty(0), 1, 0)
    apart = replace(working, basis=basis.dense, levels=levels)
    errors, direction, is_lone = enlarged_residuals(apart, labels, power)
    lost = column_squares(mixed(working.steps(labels, direction), to_estimates))
    lost = lost + is_lone[1:] @ to_estimates[:count] ** 2
    is_lost = lost > _INVOLVED**2 * (to_estimates**2).sum(axis=0)
    return Moves(working.steps(labels, errors), to_estimates, is_lost)


def _with_levels(working: WorkingRegression, labels: Ints, power: float) -> Moves:
    errors, direction, is_lone = enlarged_residuals(working, labels, power)
    to_estimates, variances = working.to_estimates, working.level_squares(labels, errors)
    lost = ((working.steps(labels, direction) @ to_estimates) ** 2).sum(axis=0)
    if power == 1:
        unscaled = working.level_squares(np.arange(len(labels)), np.ones(len(labels)))
        is_lone |= working.level_squares(labels, direction) > _INVOLVED**2 * unscaled
        variances[is_lone] = np.nan
    is_lost = lost > _INVOLVED**2 * (to_estimates**2).sum(axis=0)
    return Moves(working.steps(labels, errors), to_estimates, is_lost, variances)


def _steps(basis: Floats, residuals: Floats, power: float) -> tuple[Floats, Floats]:
    """Of sets of one size; and the directions, as rows, that one of them alone determines."""
    size, width = basis.shape[1:]
    if size > 1 and (most := np.einsum("bij,bij->b", basis, basis).max()) < _SLIGHT:
        return _by_series(basis, residuals, power, most), np.empty((0, width))
    if power == 1 and min(size, width) >= _WIDE:
        with suppress(np.linalg.LinAlgError):
            return _by_solving(basis, residuals), np.empty((0, width))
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


def _by_solving(basis: Floats, residuals: Floats) -> Floats:
    """Spares each set its eigenvalues. Raises `LinAlgError` where some leverage is whole."""
    is_short = basis.shape[1] < basis.shape[2]
    hats = basis @ basis.mT if is_short else basis.mT @ basis
    np.linalg.cholesky(WHOLE * (identity := np.eye(hats.shape[1])) - hats)
    if is_short:
        return np.einsum("bij,bi->bj", basis, solve_each(identity - hats, residuals))
    return solve_each(identity - hats, np.einsum("bij,bi->bj", basis, residuals))


def _by_series(basis: Floats, residuals: Floats, power: float, leverage: float) -> Floats:
    """For sets of little leverage."""

    def hat(errors: Floats) -> Floats:
        return np.einsum("bij,bj->bi", basis, np.einsum("bij,bi->bj", basis, errors))

    return np.einsum("bij,bi->bj", basis, binomial_series(hat, residuals, leverage, power))
