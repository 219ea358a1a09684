"""Cox's (1972) proportional hazards, with Efron's treatment of ties."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, numbered, sums_by
from evalspec.design.encoding import Design
from evalspec.errors import FitError, listed
from evalspec.learners.family import AnyTarget, Family
from evalspec.learners.fit import Remark
from evalspec.learners.inference import Gradient
from evalspec.learners.parametric.columns import PredictorColumns
from evalspec.learners.parametric.learner import ParametricLearner
from evalspec.learners.parametric.model import (
    REPLICATE_SETTLED,
    AsWritten,
    LibraryResults,
    LikelihoodModel,
)
from evalspec.learners.parametric.partial_likelihood import PartialLikelihood
from evalspec.learners.parametric.strata import StrataCodes
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.learners.survival_curves import curves_by_risk
from evalspec.metrics import Tested
from evalspec.metrics.survival import concordance, times_and_events
from evalspec.resampling.batches import Batch
from evalspec.resampling.samples import Sample
from evalspec.results.common import Ratio
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn
from evalspec.solvers.maximise import Objective, Peak

_DOUBTFUL = 0.05
_CHECK_COLUMNS = (
    ListingColumn("name", "Term", "name"),
    ListingColumn("statistic", "χ²"),
    ListingColumn("df", "df", "count"),
    ListingColumn("p", "p", "p"),
)


class CoxModel(LikelihoodModel):
    has_steady_curvature = True
    copies_to_report = 7  # The check of proportional hazards takes several.
    lack = "There is no event"

    def __init__(self, design: Design, target: AnyTarget, sample: Sample) -> None:
        self.target = target
        self._times, self._events = times_and_events(target.y)
        if not self._events[sample.present].any():
            raise FitError("none of its rows ends in an event")
        self._coding = StrataCodes.learn(design, sample)
        self._strata = self._coding.of(NewRows(design.inputs, len(target.y)))
        strata, outcomes = (self._strata, self._at_risk(sample)), [self._events[sample.present] > 0]
        self.columns = PredictorColumns.learn(design, sample, True, strata, outcomes)
        self.solves_batches = not self.columns.is_factored
        self.design = self.columns.matrix.encoding.design
        self.written, self.extents = AsWritten.of(self.columns), self.columns.extents
        self._order = np.lexsort((-self._times, self._strata))

    def _at_risk(self, sample: Sample) -> Bools:
        """Only differences between rows that are at risk of the same event tell anything."""
        firsts, ends = np.full(self._strata.max() + 1, np.inf), self._events & (sample.counts > 0)
        np.minimum.at(firsts, self._strata[ends], self._times[ends])
        return self._times >= firsts[self._strata]

    def _rows(self, sample: Sample) -> Ints:
        """The sample's, in the order of the risk sets."""
        return self._order.compress((sample.counts > 0).take(self._order, mode="clip"))

    def _likelihood(self, sample: Sample) -> PartialLikelihood:
        rows = self._rows(sample)
        by_row = self._strata, self._times, self._events, sample.counts, sample.weights
        taken: list[Any] = [each.take(rows, mode="clip") for each in by_row]
        return PartialLikelihood(*self.columns.at(rows), *taken)

    def start(self, sample: Sample) -> Floats:
        return np.zeros(self.columns.rank)

    def objective(self, sample: Sample) -> Objective:
        return self._likelihood(sample).derivatives

    def solve_batch(self, sample: Sample, known: Peak, batch: Batch) -> Floats:
        def resampler() -> Callable[[Floats], Floats]:
            return self._likelihood(sample).resampler(known.point, REPLICATE_SETTLED / self.extents)

        drawn = batch.unit_counts(batch.units.of(self._rows(sample)))
        return sample.cache.get((self, PartialLikelihood), resampler)(drawn)

    def scores(self, sample: Sample, point: Floats) -> Floats:
        places = np.searchsorted(sample.positions, self._rows(sample))
        return self._likelihood(sample).scores(point, rows=places)

    def log_densities(self, sample: Sample, point: Floats) -> Floats:
        return self._likelihood(sample).log_densities(point)[np.argsort(self._rows(sample))]

    def size(self, sample: Sample) -> float:
        return float(sample.counts @ self._events)

    def predict(self, rows: NewRows, point: Floats) -> Prediction:
        """The risk relative to the reference row."""
        eta, unseen = self.columns.predictor(rows, point)
        risks = np.exp((eta - self._reference[0] @ point - self._reference[1]).clip(-700, 700))
        strata = self._coding.of(rows).astype(float) if self.design.specials else None
        return Prediction(risks, unseen, strata=strata)

    def gradients(self, rows: NewRows, point: Floats) -> list[Gradient]:
        own = self.columns.gradient(rows, self.predict(rows, point).centre)
        return [own, Gradient(np.ones((rows.n, 1)), own.rates)]

    @property
    def from_gradients(self) -> Floats:
        return np.vstack([super().from_gradients, -self._reference[0]])

    @cached_property
    def _reference(self) -> tuple[Floats, float]:
        """As in R, a row at the mean of each column, but at 0 for an indicator; and its offset."""
        matrix, sample = self.columns.matrix, self.columns.matrix.sample
        row = np.r_[1, np.where(matrix.is_coded, -matrix.centres / matrix.scales, 0)[1:]]
        for place in self._other_references:
            row[place] = (1 - matrix.centres[place]) / matrix.scales[place]
        offset = 0.0 if matrix.offset is None else float(sample.pick(matrix.offset).mean())
        return self.columns.to_columns @ row, offset

    @cached_property
    def _other_references(self) -> list[int]:
        """The columns of the levels that stand in for reference levels without an event.

        Relative to such a level, every other row's risk would be infinite.
        """
        columns = self.columns
        names = (
            f"{label}[{levels.seen.spell(levels.seen.values[is_sparse.argmin()])}]"
            for label, levels, is_sparse in columns.sparse_levels
            if is_sparse[0]
        )
        return [columns.names.index(name) for name in names]

    def remarks(self, sample: Sample, peak: Peak) -> Iterator[Remark]:
        if names := tuple(self.columns.names[each] for each in self._other_references):
            message = (
                "Predicted risks are relative to {names}{where}, since the reference level has no "
                "event. For finite coefficients too, choose it with `factor(…, ref = …)`."
            )
            yield Remark("other-reference", message, names)

    def survival(self, sample: Sample, point: Floats, rows: NewRows, time: float) -> Floats:
        """NaN in a stratum that was not followed for so long, or not at all."""
        likelihood, own = self._likelihood(sample), self._rows(sample)
        lasts, count = own[likelihood.sets.lasts], self._coding.count + 1
        so_far = likelihood.hazards(point) * (self._times[lasts] <= time)
        is_followed = np.isin(np.arange(count), self._strata[own[self._times[own] >= time]])
        baselines = np.where(is_followed, sums_by(self._strata[lasts], so_far, count), np.nan)
        eta = self.columns.predictor(rows, point)[0] - likelihood.shift
        return np.exp(-baselines[self._coding.of(rows).clip(max=count - 1)] * np.exp(eta))

    def statistics(self, sample: Sample, peak: Peak) -> dict[str, float]:
        fitted, weights = self.own_predictions(sample, peak.point), sample.pick(sample.weights)
        parts = {} if fitted.strata is None else {"strata": fitted.strata}
        rows = Tested(sample.pick(self.target.y), fitted.centre, weights, None, parts)
        return {"events": self.size(sample), "concordance": concordance(rows)}

    def exhibits(self, sample: Sample, peak: Peak) -> Iterator[Exhibit]:
        if self.columns.rank and peak.drift is None:
            yield from self._proportional_hazards(sample, peak.point)
        risks, weights = (
            self.own_predictions(sample, peak.point).centre,
            sample.pick(sample.weights),
        )
        source = "the risk fitted to these same rows"
        yield curves_by_risk(sample.pick(self.target.y), risks, weights, source)

    def _proportional_hazards(self, sample: Sample, point: Floats) -> Iterator[Listing]:
        columns, rows, groups = self.columns, self._rows(sample), sample.rows.declared_groups
        units = None  # Where the likelihood's own variance will do.
        if groups is not None or sample.rows.weights is not None:
            units = np.arange(len(rows)) if groups is None else numbered(groups[rows])[1]
        test = self._likelihood(sample).trend_test(point, units)
        # What a unit of each kept column's coefficient is, in the coordinates of the point.
        directions: Any = np.linalg.inv(columns.to_columns[:, columns.kept].T)
        owners = np.array(columns.terms)[columns.kept]
        terms = {str(term): directions[:, owners == term] for term in dict.fromkeys(owners)}
        every = {"all terms": directions} if len(terms) > 1 else {}
        found = [{"name": name, **test(each)} for name, each in (terms | every).items()]
        if np.isfinite(p := found[-1]["p"]):
            doubtful = [
                f"`{each['name']}`" for each in found[: len(terms)] if each["p"] < _DOUBTFUL
            ]
            finding = (
                "The hazards are not proportional: the effect of "
                f"{listed(doubtful) if doubtful else 'the terms'} "
                "changes with time, and the coefficients are averages over it."
            )
            yield Listing(
                "proportional_hazards",
                "Check of proportional hazards",
                _CHECK_COLUMNS,
                found,
                "Grambsch and Therneau's test. A small p says that an effect changes with time; "
                "a category can then go in `strata(…)`.",
                finding if p < _DOUBTFUL else "",
            )

    def as_statsmodels(
        self, estimates: Floats, covariance: Floats, peak: Peak, name: str
    ) -> LibraryResults:
        from statsmodels.duration.hazard_regression import PHReg, PHRegResults

        columns = self.columns.as_written()
        times = columns.iloc[:, 0].mul(0).add(self._times).rename(name)
        strata = self._strata if self.design.specials else None
        offset = self.columns.matrix.offset
        model = PHReg(times, columns, self._events * 1, strata=strata, offset=offset, ties="efron")
        model.groups = None  # Its own `fit` would set this.
        return LibraryResults(PHRegResults, (model, estimates, covariance))


@dataclass(frozen=True, kw_only=True)
class _Cox(Family):
    @property
    def ratio(self) -> Ratio:
        return Ratio("hazard ratio", "the hazard")

    def coefficient_scale(self, classes: tuple[str, ...]) -> str:
        return "Coefficients are changes in the logarithm of the hazard."


COX = _Cox(
    name="cox",
    description="Cox regression",
    response="survival",
    learner=partial(ParametricLearner, CoxModel),
    likelihood="partial",
    metric="concordance",
    follows_engine=False,
)
