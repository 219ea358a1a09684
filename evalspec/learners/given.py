"""`given`: predictions that were made elsewhere, scored as they stand."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from evalspec.arrays import Floats, numbered
from evalspec.column import Column
from evalspec.design.encoding import Design
from evalspec.errors import FitError, listed
from evalspec.expressions.evaluate import Values, evaluate, learn
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit
from evalspec.learners.kind import LearnerKind, LearningTask
from evalspec.learners.learner import Learner
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.resampling.samples import Sample

# A score is any number that is higher where the event is likelier.
Form: TypeAlias = Literal["number", "probability", "class", "score"]


def form_of(column: Column, target: AnyTarget) -> Form:
    """What a column of predictions holds, from its own values and the names of the classes."""
    if not target.classes:
        return "number"
    if column.kind != "number" or target.width > 1:
        return "class"
    values = column.values[np.isfinite(column.values)]
    low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
    if ((values == low) | (values == high)).all():
        ends = {column.spell(low), column.spell(high)}
        if ends <= set(target.classes) or ends == {"0", "1"}:
            return "class"
    return "probability" if low >= 0 and high <= 1 else "score"


def class_codes(column: Column, classes: tuple[str, ...]) -> Floats:
    """Each row's position among the classes. Of two, true or 1 may stand for the event."""
    present = np.isfinite(column.values)
    values, places = numbered(column.values[present])
    names = [column.spell(each) for each in values]
    if unknown := [f"`{name}`" for name in names if name not in classes]:
        if len(classes) == 2 and column.kind != "text" and np.isin(values, (0, 1)).all():
            return column.values
        known = listed([f"`{name}`" for name in classes], most=6)
        raise FitError(f"it predicts {listed(unknown, most=4)}, and the classes are {known}")
    codes = np.full(len(present), np.nan)
    codes[present] = np.array([classes.index(name) for name in names])[places]
    return codes


@dataclass(frozen=True, eq=False)
class Given(Learner):
    design: Design  # Of one column.
    target: AnyTarget
    form: Form

    def fit(self, sample: Sample) -> Fit:
        learned = learn(self.design.values, self.design.inputs, sample.counts, sample.rows.weights)
        return _GivenFit(self.target, sample, None, self, learned)

    def shares_work(self, rows: int) -> bool:
        return True

    def leave_one_out(self, sample: Sample) -> Prediction | None:
        if self.design.values[0].learns:
            return None
        return self.fit(sample).predict_at(np.arange(len(sample.rows)))


@dataclass(frozen=True, eq=False)
class _GivenFit(Fit):
    given: Given
    learned: Values  # Any summaries in its arithmetic, such as the mean that `impute` fills in.

    @property
    def design(self) -> Design:
        return self.given.design

    def predict(self, rows: NewRows) -> Prediction:
        column = evaluate(self.design.values[0], {**rows.inputs, **self.learned})
        if self.given.form != "class":
            values, transform = np.broadcast_to(column.values, rows.n), self.target.transform
            if transform:
                raise FitError("it predicts a transformed response: give it on the original scale")
            return Prediction(values)
        codes, count = class_codes(column, self.target.classes), len(self.target.classes)
        if count == 2:
            return Prediction(codes)
        chosen = codes[:, None] == np.arange(count)
        return Prediction(np.where(np.isnan(codes)[:, None], np.nan, chosen))


def _given(task: LearningTask) -> Learner:
    design, (value,) = task.design, task.design.values
    rows = len(task.target.y)
    column = evaluate(value, {**design.inputs, **learn([value], design.inputs, np.ones(rows))})
    return Given(design, task.target, form_of(column, task.target))


GIVEN = LearnerKind(
    "given",
    "predictions made elsewhere, scored as they stand: a number, a probability, a class or a score",
    "given prediction",
    _given,
    takes="value",
)
