"""The plain candidate: fixed terms, fitted by maximum likelihood."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.terms import Factor
from evalspec.design.unbuilt import if_costly, unbuilt_terms
from evalspec.errors import FitError, counted
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Fits, Learner, newton_cells, numerical_failures
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.linearised import Linearised
from evalspec.learners.linear.predictor import predictions
from evalspec.learners.linear.shortcuts import LinearShortcuts
from evalspec.learners.linear.space import Space, space_for, statsmodels_fit
from evalspec.learners.linear.spline_folds import SortedRows, lone_spline
from evalspec.learners.prediction import Prediction
from evalspec.learners.shortcuts import Shortcuts
from evalspec.resampling.samples import RowSets, Sample, Samples, batch_size, moments_batch_size
from evalspec.resampling.units import Units
from evalspec.solvers.left_out import left_out_means

_BUILDABLE_CELLS = 2**25  # A quarter of a gigabyte.


@dataclass(frozen=True, eq=False)
class Model(Learner):
    design: Design
    target: GlmTarget
    engine: str = "auto"
    # A larger design that holds this one's columns, and whose moments its rivals share.
    pool: Design | None = None

    @property
    def is_batched(self) -> bool:
        return self.engine == "auto" and self.design.is_shared

    @property
    def is_by_moments(self) -> bool:
        return self.is_batched and self.target.family.is_least_squares

    @cached_property
    def unbuilt(self) -> int:
        """How many columns stay sparse."""
        terms = unbuilt_terms(self.design) if self.engine == "auto" else {}
        if self.target.family.predictors == 1:
            terms = if_costly(terms, len(self.target.y))
        return sum(terms.values())

    @property
    def is_buildable(self) -> bool:
        """Whether those are few enough to build once, for moments that many fits will share."""
        return self.unbuilt * len(self.target.y) <= _BUILDABLE_CELLS

    @property
    def builds_for_samples(self) -> bool:
        """Whether a batch of samples has every column built. One fit alone may still do without."""
        return not self.unbuilt or self.pool is not None

    def fit(self, sample: Sample) -> Fit:
        space = self._shared_space(sample) if sample.parent is None else None
        return fit_space(space, self.target) if space else self.fit_many(sample.alone)[0]

    def fit_many(self, samples: Samples) -> Fits:
        space = self._shared_space(samples.base)
        if space is not None:
            return BatchedFits(self, samples, space)
        are_folds = samples.removed is not None and samples.base.response is None
        if are_folds and self._lone_spline and samples.base.counts.max() == 1:
            spline, rest = self._lone_spline
            if rows := SortedRows.of(spline, rest, self.target, samples.base.root):
                return _SplineFits(self, samples, spline, rows)
        return _OneByOne(self, samples)

    @cached_property
    def _lone_spline(self) -> tuple[Factor, Design] | None:
        is_plain = self.target.family.is_least_squares and not self.target.transform
        return lone_spline(self.design) if is_plain and self.engine == "auto" else None

    def leave_one_out(self, sample: Sample) -> Prediction | None:
        target = self.target
        is_plain = not target.transform and sample.response is None
        space = self._shared_space(sample) if is_plain else None
        if space is None or len(sample.positions) <= len(space.kept) + 1:
            return None
        if not target.family.is_least_squares:
            with suppress(FitError):  # All rows may have no fit, though the others have.
                if sample is space.sample and not self.unbuilt:
                    found = left_out_means(space.newton(target), sample.rows.groups)
                    return None if found is None else Prediction(found[0], theta=found[1])
            return None
        residuals = space.least_squares(target).left_out(sample, space.kept)
        return None if residuals is None else Prediction(target.y - residuals)

    def shortcuts(self, fit: Fit, units: Units) -> Shortcuts:
        assert isinstance(fit, LinearFit)
        if fit.separated or not len(fit.kept):
            return Shortcuts()
        space = space_for(self.design, fit.sample, bool(self.unbuilt))
        has_one_matrix = self.design.is_shared and self.is_by_moments and not self.unbuilt
        solver = space.least_squares(self.target) if has_one_matrix else None
        return LinearShortcuts(Linearised(space, fit), units, solver)

    def shares_work(self, rows: int) -> bool:
        return self.is_batched and self.builds_for_samples

    @property
    def shared_moments(self) -> Design | None:
        """Pooled GLMs do not count: each needs a basis of its own."""
        return self.pool if self.is_by_moments else None

    def batch_size(self, rows: int, width: int) -> int:
        if self.engine != "auto" or not self.builds_for_samples:
            return 1
        if self.is_by_moments:
            return moments_batch_size(rows, width)
        if self.is_batched:  # Each reading of a large table then serves several folds.
            return max(batch_size(rows), min(5, 2**21 // rows))
        if self._lone_spline:  # Each fold is many small steps, at which threads only take turns.
            return max(batch_size(4 * rows), min(10, 2**19 // rows))
        # Samples that learn their own terms share nothing, and are the better spread over cores.
        return batch_size(4 * rows)

    def copies_to_report(self, is_weighted: bool) -> int:
        # The basis is needed weighted too, and `impute` has regressions of its own.
        return 2 + is_weighted + 2 * bool(self.design.filling)

    @property
    def has_one_residual(self) -> bool:
        return self.target.family.predictors == 1

    def least_cells(self, rows: int, width: int) -> int:
        cells = newton_cells(rows, width, self.target.family.predictors) - 2 * rows * self.unbuilt
        if self.target.family.is_least_squares:  # It does without the basis, but has more squares.
            cells += 5 * min(rows, width) ** 2 - rows * (width - self.unbuilt)
        return cells

    def fit_alone(self, sample: Sample) -> LinearFit:
        """The plain path: every term is learned from the sample, and no work is shared."""
        return fit_space(
            space_for(self.design, sample, bool(self.unbuilt)), self.target, self.engine
        )

    def _shared_space(self, sample: Sample) -> Space | None:
        """The space built once from all rows, where that changes no sample's fit."""
        if not self.is_batched:
            return None
        root = sample.root
        part = root.cache.get(self, lambda: self._within_pool(root))
        return part or space_if_any(self.design, root, bool(self.unbuilt))

    def _within_pool(self, root: Sample) -> Space | None:
        pool = space_if_any(self.pool, root) if self.pool else None
        if pool is None or not pool.whole.is_well_conditioned:
            return None
        return pool.within(pool.matrix.encoding.columns_of(self.design.terms))


