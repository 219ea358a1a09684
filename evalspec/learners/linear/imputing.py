"""Least squares with numbers that `impute` fills, for many samples from one matrix.

Among rows that have the same gaps, filling is a linear map of the columns. So the moments of each
pattern of gaps give a sample's regressions for `impute`, and then the moments of its filled matrix.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, numbered, take_rows
from evalspec.design.encoding import Design
from evalspec.design.imputation import ROWS_PER_COEFFICIENT
from evalspec.design.terms import Term
from evalspec.expressions.tree import Apply, Summary
from evalspec.learners.learner import Fits
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.model import BatchedFits, Model, fit_space, space_if_any
from evalspec.learners.linear.space import Space
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.solvers.gram import Grams, is_regular
from evalspec.solvers.normal_equations import NormalEquations

_MOST_MOMENTS = 30_000  # Patterns × columns². With more, a batch takes too much memory.


def model_of(design: Design, target: GlmTarget, engine: str) -> Model:
    """The plain model, as `Imputing` where filled main effects are all that samples must learn."""
    model = Model(design, target, engine)
    suits = engine == "auto" and target.family.is_least_squares and not design.is_shared
    # There are at least two patterns: with a gap, and without.
    may_build = model.is_buildable and 2 * model.unbuilt**2 <= _MOST_MOMENTS
    if suits and design.intercept and not target.transform and may_build:
        others = tuple(term for term in design.terms if not _is_filled(term))
        if design.formula is design.terms and replace(design, terms=others).is_shared:
            return Imputing(design, target)
    return model


def _is_filled(term: Term) -> bool:
    factor, value = term.factors[0], term.factors[0].value
    is_imputed = isinstance(value, Apply) and value.function == "impute"
    is_number = len(term.factors) == 1 and factor.form == "number"
    return is_imputed and is_number and not value.parts[0].learns


@dataclass(frozen=True, eq=False)
class Imputing(Model):
    @property
    def builds_for_samples(self) -> bool:
        return True

    @property
    def is_batched(self) -> bool:
        return True

    def fit_many(self, samples: Samples) -> Fits:
        rows_differ = samples.removed is not None or samples.drawn is not None
        if rows_differ and samples.responses is None and samples.base.response is None:
            space = space_if_any(self.design, samples.base.root)
            if space and space.whole.is_well_conditioned and _gaps(space, self.target).are_few:
                return _ImputedFits(self, samples, space)
        return super().fit_many(samples)

    def _shared_space(self, sample: Sample) -> None:
        """No sample can take the matrix of all rows as it is."""


def _gaps(space: Space, target: GlmTarget) -> "_Gaps":
    return space.sample.cache.get((space, target, _Gaps), lambda: _Gaps(space, target))


class _Gaps:
    """A space's matrix with zeros in its gaps, and its rows by their pattern of gaps."""

    def __init__(self, space: Space, target: GlmTarget) -> None:
        self._space, self._target = space, target
        encoding = space.matrix.encoding
        self.columns: list[int] = []  # Those that have gaps.
        self.by_mean: list[int] = []
        marks = []
        for column, owner in enumerate(encoding.term_of_column.tolist()):
            if owner >= 0 and _is_filled(term := encoding.design.terms[owner]):
                source, mean = term.factors[0].value.parts
                if (missing := np.isnan(encoding.design.inputs[source.key].values)).any():
                    marks.append(missing)
                    self.columns.append(column)
                    self.by_mean += [] if isinstance(mean, Summary) and mean.regresses else [column]
        self.marks = np.array(marks, dtype=bool).reshape(-1, len(target.y))
        self.of_row = np.zeros(len(target.y), dtype=np.intp)
        for missing in marks:
            self.of_row = numbered(2.0 * self.of_row + missing)[1]
        count, width = self.of_row.max() + 1, len(encoding.term_of_column) + 1
        self.are_few = count * width**2 <= _MOST_MOMENTS
        self._rows = RowSets.by_label(np.arange(len(target.y)), self.of_row, count)
        self.patterns = self.marks[:, self._rows.positions[self._rows.bounds[:-1]]].T
        self.nbytes = 3 * space.matrix.values.nbytes * self.are_few

    @cached_property
    def slopes(self) -> Floats:
        """Those of all rows. A sample solves for its own less these, which keeps more digits."""
        return fit_space(self._space, self._target).slopes[0]

    @cached_property
    def values(self) -> Floats:
        values = self._space.matrix.values.copy(order="F")
        values[:, self.columns] *= ~self.marks.T
        return values

    @cached_property
    def _grams(self) -> list[Grams]:
        """Of all rows, and of each pattern but the first, which is usually that of no gaps."""
        offset = self._space.matrix.offset
        left = self._target.y - self.values @ self.slopes - (0 if offset is None else offset)
        others = (self._rows[each] for each in range(1, len(self._rows)))
        return [Grams(self.values, left)] + [
            Grams(take_rows(self.values, rows), left[rows]) for rows in others
        ]

    def moments(self, samples: Samples, weighted: bool) -> Floats:
        """Returns the Gram matrices as samples × patterns × columns × columns."""
        whole, *others = self._grams
        weights = samples.weights if weighted else samples.counts
        total = whole.of(samples) if weighted else whole.weighted(weights)
        parts = [
            grams.weighted(weights.take(self._rows[index], axis=1))
            for index, grams in enumerate(others, start=1)
        ]
        return np.stack([total - sum(parts), *parts], axis=1)

    def filling(self, moments: Floats) -> tuple[Floats, Bools]:
        """Each sample's map of each pattern's columns, and the samples in which they are sound.

        The rounds are those of `design.imputation`, after a first for the means.
        """
        every = np.arange(moments.shape[-1] - 1)
        regressed = [column for column in self.columns if column not in self.by_mean]
        rounds = [
            dict.fromkeys(self.by_mean, every[:1]),
            {column: np.delete(every, regressed) for column in regressed},
            {column: np.delete(every, column) for column in regressed if len(regressed) > 1},
        ]
        unchanged = np.broadcast_to(np.eye(moments.shape[-1]), moments.shape)
        maps, sound = unchanged, np.ones(len(moments), dtype=bool)
        for predictors in filter(None, rounds):
            step = unchanged.copy()
            so_far = moments if maps is unchanged else maps.mT @ moments @ maps
            for column, own in predictors.items():
                lacks = self.patterns[:, self.columns.index(column)]
                found, is_sound = _regress(so_far[:, ~lacks].sum(axis=1), column, own)
                step[:, lacks, :, column] = found
                # Where a sample has none of a column's gaps, that column counts as complete.
                has_gaps = moments[:, lacks, 0, 0].sum(axis=1) > 0.5
                sound &= is_sound & (has_gaps | (len(regressed) < 2))
            maps = step if maps is unchanged else maps @ step
        return maps.copy(), sound


