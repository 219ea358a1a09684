"""Any scikit-learn estimator as a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.design.encoding import Design, Encoding
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Account, Fit
from evalspec.learners.learner import Learner
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.resampling.samples import Sample


@dataclass(frozen=True, eq=False)
class Estimator(Learner):
    design: Design
    target: AnyTarget
    prototype: Any  # Cloned for each fit. A classifier, where the target has classes.

    def fit(self, sample: Sample) -> Fit:
        from sklearn.base import clone

        encoding = self.design.learn(sample)
        # A row that a bootstrap drew twice is given twice, so that sizes of leaves count it so.
        positions = np.repeat(sample.positions, sample.pick(sample.counts).astype(np.intp))
        rows, weights = NewRows.of(self.design, positions), sample.rows.weights
        x, y = encoding.build(rows.inputs, rows.n).values, self.target.response(sample)[positions]
        options = {} if weights is None else {"sample_weight": weights[positions]}
        try:
            estimator = clone(self.prototype).fit(x, y, **options)
        except ValueError as error:
            raise FitError(f"scikit-learn refused it: {error}") from None
        return _EstimatorFit(self.target, sample, None, encoding, estimator)


@dataclass(frozen=True, eq=False)
class _EstimatorFit(Fit):
    encoding: Encoding
    estimator: Any

    @property
    def design(self) -> Design:
        return self.encoding.design

    def predict(self, rows: NewRows) -> Prediction:
        built = self.encoding.build(rows.inputs, rows.n)
        centre = self._centre(np.nan_to_num(built.values))
        centre[np.isnan(built.values).any(axis=1)] = np.nan
        if transform := self.target.transform:
            own = NewRows.of(self.design, self.sample.positions)
            fitted = self._centre(self.encoding.build(own.inputs, own.n).values)
            residuals = self.sample.pick(self.target.y) - fitted
            centre = transform.smeared(centre, residuals, self.sample.pick(self.sample.weights))
        return Prediction(centre, built.unseen)

    def _centre(self, x: Floats) -> Floats:
        if not (classes := self.target.classes):
            return self.estimator.predict(x)
        found = np.zeros((len(x), len(classes)))  # The training rows may lack a class.
        found[:, self.estimator.classes_.astype(np.intp)] = self.estimator.predict_proba(x)
        return found if len(classes) > 2 else found[:, 1]

    def library_model(self, account: Account) -> Any:
        return self.estimator
