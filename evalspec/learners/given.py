"""`given`: predictions that were made elsewhere, scored as they stand."""

from dataclasses import dataclass

from evalspec.design.encoding import Design, Encoding
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit
from evalspec.learners.kind import LearnerKind, LearningTask
from evalspec.learners.learner import Learner
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.resampling.samples import Sample


@dataclass(frozen=True, eq=False)
class Given(Learner):
    design: Design  # Of one column.
    target: AnyTarget

    def fit(self, sample: Sample) -> Fit:
        fit = _GivenFit(self.target, sample, None, self.design.learn(sample))
        values = fit.predict_at(sample.positions).centre
        if self.target.family.has_classes and not 0 <= values.min() <= values.max() <= 1:
            raise FitError("its values must be probabilities, from 0 to 1")
        return fit

    def shares_work(self, rows: int) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class _GivenFit(Fit):
    encoding: Encoding

    @property
    def design(self) -> Design:
        return self.encoding.design

    def predict(self, rows: NewRows) -> Prediction:
        return Prediction(self.encoding.build(rows.inputs, rows.n).values[:, 0])


def _given(task: LearningTask) -> Learner:
    return Given(task.design, task.target)


GIVEN = LearnerKind(
    "given",
    "predictions made elsewhere, scored as they stand",
    "given prediction",
    _given,
    takes="value",
    suits=("numbers", "two classes"),
)
