"""Any parametric model as a `Learner` and a `Fit`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.design.changes import columns_touched
from evalspec.design.encoding import Design
from evalspec.design.unbuilt import unbuilt_terms
from evalspec.errors import FitError
from evalspec.expressions import tree
from evalspec.factored import built, selected, summed
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Account, Coefficients, Fit, Likelihood, Remark
from evalspec.learners.learner import Learner, newton_cells
from evalspec.learners.linear.sparse_levels import sparse_names
from evalspec.learners.parametric.model import ParametricModel, PointInference
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.learners.shortcuts import Shortcuts
from evalspec.resampling.batches import Batch
from evalspec.resampling.samples import Sample
from evalspec.resampling.units import Units
from evalspec.results.exhibits import Exhibit
from evalspec.solvers.maximise import Peak

_MOST_SERIES = 20  # Beyond so many coefficients, more tell little about the rows' dependence.


@dataclass(frozen=True, eq=False)
class ParametricLearner(Learner):
    kind: type[ParametricModel]
    design: Design
    target: AnyTarget
    engine: str

    def fit(self, sample: Sample) -> "ParametricFit":
        if self._replicates and (whole := self._on_all_rows(sample.root)):
            if sample is sample.root:
                return whole
            with suppress(ArithmeticError, np.linalg.LinAlgError):
                if whole.peak.drift is None and (
                    peak := whole.model.solve_near(sample, whole.peak)
                ):
                    return ParametricFit(self.target, sample, len(peak.point), whole.model, peak)
        return self._fit_anew(sample)

    def least_cells(self, rows: int, width: int) -> int:
        unbuilt = sum(unbuilt_terms(self.design).values())
        # Beside what Newton's method holds: its rows, and those weighted.
        return newton_cells(rows, width) + 2 * rows * (width - 2 * unbuilt)

    def copies_to_report(self, is_weighted: bool) -> int:
        return self.kind.copies_to_report

    @property
    def has_one_residual(self) -> bool:
        return self.kind.has_one_residual

    def shortcuts(self, fit: Fit, units: Units) -> Shortcuts:
        return _FromAllRows(fit, units, self._replicates)

    @cached_property
    def _replicates(self) -> bool:
        """Replicates of coefficients start from the fit to all rows.

        A fit that will be tested must not, since where there are two solutions that would leak.
        """
        summaries = tree.summaries_in(self.design.values)
        return self.design.frozen is not None and not any(each.imputes for each in summaries)

    def _on_all_rows(self, root: Sample) -> "ParametricFit | None":
        def fit() -> ParametricFit | None:
            with suppress(FitError):
                return self._fit_anew(root)
            return None

        return root.cache.get((self.kind, self.design.key, self.target), fit)

    def _fit_anew(self, sample: Sample) -> "ParametricFit":
        model = self.kind(self.design, self.target, sample)
        peak = model.solve(sample)
        separated = model.is_separated(peak)
        return ParametricFit(self.target, sample, len(peak.point), model, peak, separated=separated)


@dataclass(frozen=True)
class _FromAllRows(Shortcuts):
    fit: Fit
    units: Units  # Of the rows. The pieces are sets of these.
    keeps_columns: bool  # Whether every resample has those of the fit.

    @property
    def shares_work(self) -> bool:
        is_regular = self.keeps_columns and not self.fit.separated
        return is_regular and isinstance(self.fit, ParametricFit) and self.fit.model.solves_batches

    def solve(self, batch: Batch, wanted: tuple[str, ...]) -> tuple[Floats, Bools] | None:
        fit = self.fit
        if not (self.shares_work and wanted == ("coef",) and isinstance(fit, ParametricFit)):
            return None
        points = fit.model.solve_batch(fit.sample, fit.peak, batch)
        return fit.model.written.at(points), ~np.isnan(points.sum(axis=1))

    def without(self, pieces: Units) -> Floats | None:
        """From the rows' influence, which is near enough for an interval's skew."""
        inference, coefficients = self.fit.inference, self.fit.coefficients
        if self.fit.separated or not (inference and coefficients) or inference.influence is None:
            return None
        found = np.tile(coefficients.values, (pieces.count, 1))
        labels = pieces.of(self.units.of(np.arange(self.units.rows)))
        moves = summed(inference.influence, labels, pieces.count)
        found[:, ~np.isnan(coefficients.values)] -= built(moves)
        return found


@dataclass(frozen=True, eq=False)
class ParametricFit(Fit):
    model: ParametricModel
    peak: Peak

    @property
    def design(self) -> Design:
        return self.model.design

    def predict(self, rows: NewRows) -> Prediction:
        return self.model.predict(rows, self.peak.point)

    def columns_rebuilt(self, changed: frozenset[str]) -> int | None:
        return columns_touched(changed, self.model.columns.matrix)

    def survival(self, rows: NewRows, time: float) -> Floats | None:
        return self.model.survival(self.sample, self.peak.point, rows, time)

    @property
    def likelihood(self) -> Likelihood | None:
        if self.target.family.likelihood is None:
            return None
        size = self.model.size(self.sample)
        return Likelihood(self.peak.log_likelihood, len(self.peak.point), size)

    @cached_property
    def log_densities(self) -> Floats | None:
        return self.model.log_densities(self.sample, self.peak.point)

    @property
    def coefficients(self) -> Coefficients:
        written = self.model.written
        return Coefficients(written.names, written.at(self.peak.point), written.terms)

    def aligned(self, reference: Fit) -> Floats:
        """Where a sample lacks a category's reference level, the others mean something else."""
        written = self.model.written
        is_same = isinstance(reference, ParametricFit) and reference.model is self.model
        if is_same and not self.separated:
            return self.coefficients.values
        assert reference.coefficients is not None
        names, known, _ = reference.coefficients
        values, estimated = super().aligned(reference), np.array(names)[~np.isnan(known)]
        own = np.array(written.names)
        if np.isin(own[written.is_aliased], estimated).any():
            values[np.isin(names, own[written.is_entangled])] = np.nan
        values[np.isin(names, self._infinite)] = np.nan
        return values

    @cached_property
    def inference(self) -> PointInference | None:
        if self.model.written.is_aliased.all():
            return None
        return self.model.inference(self.sample, self.peak)

    @property
    def _infinite(self) -> list[str]:
        """The names of the estimates that separation leaves without limit."""
        written, columns, drift = self.model.written, self.model.columns, self.peak.drift
        if not self.separated or drift is None:
            return []
        if self.inference is None:
            return columns.running_off(drift[: columns.rank]) or columns.names
        estimated = compress(written.names, ~written.is_aliased)
        return list(compress(estimated, self.inference.is_infinite))

    def explained(self) -> float:
        """McFadden's R²: the share of the log-likelihood of no predictors that the fit gains."""
        own, design = self.likelihood, self.design
        strata = tuple(each for each in design.specials if each.name == "strata")
        empty = Design((), True, design.offsets, design.inputs, specials=strata)
        none = type(self.model)(empty, self.target, self.sample).solve(self.sample)
        return 1 - own.log_likelihood / none.log_likelihood if own else np.nan

    def statistics(self) -> dict[str, float]:
        return self.model.statistics(self.sample, self.peak)

    def score_series(self) -> Iterator[Floats]:
        if (
            not self.separated
            and self.inference
            and (influence := self.inference.influence) is not None
        ):
            yield from built(selected(influence, slice(_MOST_SERIES))).T

    def remarks(self) -> Iterator[Remark]:
        written, columns = self.model.written, self.model.columns
        aliased = [written.names[each] for each in np.flatnonzero(written.is_aliased)]
        if aliased := aliased + columns.matrix.encoding.empty_terms:
            message = "Dropped{where}, as constant or determined by earlier columns: {names}."
            yield Remark("aliased", message, tuple(aliased))
        if self.separated:
            yield Remark(
                "separation",
                "Separation{where}: the predictors give some rows' outcomes exactly. There is no "
                "likelihood criterion, and no finite estimate or interval for {names}. Merge a "
                "sparse level with another, or remove the term that does it.",
                tuple(self._infinite),
            )
            if levels := tuple(sparse_names(columns.sparse_levels)):
                yield Remark("sparse-level", self.model.lack + " within {names}{where}.", levels)
        yield from self.model.remarks(self.sample, self.peak)

    def exhibits(self, level: float) -> Iterator[Exhibit]:
        return self.model.exhibits(self.sample, self.peak)

    def library_model(self, account: Account) -> Any:
        """statsmodels' classes for these models take no weights."""
        # It brings statsmodels, without which a worker process starts much sooner.
        from evalspec.learners.parametric.results import as_statsmodels

        if self.sample.rows.weights is not None or not self.model.columns.rank:
            return None
        return as_statsmodels(self, self.model, self.peak, account)
