"""The plain candidate: fixed terms, fitted by maximum likelihood."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.encoding import Design
from evalspec.errors import FitError, counted
from evalspec.learners.fitted import Fitted, Target
from evalspec.learners.learner import Fits, Learner
from evalspec.learners.space import Space, space_for
from evalspec.models import with_statsmodels
from evalspec.models.newton import Solution
from evalspec.resampling.samples import RowSets, Sample, Samples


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

    def fit(self, sample: Sample) -> Fitted:
        return self.fit_many(sample.alone)[0]

    def fit_many(self, samples: Samples) -> Fits:
        space = self._shared_space(samples.base)
        return _OneByOne(self, samples) if space is None else BatchedFits(self, samples, space)

    def leave_one_out(self, sample: Sample) -> Floats | None:
        target = self.target
        is_plain = target.family.is_least_squares and not target.transform
        space = self._shared_space(sample) if is_plain and sample.response is None else None
        if space is None or np.count_nonzero(sample.counts) <= len(space.kept) + 1:
            return None
        residuals = space.least_squares(target).left_out(sample, space.rotation)
        return None if residuals is None else target.y - residuals

    def fit_alone(self, sample: Sample) -> Fitted:
        """The plain path: every term is learned from the sample, and no work is shared."""
        return fit_space(space_for(self.design, sample), self.target, self.engine)

    def _shared_space(self, sample: Sample) -> Space | None:
        """The space built once from all rows, where that changes no sample's fit."""
        if not self.is_batched:
            return None
        root = sample.root
        pool = _space_if_any(self.pool, root) if self.pool else None
        if pool is None or not pool.basis.is_well_conditioned:
            return _space_if_any(self.design, root)
        columns = pool.matrix.encoding.columns_of
        return root.cache.get((pool, self), lambda: pool.within(columns(self.design.terms)))


def _space_if_any(design: Design, root: Sample) -> Space | None:
    def attempt() -> bool:
        with suppress(FitError):
            return bool(space_for(design, root))
        return False

    return space_for(design, root) if root.cache.get(("usable", design.key), attempt) else None


def fit_space(space: Space, target: Target, engine: str = "auto") -> Fitted:
    """The fit of a space's columns to the sample that the space was made from."""
    family, sample = target.family, space.sample
    need_more_rows_than(len(space.kept), sample)
    rss = None
    if family.is_least_squares:
        own, rss = space.least_squares(target).within(space.rotation)
        found = Solution(own[None])
    else:
        found = space.newton(target).solution
    theta = None if found.theta is None else float(found.theta[0])
    coordinates = found.coefficients
    if engine == "statsmodels" and not found.separated and len(space.kept):
        coordinates = statsmodels_fit(space, target, theta, coordinates, cold=True).coefficients
        rss = None
    slopes = coordinates @ space.to_columns.T
    return replace(
        _fitted(space, target, sample, slopes, theta), separated=found.separated, rss=rss
    )


def statsmodels_fit(
    space: Space, target: Target, theta: float | None, optimum: Floats, cold: bool = False
) -> with_statsmodels.Estimates:
    """statsmodels' estimates in the space's basis. Repeated rows reach it as weights."""
    sample, present = space.sample, space.sample.present
    y, weights = target.response(sample)[present], sample.weights[present]
    q, offset = space.orthonormal(), space.offset()
    return with_statsmodels.fit(target.family, q, y, offset, weights, theta, optimum, cold)


def need_more_rows_than(rank: int, sample: Sample) -> None:
    if sample.n <= rank:
        raise FitError(
            f"{counted(int(sample.n), 'row')} cannot determine {counted(rank, 'coefficient')}: "
            "an unpenalised fit needs more rows than coefficients"
        )


def _fitted(
    space: Space, target: Target, sample: Sample, slopes: Floats, theta: float | None
) -> Fitted:
    parameters = len(space.kept) * target.family.predictors + target.family.has_theta
    return Fitted(
        space.matrix, target, sample, slopes, space.columns, space.kept, parameters, theta
    )


class _OneByOne(Fits):
    learner: Model

    def _fit(self, index: int) -> Fitted:
        return self.learner.fit_alone(self.samples[index])


class BatchedFits(_OneByOne):
    """All samples solved at once. Any that is singular or does not settle takes the plain path."""

    def __init__(self, model: Model, samples: Samples, space: Space) -> None:
        super().__init__(model, samples)
        self.space = space
        self.slopes = np.zeros(
            (len(samples), model.target.family.predictors, len(space.basis.to_columns))
        )
        self.thetas: Floats | None = None
        self.solved: Bools = np.zeros(len(samples), dtype=bool)
        if samples.is_base and samples.base is space.sample:
            return
        with suppress(FitError):  # All rows may have no fit to start from, though a sample has.
            self._solve(model.target)
        self.solved &= samples.sizes > len(space.kept)

    def _solve(self, target: Target) -> None:
        space, samples = self.space, self.samples
        if target.family.is_least_squares:
            responses = samples.base.response if samples.responses is None else samples.responses
            if responses is not None and space.matrix.offset is not None:
                responses = responses - space.matrix.offset
            solver = space.least_squares(target)
            coordinates, self.solved = solver.solve(samples, responses, space.rotation)
            self.slopes = space.slopes(coordinates)[:, None]
        else:
            found, self.solved = space.newton(target).refit(samples.weights)
            self.slopes, self.thetas = found.coefficients @ space.to_columns.T, found.theta

    def _fit(self, index: int) -> Fitted:
        sample, target = self.samples[index], self.learner.target
        if sample is self.space.sample:
            return fit_space(self.space, target)
        if not self.solved[index]:
            return super()._fit(index)
        theta = None if self.thetas is None else float(self.thetas[index])
        return _fitted(self.space, target, sample, self.slopes[index], theta)

    @property
    def singles(self) -> Ints:
        return np.flatnonzero(~self.solved)

    def predict(self, rows: RowSets) -> Floats:
        target, matrix = self.learner.target, self.space.matrix
        if target.transform:
            return super().predict(rows)
        eta = products(self.slopes, matrix.values, rows)
        mean = target.family.mean(
            eta if matrix.offset is None else eta + matrix.offset[rows.positions]
        )
        for index in self.singles:
            mean[rows.part(index)] = self[index].predict(rows[index])
        return mean


def products(slopes: Floats, values: Floats, rows: RowSets) -> Floats:
    """Each sample's slopes times its own rows of `values`: predictors × rows."""
    if len(rows.positions) * 4 > len(rows) * len(values):
        # The sets cover so much of the table that picking rows costs more than it saves.
        every = slopes.transpose(1, 0, 2) @ values.T
        if len(rows.positions) == every[0].size and rows.is_ascending:
            return every.reshape(len(every), -1)
        return every[:, rows.owners, rows.positions]
    picked = rows.pick(values)
    if len(rows.positions) < 64 * len(rows):
        return np.einsum("imj,ij->mi", slopes[rows.owners], picked)
    return np.hstack([own @ picked[rows.part(index)].T for index, own in enumerate(slopes)])
