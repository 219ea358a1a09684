"""The models that a search moves among: from moments where it can be, else by refitting."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.matrix import Matrix
from evalspec.errors import FitError
from evalspec.learners.fit import Fit
from evalspec.learners.linear.cohorts import Cohort
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.model import Model, fit_space, fitted_in, need_more_rows_than
from evalspec.learners.linear.scope import Scope
from evalspec.learners.linear.space import Space, space_of
from evalspec.resampling.cache import Cache
from evalspec.resampling.samples import Sample
from evalspec.solvers.contenders import Floors, Neighbourhood
from evalspec.solvers.newton import Solution
from evalspec.solvers.sweep import Sweeps

_CLOSE = 1e-8  # Moments cannot rank fits that leave less than this share of the variance.
_LEAST_EXACT = 1e-3  # Moments give a larger unexplained share to nearly all its digits.
_PERFECT = -1e4  # The deviance of each row of a perfect fit: below any other's, and finite.
_SEPARATED = 1e-4  # What is left of a deviance that was falling to zero.


class Stop(NamedTuple):
    """A model for each sample. Its deviance is −2 log L less a constant, or else infinite."""

    members: Bools
    deviance: Floats
    parameters: Floats
    is_reliable: Bools
    fitted: Callable[[int], Fit]


class Submodels(ABC):
    @abstractmethod
    def stop_at(self, members: Bools) -> Stop:
        """Move to these terms, samples × terms."""

    @abstractmethod
    def moved(self, movable: Bools) -> tuple[Floats, Floats]:
        """Returns the deviance and the parameters, as samples × terms, if one went in or out.

        They mean nothing for a term that is not `movable`. The deviance may be infinite for a
        move that is sure to be beaten by another of the same size.
        """


class FittedInFull(Submodels):
    """Models for one sample, any of which can be fitted at any time."""

    @abstractmethod
    def deviance(self, members: Bools) -> float | None:
        """Returns the deviance of these terms, or None where they cannot be fitted."""

    def floor(self, members: Bools, enough: float) -> float | None:
        """Their deviance or a little less; or any lower figure that is still `enough`."""
        return self.deviance(members)

    def preview(self, members: Bools) -> Fit | None:
        """Their fit, if the sample is all the rows: those are searched before any fold."""
        return None


class MomentModels(Submodels):
    """Gaussian models of the `reachable` terms, for a whole cohort at once."""

    def __init__(self, cohort: Cohort, reachable: Bools) -> None:
        self.cohort = cohort
        self.columns = np.flatnonzero(cohort.regression.columns(reachable))
        self.sweeps = Sweeps(cohort.moments(self.columns))

    def stop_at(self, members: Bools) -> Stop:
        sweeps, cohort, regression = self.sweeps, self.cohort, self.cohort.regression
        wanted = regression.columns(members)
        sweeps.use(wanted[:, self.columns])
        slopes, is_accurate, rank = sweeps.slopes, sweeps.is_accurate, sweeps.swept.sum(axis=1)
        shares = sweeps.rss.copy()

        def fitted(index: int) -> LinearFit:
            sample, columns = cohort[index], wanted[index].nonzero()[0]
            if not is_accurate[index]:
                return fit_columns(regression.matrix, sample, columns, regression.target)
            need_more_rows_than(len(columns), sample)
            unscaled = np.zeros((1, len(regression.owners)))
            unscaled[0, self.columns] = regression.unit * slopes[index]
            unscaled[0, 0] += regression.centre
            rss = float(shares[index] * regression.unit**2 * sample.total_weight)
            known = rss if shares[index] >= _LEAST_EXACT else None
            count = len(columns)
            predictor = regression.matrix, unscaled, columns, columns
            return LinearFit(regression.target, sample, count, *predictor, rss=known)

        deviance = self._deviance(sweeps.rss[:, None], rank[:, None])[:, 0]
        return Stop(members, deviance, rank.astype(float), sweeps.rss > _CLOSE, fitted)

    def moved(self, movable: Bools) -> tuple[Floats, Floats]:
        rss = np.repeat(self.sweeps.rss[:, None], movable.shape[1], axis=1)
        rank = np.repeat(self.sweeps.swept.sum(axis=1)[:, None], movable.shape[1], axis=1)
        for terms, blocks in self._blocks:
            if (some := movable[:, terms].any(axis=0)).any():
                rss[:, terms[some]], rank[:, terms[some]] = self.sweeps.moved(blocks[some])
        return self._deviance(rss, rank), rank.astype(float)

    def _deviance(self, rss: Floats, rank: Ints) -> Floats:
        n = self.cohort.sizes[:, None]
        return np.where(rank < n, n * np.log(np.maximum(rss, _CLOSE**2)), np.inf)

    @cached_property
    def _blocks(self) -> list[tuple[Ints, Ints]]:
        """The terms of each width, and their columns."""
        owners = self.cohort.regression.owners[self.columns]
        terms, starts, widths = np.unique(owners, return_index=True, return_counts=True)
        widths[terms < 0] = 0
        return [
            (terms[widths == width], starts[widths == width, None] + np.arange(width))
            for width in np.unique(widths[widths > 0])
        ]


class RefittedModels(FittedInFull):
    """Models of any family for a cohort of one sample, each fitted in full."""

    def __init__(self, cohort: Cohort, scope: Scope, engine: str) -> None:
        self._regression, self._sample = cohort.regression, cohort[0]
        self._scope, self._engine = scope, engine
        self._known: dict[bytes, tuple[LinearFit, float] | FitError] = {}
        self._current: tuple[Bools, LinearFit] | None = None

    def stop_at(self, members: Bools) -> Stop:
        outcome = self._fit(members[0])
        if isinstance(outcome, FitError):
            raise outcome
        fitted, deviance = outcome
        self._current = members[0], fitted
        vars(self).pop("_eta", None)
        figures = np.array([deviance]), np.array([float(fitted.parameters)])
        return Stop(members, *figures, np.ones(1, dtype=bool), lambda _: fitted)

    def moved(self, movable: Bools) -> tuple[Floats, Floats]:
        assert self._current is not None
        deviance, parameters = np.full(movable.shape, np.inf), np.full(movable.shape, np.inf)
        for term in np.flatnonzero(self._contending(movable[0])):
            members = self._current[0].copy()
            members[term] ^= True
            if not isinstance(outcome := self._fit(members), FitError):
                deviance[0, term], parameters[0, term] = outcome[1], outcome[0].parameters
        return deviance, parameters

    def deviance(self, members: Bools) -> float | None:
        outcome = self._fit(members)
        return None if isinstance(outcome, FitError) else outcome[1]

    def floor(self, members: Bools, enough: float) -> float | None:
        if self._floors:
            floors, shift = self._floors
            used = np.flatnonzero(self._regression.columns(members))
            if len(used) and (found := floors.of(used, enough - shift)) is not None:
                return found + shift
        return self.deviance(members)

    def preview(self, members: Bools) -> Fit | None:
        model = Model(self._scope.part(members), self._regression.target, self._engine)
        return None if self._sample.parent else model.fit_alone(self._sample)

    @cached_property
    def _floors(self) -> tuple[Floors, float] | None:
        """About the current model; and what turns their objective into a deviance."""
        assert self._current is not None
        fitted, regression, sample = self._current[1], self._regression, self._sample
        family, offset = regression.target.family, regression.matrix.offset
        is_plain = self._engine == "auto" and self._scope.keeps_its_coding and not fitted.separated
        suits = family.link.name == family.canonical and not family.has_dispersion
        if not (is_plain and suits) or family.predictors > 1 or len(self._columns) > sample.n / 2:
            return None
        rows = fitted.y, sample.pick(sample.weights), 0.0 if offset is None else sample.pick(offset)
        floors = Floors(family, self._columns, *rows, self._eta[0])
        return (floors, _deviance(fitted) - floors.objective) if floors.is_regular else None

    def _fit(self, members: Bools) -> tuple[LinearFit, float] | FitError:
        if (key := np.packbits(members).tobytes()) not in self._known:
            try:
                self._known[key] = self._fit_anew(members)
            except FitError as error:
                self._known[key] = error.with_traceback(None)
        return self._known[key]

    def _fit_anew(self, members: Bools) -> tuple[LinearFit, float]:
        regression, sample = self._regression, self._sample
        if not self._scope.keeps_its_coding:
            model = Model(self._scope.part(members), regression.target, self._engine)
            fitted = model.fit_alone(sample)
            return fitted, _deviance(fitted)
        columns = np.flatnonzero(regression.columns(members))
        with _passing_space(regression.matrix, sample, columns) as space:
            narrow = self._continued(space) or fit_space(space, regression.target, self._engine)
            return _widened(narrow, regression.matrix, sample, columns), _deviance(narrow)

    def _continued(self, space: Space) -> LinearFit | None:
        """The fit that begins at the current model's, if it settles."""
        target = self._regression.target
        if self._current is None or self._engine != "auto" or target.family.is_least_squares:
            return None
        last, sample = self._current[1], space.sample
        if last.separated or not 0 < len(space.kept) < sample.n:
            return None
        newton = space.newton(target)
        unexplained = self._eta if newton.offset is None else self._eta - newton.offset
        theta = None if last.theta is None else np.array([last.theta])
        start = Solution((unexplained * newton.weights) @ newton.q, theta)
        solution, solved = newton.refit(newton.weights[None], start)
        if not solved[0]:
            return None
        slopes = solution.coefficients[0] @ space.basis.to_columns.T
        return fitted_in(
            space,
            target,
            sample,
            slopes,
            None if solution.theta is None else float(solution.theta[0]),
        )

    def _contending(self, movable: Bools) -> Bools:
        """Rules out the terms of one column that cannot be the best to add, or the best to drop."""
        assert self._current is not None
        (members, fitted), regression, sample = self._current, self._regression, self._sample
        family, owners = regression.target.family, regression.owners
        is_plain = (
            self._engine == "auto" and self._scope.keeps_its_coding and family.predictors == 1
        )
        if not is_plain or len(fitted.kept) < len(fitted.columns):
            return movable
        is_single = movable & (np.bincount(owners + 1, minlength=len(movable) + 1)[1:] == 1)
        singles = np.flatnonzero(np.r_[is_single, False][owners])
        is_in = members[owners[singles]]
        entering, leaving, contending = singles[~is_in], singles[is_in], movable.copy()
        if self.deviance(members) in (0, _PERFECT * sample.n):
            # No term can improve on this fit, so the first that brings a column will do.
            varying = entering[np.isfinite(regression.matrix.scales[entering])]
            contending[owners[varying[4:]]] = False
            return contending
        y, weights = sample.pick(regression.target.response(sample)), sample.pick(sample.weights)
        near = Neighbourhood(
            family, self._columns[fitted.kept], y, weights, self._eta[0], fitted.theta
        )
        if near.is_regular and len(entering):
            contending[owners[entering]] = near.additions(self._columns[entering])
        if near.is_regular and len(leaving):
            slopes = fitted.slopes[0, leaving]
            contending[owners[leaving]] = near.removals(np.isin(fitted.kept, leaving), slopes)
        return contending

    @cached_property
    def _columns(self) -> Floats:
        return self._sample.pick(self._regression.matrix.values).T

    @cached_property
    def _eta(self) -> Floats:
        assert self._current is not None
        return self._current[1].linear(slice(None))[:, self._sample.present]


