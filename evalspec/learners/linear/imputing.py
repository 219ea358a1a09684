"""Least squares with numbers that `impute` fills, for many samples from one matrix.

A sample's own mean moves a column only in its gaps. So its column is that of all rows plus a
multiple of the gaps' indicator, and its moments follow from those of the columns and indicators.
"""

from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Floats
from evalspec.design.encoding import Design
from evalspec.design.terms import Term
from evalspec.expressions.tree import Apply
from evalspec.learners.learner import Fits
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.model import BatchedFits, Model, fit_space, space_if_any
from evalspec.learners.linear.space import Space
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.solvers.gram import Grams
from evalspec.solvers.normal_equations import NormalEquations

_WIDEST = 150  # Beyond this, the moments of a batch of resamples take too much memory.


def model_of(design: Design, target: GlmTarget, engine: str) -> Model:
    """The plain model, as `Imputing` where filled main effects are all that samples must learn."""
    suits = engine == "auto" and target.family.is_least_squares and not design.is_shared
    if suits and design.intercept and not target.transform:
        others = tuple(term for term in design.terms if not _is_filled(term))
        if replace(design, terms=others).is_shared:
            return Imputing(design, target)
    return Model(design, target, engine)


def _is_filled(term: Term) -> bool:
    factor, value = term.factors[0], term.factors[0].value
    is_imputed = isinstance(value, Apply) and value.function == "impute"
    is_number = len(term.factors) == 1 and factor.form == "number"
    return is_imputed and is_number and not value.parts[0].learns


@dataclass(frozen=True, eq=False)
class Imputing(Model):
    @property
    def is_batched(self) -> bool:
        return True

    def fit_many(self, samples: Samples) -> Fits:
        rows_differ = samples.removed is not None or samples.drawn is not None
        if rows_differ and samples.responses is None and samples.base.response is None:
            space = space_if_any(self.design, samples.base.root)
            if space and space.whole.is_well_conditioned and len(space.kept) <= _WIDEST:
                return _ImputedFits(self, samples, space)
        return super().fit_many(samples)

    def _shared_space(self, sample: Sample) -> None:
        """No sample can take the matrix of all rows as it is."""


class _Gaps:
    """What the filled columns of a space need. `marks` is 1 in their gaps."""

    def __init__(self, space: Space, target: GlmTarget) -> None:
        matrix, fitted = space.matrix, fit_space(space, target)
        design, owners = matrix.encoding.design, matrix.encoding.term_of_column
        filled = [index for index, term in enumerate(design.terms) if _is_filled(term)]
        sources = (design.terms[index].factors[0].value.parts[0] for index in filled)
        self.columns, self.slopes = np.flatnonzero(np.isin(owners, filled)), fitted.slopes[0]
        marks = np.array([np.isnan(design.inputs[each.key].values) for each in sources], float)
        has_gaps = marks.any(axis=1)
        self.columns, self.marks = self.columns[has_gaps], marks[has_gaps].T
        values = matrix.values[:, self.columns]
        self._from_fill = values - values[self.marks.argmax(axis=0), np.arange(values.shape[1])]
        both = np.vstack([matrix.values.T, self.marks.T]).T
        self.grams = Grams(both, target.y - fitted.means)
        self.nbytes = self.grams.nbytes + 2 * self.marks.nbytes

    def shifts(self, samples: Samples) -> Floats:
        """Returns how far each sample's mean of each filled column is from that of all rows."""
        present = samples.sizes[:, None] - samples.counts @ self.marks
        return samples.counts @ self._from_fill / present


class _ImputedFits(BatchedFits):
    """The slopes are each sample's own, but predict its gaps only together with its shifts."""

    def _solve(self, target: GlmTarget) -> None:
        space, samples = self.space, self.samples
        gaps = space.sample.cache.get((space, target, _Gaps), lambda: _Gaps(space, target))
        shifts, width = gaps.shifts(samples), len(gaps.slopes)
        # Takes the columns, the indicators and the residuals to the sample's own of each.
        to_sample = np.zeros((len(samples), width + len(gaps.columns) + 1, width + 1))
        to_sample[:, :width, :width], to_sample[:, -1, -1] = np.eye(width), 1
        to_sample[:, np.arange(width, to_sample.shape[1] - 1), gaps.columns] = shifts
        to_sample[:, width:-1, -1] = -shifts * gaps.slopes[gaps.columns]
        equations = NormalEquations.of_moments(
            to_sample.mT @ gaps.grams.of(samples) @ to_sample, space.whole
        )
        self.slopes[:, 0] = gaps.slopes + equations.solve()
        self.solved, self._marks = equations.is_regular, gaps.marks
        self._lifts = shifts * self.slopes[:, 0, gaps.columns]

    def _fit(self, index: int) -> LinearFit:
        return self.learner.fit_alone(self.samples[index])

    def _predict_solved(self, rows: RowSets) -> Floats:
        mean = super()._predict_solved(rows)
        if not self.solved.any():
            return mean
        return mean + np.einsum("ij,ij->i", self._lifts[rows.owners], rows.pick(self._marks))