def space_if_any(design: Design, root: Sample, is_factored: bool = False) -> Space | None:
    def attempt() -> bool:
        with suppress(FitError):
            return bool(space_for(design, root, is_factored))
        return False

    is_usable = root.cache.get(("usable", design.key), attempt)
    return space_for(design, root, is_factored) if is_usable else None


def fit_space(space: Space, target: GlmTarget, engine: str = "auto") -> LinearFit:
    """The fit of a space's columns to the sample that the space was made from."""
    sample, theta, separated, rss = space.sample, None, False, None
    need_more_rows_than(len(space.kept), sample)
    if target.family.is_least_squares:
        own, rss = space.least_squares(target).on_all_rows(space.kept)
        slopes = own[None]
    else:
        found = space.newton(target).solution
        theta, separated = None if found.theta is None else float(found.theta[0]), found.separated
        slopes = found.coefficients @ space.basis.to_columns.T
    if engine == "statsmodels" and not separated and len(space.kept):
        slopes, rss = statsmodels_fit(space, target, theta, slopes, cold=True)[0], None
    return fitted_in(space, target, sample, slopes, theta, separated, rss)


def need_more_rows_than(rank: int, sample: Sample) -> None:
    if sample.n <= rank:
        raise FitError(
            f"{counted(int(sample.n), 'row')} cannot determine {counted(rank, 'coefficient')}: "
            "an unpenalised fit needs more rows than coefficients"
        )


def fitted_in(
    space: Space,
    target: GlmTarget,
    sample: Sample,
    slopes: Floats,
    theta: float | None,
    separated: bool = False,
    rss: float | None = None,
) -> LinearFit:
    size = len(space.kept) * target.family.predictors + target.family.has_theta
    found = space.matrix, slopes, space.columns, space.kept, theta, rss
    return LinearFit(target, sample, size, *found, separated=separated)


