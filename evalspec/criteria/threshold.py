"""A learner whose threshold between two classes is tuned on its own training rows."""

from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Floats, Ints, sums_by
from evalspec.criteria.criterion import tested_in
from evalspec.design.encoding import Design
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit, FitSummary, Likelihood
from evalspec.learners.learner import Learner
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.metrics import Metric, Tested
from evalspec.resampling.samples import Sample, generator
from evalspec.resampling.splits import KFold

_INNER_FOLDS = KFold(5)


def best_threshold(metric: Metric, tested: Tested) -> float:
    """Halfway between two neighbouring predictions. Of those that tie, the highest."""
    assert metric.of_counts
    values, places = np.unique(-tested.predicted, return_inverse=True)
    of_events = tested.weights * tested.observed
    hits, alarms = (sums_by(places, w).cumsum() for w in (of_events, tested.weights - of_events))
    hits, alarms = np.append(0, hits), np.append(0, alarms)
    losses = metric.of_counts(hits, alarms, hits[-1] - hits, alarms[-1] - alarms)
    cuts = -np.concatenate([values[:1], (values[:-1] + values[1:]) / 2, values[-1:] + 1e-6])
    return float(cuts[np.nanargmin(losses.round(12))])


@dataclass(frozen=True, eq=False)
class Thresholded(Learner):
    learner: Learner
    target: AnyTarget
    metric: Metric
    seed: int
    # A forest, say, all but knows its own rows, so its threshold needs held-out predictions.
    is_flexible: bool

    def fit(self, sample: Sample) -> "ThresholdedFit":
        fitted = self.learner.fit(sample)
        if self.is_flexible:
            splits = _INNER_FOLDS.split(sample, generator(self.seed, "threshold"))
            training, rows = splits.batch(sample, 0, len(splits))
            predicted = self.learner.fit_many(training).predict(rows)
            tested = tested_in(sample, self.target, rows, predicted)
        else:
            tested = tested_in(sample, self.target, sample, fitted.predict_at(sample.positions))
        return ThresholdedFit(
            self.target,
            sample,
            fitted.parameters,
            fitted,
            best_threshold(self.metric, tested),
            separated=fitted.separated,
            selected=fitted.selected,
            penalty=fitted.penalty,
        )

    def settle(self, sample: Sample) -> Learner:
        return replace(self, learner=self.learner.settle(sample))


@dataclass(frozen=True, eq=False)
class ThresholdedFit(Fit):
    fitted: Fit
    threshold: float

    @property
    def design(self) -> Design:
        return self.fitted.design

    def predict(self, rows: NewRows) -> Prediction:
        return self._with_threshold(self.fitted.predict(rows))

    def predict_at(self, positions: Ints) -> Prediction:
        return self._with_threshold(self.fitted.predict_at(positions))

    def _with_threshold(self, prediction: Prediction) -> Prediction:
        return replace(prediction, threshold=np.full(len(prediction.centre), self.threshold))

    @property
    def likelihood(self) -> Likelihood | None:
        return self.fitted.likelihood

    @property
    def log_densities(self) -> Floats | None:
        return self.fitted.log_densities

    def summary(self) -> FitSummary:
        return self.fitted.summary()
