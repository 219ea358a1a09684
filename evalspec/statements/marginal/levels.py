"""The delta method beside a category of many levels, whose covariance is never built."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints, sums_by
from evalspec.design.changes import run_sums
from evalspec.learners.inference import WHOLE, Inference
from evalspec.learners.prediction import NewRows
from evalspec.resampling.samples import Sample
from evalspec.results.common import Uncertainty
from evalspec.statements.marginal.delta import DeltaMethod, runs_from
from evalspec.statements.standard_errors.levels import enlarged_residuals


@dataclass(frozen=True, eq=False)
class LevelDelta(DeltaMethod):
    """Its shifts are along the estimates themselves: the slopes, the intercept and the levels.

    Their correlations are those of how far each row or group moves them.
    """

    sample: Sample
    requested: str | None

    @classmethod
    def of(
        cls, inference: Inference, sample: Sample, own: Uncertainty, requested: str | None
    ) -> "LevelDelta":
        dfs = own.every[1]
        whole = replace(own, df=float(np.median(dfs)), each_df=dfs)
        return cls(inference, whole, sample, requested)

    def _own_variances(self) -> Floats:
        working = self.inference.working_regression
        assert working and working.levels
        rows = np.arange(len(working.residuals))
        of_levels = working.levels.dispersion * working.level_squares(rows, np.ones(len(rows)))
        return np.r_[super()._own_variances(), of_levels]

    @cached_property
    def _moves(self) -> Any:
        """Rows or groups × estimates, as an operator whose columns have the length 1."""
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import aslinearoperator

        working, groups = self.inference.working_regression, self.sample.rows.declared_groups
        assert working and working.levels
        labels, errors = np.arange(len(working.residuals)), working.residuals
        if groups is not None:
            labels, errors = groups, enlarged_residuals(working, groups, 1)[0]
        elif self.uncertainty.is_classical:
            errors = np.ones(len(errors))
        elif self.requested != "hc1":
            slack, sigma = 1 - working.leverages, np.sqrt(working.levels.dispersion)
            errors = np.where(working.leverages > WHOLE, sigma, errors / slack)
        of_slopes = np.square(working.steps(labels, errors) @ working.to_estimates).sum(axis=0)
        squares = np.r_[of_slopes, working.level_squares(labels, errors)].clip(min=1e-300)
        return working.implicit_moves(labels, errors) @ aslinearoperator(diags_array(squares**-0.5))

    def _lengths(self, shifts: Floats) -> Floats:
        return np.apply_along_axis(lambda each: np.linalg.norm(self._moves @ each), 0, shifts)

    def _parts(self, shifts: Floats) -> Floats:
        return shifts

    @cached_property
    def _shares(self) -> Floats:
        """Of each level, in the average that an unseen one is given."""
        working = self.inference.working_regression
        assert working and working.levels
        return sums_by(working.levels.codes, self.sample.counts) / self.sample.n

    def _gradients(self, rows: NewRows) -> tuple[Floats, Floats, Floats, Ints]:
        found = self.inference.level_gradients(rows)
        assert found
        return found

    def summed_shifts(self, rows: NewRows, weights: Floats, starts: Ints) -> Floats:
        rates, values, to_written, codes = self._gradients(rows)
        pulls, runs, sums = rates * weights, runs_from(starts, rows.n), []
        for run, own in zip(runs, run_sums(values, pulls[:, None], runs)[:, 0], strict=True):
            of_levels = sums_by(codes[run] + 1, pulls[run], len(self._shares) + 1)
            of_levels = of_levels[1:] + of_levels[0] * self._shares
            sums.append(np.r_[own @ to_written, of_levels[1:]])
        return np.asarray(np.array(sums) * self._errors).T[..., None]

    @cached_property
    def _covariances(self) -> tuple[Floats, Floats, Floats]:
        """Among the slopes and the intercept; of each level with those; and with itself.

        The first level has no estimate, and an unseen one comes last.
        """
        few, errors = len(self.inference.estimates) + 1, self._errors
        average = np.r_[np.zeros(few), self._shares[1:]]
        sums = np.column_stack([np.eye(self.width, few), average]) * errors[:, None]
        found = self._moves.T @ (self._moves @ sums) * errors[:, None]
        unseen = average @ found
        crossed = np.vstack([np.zeros(few), found[few:, :few], unseen[:few]])
        return found[:few, :few], crossed, np.r_[0, errors[few:] ** 2, unseen[-1]]

    def variances(self, rows: NewRows, classes: Ints) -> Floats:
        rates, values, to_written, codes = self._gradients(rows)
        columns, (among, crossed, own) = values @ to_written, self._covariances
        of_linear = np.vecdot(columns @ among + 2 * crossed[codes], columns) + own[codes]
        return rates**2 * of_linear.clip(min=0)


@dataclass(frozen=True, eq=False)
class SlopeDelta(DeltaMethod):
    """Where every level rests on one group, only what moves with the slopes alone has an error.

    One last axis moves all the levels, each by its own amount, so that their parts do not cancel.
    """

    step: float  # Of the linear predictor: about a level's own standard error, or more.

    @property
    def width(self) -> int:
        return super().width + 1

    def summed_shifts(self, rows: NewRows, weights: Floats, starts: Ints) -> Floats:
        found = self.inference.level_gradients(rows)
        assert found
        rates, *_, codes = found
        moves = rates * weights * np.sqrt(codes + 2) * self.step
        of_levels = np.add.reduceat(moves, starts)[None, :, None]
        return np.concatenate([super().summed_shifts(rows, weights, starts), of_levels])

    def _parts(self, shifts: Floats) -> Floats:
        return super()._parts(shifts[:-1])

    def _lost_part(self, shifts: Floats) -> Floats:
        return super()._lost_part(shifts) + np.abs(shifts[-1])
