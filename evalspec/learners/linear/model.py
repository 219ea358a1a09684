"""The plain candidate: fixed terms, fitted by maximum likelihood."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.matrix import Matrix
from evalspec.errors import FitError, counted
from evalspec.learners.learner import Fits, Learner, Squares
from evalspec.learners.linear import with_statsmodels
from evalspec.learners.linear.fit import LinearFit, Target, predictions
from evalspec.learners.linear.space import Space, space_for
from evalspec.learners.linear.with_statsmodels import Estimates, Problem
from evalspec.resampling.samples import RowSets, Sample, Samples, batch_size, moments_batch_size


@dataclass(frozen=True, eq=False)
class Model(Learner):
    design: Design
    target: Target
    engine: str = "auto"
    # A larger design that holds this one's columns, and whose moments its rivals share.
    pool: Design | None = None

    @property
    def is_batched(self) -> bool:
        return self.engine == "auto" and self.design.is_shared

    @property
    def is_by_moments(self) -> bool:
        return self.is_batched and self.target.family.is_least_squares

    def fit(self, sample: Sample) -> LinearFit:
        space = self._shared_space(sample) if sample.parent is None else None
        return fit_space(space, self.target) if space else self.fit_many(sample.alone)[0]

    def fit_many(self, samples: Samples) -> Fits:
        space = self._shared_space(samples.base)
        return _OneByOne(self, samples) if space is None else BatchedFits(self, samples, space)

    def leave_one_out(self, sample: Sample) -> Floats | None:
        target = self.target
        space = self._shared_space(sample) if target.is_plain_in(sample) else None
        if space is None or len(sample.positions) <= len(space.kept) + 1:
            return None
        residuals = space.least_squares(target).left_out(sample, space.kept)
        return None if residuals is None else target.y - residuals

    def shared_matrix(self, root: Sample) -> Matrix | None:
        space = self._shared_space(root)
        return space.matrix if space else None

    def batch_size(self, rows: int, width: int) -> int:
        if self.engine != "auto":
            return 1
        if self.is_by_moments:
            return moments_batch_size(rows, width)
        if self.is_batched:  # Each reading of a large table then serves several folds.
            return max(batch_size(rows), min(5, 2**21 // rows))
        # Samples that learn their own terms share nothing, and are the better spread over cores.
        return batch_size(4 * rows)

    def fit_alone(self, sample: Sample) -> LinearFit:
        """The plain path: every term is learned from the sample, and no work is shared."""
        return fit_space(space_for(self.design, sample), self.target, self.engine)

    def _shared_space(self, sample: Sample) -> Space | None:
        """The space built once from all rows, where that changes no sample's fit."""
        if not self.is_batched:
            return None
        root = sample.root
        part = root.cache.get(self, lambda: self._within_pool(root))
        return part or space_if_any(self.design, root)

    def _within_pool(self, root: Sample) -> Space | None:
        pool = space_if_any(self.pool, root) if self.pool else None
        if pool is None or not pool.whole.is_well_conditioned:
            return None
        return pool.within(pool.matrix.encoding.columns_of(self.design.terms))


def space_if_any(design: Design, root: Sample) -> Space | None:
    def attempt() -> bool:
        with suppress(FitError):
            return bool(space_for(design, root))
        return False

    return space_for(design, root) if root.cache.get(("usable", design.key), attempt) else None


def fit_space(space: Space, target: Target, engine: str = "auto") -> LinearFit:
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
        coordinates = statsmodels_fit(space, target, theta, slopes, cold=True).coefficients
        slopes, rss = coordinates @ space.basis.to_columns.T, None
    return fitted_in(space, target, sample, slopes, theta, separated, rss)


def statsmodels_fit(
    space: Space, target: Target, theta: float | None, slopes: Floats, cold: bool = False
) -> Estimates:
    """Estimates in the space's basis: at `slopes`, or anew if `cold`. Repeated rows are weights."""
    (y, weights), optimum = space.response(target), space.basis.coordinates(slopes)
    problem = Problem(target.family, space.orthonormal(), y, space.offset(), weights, theta)
    return with_statsmodels.fit(problem, optimum, cold)


def need_more_rows_than(rank: int, sample: Sample) -> None:
    if sample.n <= rank:
        raise FitError(
            f"{counted(int(sample.n), 'row')} cannot determine {counted(rank, 'coefficient')}: "
            "an unpenalised fit needs more rows than coefficients"
        )


def fitted_in(
    space: Space,
    target: Target,
    sample: Sample,
    slopes: Floats,
    theta: float | None,
    separated: bool = False,
    rss: float | None = None,
) -> LinearFit:
    size = len(space.kept) * target.family.predictors + target.family.has_theta
    columns = space.columns, space.kept
    return LinearFit(space.matrix, target, sample, slopes, *columns, size, theta, separated, rss)


class _OneByOne(Fits):
    learner: Model

    def _fit(self, index: int) -> LinearFit:
        fitted = self.learner.fit_alone(sample := self.samples[index])
        if not self.samples.is_base:
            sample.cache.clear()  # The next candidate's matrix can then have this one's memory.
        return fitted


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
        with suppress(FitError):  # All rows may have no fit to start from, though a sample has.
            self._solve(model.target)
        self.solved = self.solved & (samples.sizes > len(space.kept))

    def _solve(self, target: Target) -> None:
        space, samples = self.space, self.samples
        if target.family.is_least_squares:
            responses = samples.base.response if samples.responses is None else samples.responses
            if responses is not None and space.matrix.offset is not None:
                responses = responses - space.matrix.offset
            solver = space.least_squares(target)
            self.slopes[:, 0], self.solved = solver.solve(samples, responses, space.kept)
        else:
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

    def predict(self, rows: RowSets) -> Floats:
        if self.learner.target.transform:
            return super().predict(rows)
        mean = self._predict_solved(rows)
        for index in self.singles:
            mean[rows.part(index)] = self[index].predict(rows[index])
        return mean

    def _predict_solved(self, rows: RowSets) -> Floats:
        return predictions(self.space.matrix, self.learner.target, self.slopes, rows)

    def squares(self, rows: RowSets | Samples) -> Squares | None:
        if not self.solved.all():
            return None
        solver = self.space.least_squares(self.learner.target)
        sums = solver.squares(self.slopes[:, 0], rows, self.samples.base)
        return None if sums is None else Squares(sums, self.slopes)
