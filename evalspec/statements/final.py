"""What a user can still ask of a model after the run: predictions, curves, statsmodels' results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evalspec.arrays import Floats
from evalspec.column import Column
from evalspec.errors import EvalspecError, FitError
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values, evaluate
from evalspec.expressions.tree import Expr
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner, numerical_failures
from evalspec.learners.prediction import NewRows
from evalspec.plan.binding import make_learner
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.names.datasets import Dataset, ForeignView
from evalspec.results.common import Curves, FinalModel
from evalspec.tables import from_frame
from evalspec.workers import one_blas_thread

_GRID_POINTS = 200


@dataclass(frozen=True)
class Finalist:
    """A candidate whose fit to all rows is made when it is first needed."""

    candidates: Candidates
    entry: Entry
    known: Fit | None = None

    @cached_property
    def learner(self) -> Learner:
        """Made afresh, so that it has its own columns under their own names, not a pool's."""
        return make_learner(self.entry, self.candidates)

    @cached_property
    def fitted(self) -> Fit:
        with one_blas_thread(), np.errstate(all="ignore"):
            return self.known or self.learner.fit(self.candidates.everything)

    def predict(self, frame: pd.DataFrame) -> pd.Series | pd.DataFrame:
        if not isinstance(frame, pd.DataFrame):
            message = f"`predict` takes a pandas DataFrame, not {type(frame).__name__}"
            raise EvalspecError(message, hint="convert it with `pandas.DataFrame(…)`")
        with np.errstate(all="ignore"):
            rows = NewRows(self.inputs_of(frame, self._settled), len(frame))
            found = self._settled.predict(rows).centre
        if found.ndim == 2:
            return pd.DataFrame(found, frame.index, self.entry.response.outcome.classes)
        return pd.Series(found, frame.index, name=self.candidates.scale.label)

    @cached_property
    def _settled(self) -> Fit:
        """After a search, new rows need only the columns that it kept."""
        if self.fitted.selected is None or self.fitted.penalty is not None:
            return self.fitted
        with one_blas_thread():
            return self.learner.settle(self.candidates.everything).fit(self.candidates.everything)

    def inputs_of(self, frame: pd.DataFrame, fitted: Fit | None = None) -> Values:
        table = from_frame(frame, "the new frame")
        view = ForeignView(
            Dataset(table.name, table, np.arange(table.rows)), self.candidates.setting.view
        )
        predictors = (fitted or self.fitted).design.values
        return {each.key: view.value(each) for each in tree.inputs_of(predictors)}

    @property
    def _predictors(self) -> tuple[Expr, ...]:
        return self.fitted.design.values

    def along(self, x: Expr, grid: Floats) -> Floats:
        known = {x.key: Column("number", grid)}
        with np.errstate(all="ignore"):
            inputs = {each.key: evaluate(each, known) for each in tree.inputs_of(self._predictors)}
            return self.fitted.predict(NewRows(inputs, len(grid))).centre


def fit_to_all(learner: Learner, entry: Entry, candidates: Candidates) -> Fit:
    """The fit of a statement's only model, without which there is nothing to report."""
    try:
        with numerical_failures():
            return learner.fit(candidates.everything)
    except FitError as error:
        message = f"`{entry.formula[:200]}` cannot be fitted: {error}"
        hint = "simplify the formula, or leave the rows at fault out with `where`"
        raise EvalspecError(message, hint=hint) from None


def final_model(finalists: list[Finalist], covariance: Floats | None = None) -> FinalModel:
    """The first finalist is the winner; the others only add their curves."""
    winner = finalists[0]

    def statsmodels() -> Any:
        with np.errstate(all="ignore"):
            outcome = winner.entry.response.outcome
            return winner.fitted.library_model(outcome, covariance, winner.inputs_of)

    def trace() -> Any:
        with one_blas_thread(), np.errstate(all="ignore"):
            return winner.fitted.trace()

    return FinalModel(statsmodels, winner.predict, lambda: _curves(finalists), trace)


def _curves(finalists: list[Finalist]) -> Curves | None:
    candidates, target = finalists[0].candidates, finalists[0].entry.response.target
    x = _only_column(candidates.predictors)
    if x is None or target.width > 1:
        return None
    values = candidates.frame.column(x).values
    shown = np.isfinite(values)
    if not shown.any() or values[shown].min() == values[shown].max():
        return None
    grid = np.linspace(values[shown].min(), values[shown].max(), _GRID_POINTS)
    lines = {each.entry.label: each.along(x, grid) for each in finalists}
    return Curves(
        x.name, candidates.scale.label, values[shown], target.observed[shown], grid, lines
    )


def _only_column(predictors: list[Expr]) -> tree.Source | tree.Defined | None:
    """The one column of numbers that all the predictors are functions of, if there is one."""
    found: dict[str, tree.Source | tree.Defined] = {}
    pending = list(predictors)
    while pending:
        expr = pending.pop()
        if isinstance(expr, tree.Lag):
            return None
        if isinstance(expr, tree.Source) or (isinstance(expr, tree.Defined) and not expr.learns):
            found[expr.key] = expr
        else:
            pending += expr.parts
        if len(found) > 1 or isinstance(expr, tree.Draw):
            return None
    return next((each for each in found.values() if each.kind == "number"), None)