def _regress(grams: Floats, response: int, predictors: Ints) -> tuple[Floats, Bools]:
    sizes, own = grams[:, 0, 0], grams[:, predictors]
    squares = own[:, :, predictors]
    sound = sizes > ROWS_PER_COEFFICIENT * len(predictors) - 0.5
    sound &= is_regular(squares / sizes.clip(min=1)[:, None, None])
    coefficients = np.zeros(grams.shape[:2])
    coefficients[:, predictors] = NormalEquations(squares, own[:, :, response], None, sound).solve()
    return coefficients, sound


class _ImputedFits(BatchedFits):
    """The slopes are each sample's own, but predict its gaps only together with its fills."""

    def _solve(self, target: GlmTarget) -> None:
        gaps, samples = _gaps(self.space, target), self.samples
        moments = gaps.moments(samples, weighted=True)
        is_weighted = samples.base.rows.weights is not None
        maps, sound = gaps.filling(gaps.moments(samples, False) if is_weighted else moments)
        fills = maps[..., :-1, :-1]
        maps[..., :-1, -1] = gaps.slopes - fills @ gaps.slopes  # Fills change the residuals too.
        filled = (maps.mT @ moments @ maps).sum(axis=1)
        equations = NormalEquations.of_moments(filled, self.space.whole)
        self.slopes[:, 0] = gaps.slopes + equations.solve()
        self.solved, self._gaps = equations.is_regular & sound, gaps
        self._by_pattern = (fills @ self.slopes[:, :1, :, None])[..., 0]

    def _fit(self, index: int) -> LinearFit:
        return self.learner.fit_alone(self.samples[index])

    def _predict_solved(self, rows: RowSets) -> Floats:
        mean = super()._predict_solved(rows)
        if not self.solved.any():
            return mean
        gaps, offset = self._gaps, self.space.matrix.offset
        patterns = rows.pick(gaps.of_row)
        some = np.flatnonzero(gaps.patterns.sum(axis=1)[patterns])
        places, slopes = rows.positions[some], self._by_pattern[rows.owners[some], patterns[some]]
        mean[some] = np.einsum("ij,ij->i", slopes, take_rows(gaps.values, places))
        mean[some] += 0 if offset is None else offset[places]
        return mean
