"""Least squares with a category of many levels, whose columns are never built.

Take each level's mean from the response and from the other columns, and their slopes are those of
the full model (Frisch and Waugh). The levels' effects then follow from the means.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints, numbered, sums_by
from evalspec.design.matrix import Matrix, matrix_for
from evalspec.design.terms import Term
from evalspec.errors import FitError
from evalspec.learners.learner import Learner
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.model import Model
from evalspec.resampling.samples import Sample
from evalspec.solvers.gram import weighted_gram
from evalspec.solvers.normal_equations import NormalEquations

_LEAST = 1e-4  # These columns are not orthonormal, so their moments have fewer digits to spare.


@dataclass(frozen=True, eq=False)
class Absorbing(Learner):
    """Scores as `model` does. Its fits predict the statement's rows, but name no coefficients."""

    model: Model
    category: Term  # A fixed main effect, in no interaction.
    target: GlmTarget

    def fit(self, sample: Sample) -> LinearFit:
        with suppress(FitError):
            if fitted := self._absorbed(sample):
                return fitted
        return self.model.fit_alone(sample)

    def shares_work(self, rows: int) -> bool:
        return True

    @cached_property
    def _codes(self) -> Ints:
        column = self.model.design.inputs[self.category.factors[0].value.key]
        return numbered(column.values)[1]

    def _others(self, sample: Sample) -> Matrix:
        design = self.model.design
        rest = replace(design, terms=tuple(t for t in design.terms if t is not self.category))
        return matrix_for(rest, sample.root if rest.is_shared else sample)

    def _absorbed(self, sample: Sample) -> LinearFit | None:
        """Returns the fit, or None if the other columns are aliased, perhaps with the levels."""
        from scipy.sparse import csc_array

        matrix, codes, weights = self._others(sample), self._codes, sample.weights
        y, values = self.target.response(sample), matrix.values
        y = y if matrix.offset is None else y - matrix.offset
        totals = sums_by(codes, weights)
        seen = totals > 0
        parameters = int(seen.sum()) + values.shape[1] - 1
        averaging = csc_array(
            (weights / np.where(seen, totals, 1)[codes], codes, np.arange(len(y) + 1))
        )
        means, level_y = averaging @ values, averaging @ y
        # The intercept, which is first, is absorbed with the levels.
        within = (weighted_gram(values, weights) - (means.T * totals) @ means)[None, 1:, 1:]
        crossed = ((weights * (y - level_y[codes])) @ values)[None, 1:]
        equations = NormalEquations.of(within / totals.sum(), crossed / totals.sum(), least=_LEAST)
        if sample.n <= parameters or not equations.is_regular[0]:
            return None

        slopes = np.r_[0, equations.solve()[0]]
        effects: Floats = level_y - means @ slopes
        effects[~seen] = effects @ sums_by(codes, sample.counts) / sample.n
        absorbed = replace(matrix, unseen=matrix.unseen | ~seen[codes])
        every = np.arange(values.shape[1])
        predictor = absorbed, slopes[None], every, every
        return _AbsorbedFit(self.target, sample, parameters, *predictor, shifts=effects[codes])


@dataclass(frozen=True, eq=False, kw_only=True)
class _AbsorbedFit(LinearFit):
    shifts: Floats  # Each row's level's effect.

    def linear(self, rows: Ints | slice) -> Floats:
        return super().linear(rows) + self.shifts[rows]