def fit_columns(
    matrix: Matrix, sample: Sample, columns: Ints, target: GlmTarget, engine: str = "auto"
) -> LinearFit:
    """The plain fit of some of a matrix's columns."""
    with _passing_space(matrix, sample, columns) as space:
        return _widened(fit_space(space, target, engine), matrix, sample, columns)


@contextmanager
def _passing_space(matrix: Matrix, sample: Sample, columns: Ints) -> Iterator[Space]:
    """A search passes through too many models for the sample's own cache to keep them."""
    passing = replace(sample, cache=Cache())
    try:
        yield space_of(matrix.part(columns, passing))
    finally:
        passing.cache.clear()


def _widened(narrow: LinearFit, matrix: Matrix, sample: Sample, columns: Ints) -> LinearFit:
    slopes = np.zeros((len(narrow.slopes), matrix.values.shape[1]))
    slopes[:, columns] = narrow.slopes
    kept = columns[narrow.kept]
    return replace(narrow, matrix=matrix, sample=sample, slopes=slopes, columns=columns, kept=kept)


def _deviance(fitted: LinearFit) -> float:
    likelihood = fitted.likelihood
    if likelihood.is_perfect:
        return _PERFECT * likelihood.n
    if fitted.separated and fitted.target.family.has_classes and likelihood.deviance < _SEPARATED:
        return 0
    return -2 * likelihood.log_likelihood