class _OneByOne(Fits):
    learner: Model

    def _fit(self, index: int) -> LinearFit:
        fitted = self.learner.fit_alone(sample := self.samples[index])
        if not self.samples.is_base:
            sample.cache.clear()  # The next candidate's matrix can then have this one's memory.
        return fitted


class _SplineFits(_OneByOne):
    """Predicts from each fold's moments. A whole `Fit` is made only if it is needed."""

    def __init__(self, model: Model, samples: Samples, spline: Factor, rows: SortedRows) -> None:
        super().__init__(model, samples)
        self._spline, self._sorted = spline, rows
        self._solved: Bools = np.zeros(len(samples), dtype=bool)

    @property
    def singles(self) -> Ints:
        return (~self._solved).nonzero()[0]

    def predict(self, rows: RowSets) -> Prediction:
        return Prediction.joined([self._predict(index, rows[index]) for index in range(len(self))])

    def _predict(self, index: int, tested: Ints) -> Prediction:
        with numerical_failures():
            means = self._sorted.means(self._spline, self.samples[index], tested)
        if means is None:
            return self[index].predict_at(tested)
        self._solved[index] = True
        return Prediction(means, np.zeros(len(means), dtype=bool))


class BatchedFits(_OneByOne):
    """All samples solved at once. Any that is singular or does not settle takes the plain path."""

    def __init__(self, model: Model, samples: Samples, space: Space) -> None:
        super().__init__(model, samples)
        self.space = space
        shape = len(samples), model.target.family.predictors, space.matrix.values.shape[1]
        self.slopes = np.zeros(shape)
        self.thetas: Floats | None = None
        self.solved: Bools = np.zeros(len(samples), dtype=bool)
        if samples.is_base and samples.base is space.sample:
            return
        # All rows may have no fit to start from, though a sample has.
        with suppress(FitError), numerical_failures():
            self._solve(model.target)
        self.solved = self.solved & (samples.sizes > len(space.kept))

    def _solve(self, target: GlmTarget) -> None:
        space, samples = self.space, self.samples
        if target.family.is_least_squares:
            responses = samples.base.response if samples.responses is None else samples.responses
            if responses is not None and space.matrix.offset is not None:
                responses = responses - space.matrix.offset
            solver = space.least_squares(target)
            self.slopes[:, 0], self.solved = solver.solve(samples, responses, space.kept)
        elif samples.responses is None and samples.base.response is None:
            found, self.solved = space.newton(target).refit_samples(samples)
            self.slopes, self.thetas = found.coefficients @ space.basis.to_columns.T, found.theta

    def _fit(self, index: int) -> LinearFit:
        sample, target = self.samples[index], self.learner.target
        if sample is self.space.sample:
            return fit_space(self.space, target)
        if not self.solved[index]:
            return super()._fit(index)
        theta = None if self.thetas is None else float(self.thetas[index])
        return fitted_in(self.space, target, sample, self.slopes[index], theta)

    @property
    def singles(self) -> Ints:
        return (~self.solved).nonzero()[0]

    def predict(self, rows: RowSets) -> Prediction:
        target = self.learner.target
        if target.transform or (target.family.has_theta and self.thetas is None):
            return super().predict(rows)
        mean = self._predict_solved(rows)
        unseen = np.zeros(len(mean), dtype=bool) if len(singles := self.singles) else None
        theta = None if self.thetas is None else self.thetas[rows.owners]
        for index in singles:
            own, part = self[index].predict_at(rows[index]), rows.part(index)
            assert unseen is not None
            mean[part], unseen[part] = own.centre, own.unseen
            if theta is not None:
                theta[part] = own.theta
        return Prediction(mean, unseen, theta=theta)

    def coefficients(self, reference: Fit) -> Floats:
        assert isinstance(reference, LinearFit)
        draws = super().coefficients(reference)
        found = self.space.matrix.unscale(self.slopes[self.solved])[..., reference.columns]
        draws[self.solved] = found.reshape(-1, draws.shape[1])
        draws[:, np.isnan(reference.coefficients.values)] = np.nan
        return draws

    def _predict_solved(self, rows: RowSets) -> Floats:
        return predictions(self.space.matrix, self.learner.target, self.slopes, rows)
