"""What a user can still ask of a model after the run: predictions, curves, statsmodels' results."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from evalspec.arrays import Floats
from evalspec.column import Column
from evalspec.criteria.in_sample import likelihood_criteria
from evalspec.errors import EvalspecError, FitError, counted
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values, evaluate
from evalspec.expressions.tree import Expr
from evalspec.host import room_to_recurse
from evalspec.learners.absorbed.many_levels import listing_levels
from evalspec.learners.fit import Account, Fit, FitSummary
from evalspec.learners.learner import Learner, numerical_failures
from evalspec.learners.prediction import NewRows
from evalspec.plan.binding import check_cells, make_learner
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.memory import check_memory
from evalspec.plan.names.datasets import Dataset, ForeignView
from evalspec.results.common import Curves, Residuals, Trace, Uncertainty
from evalspec.results.exhibits import Exhibit
from evalspec.results.timing import Timing
from evalspec.statements.continuation.forecasts import forecasts_of
from evalspec.statements.continuation.future import future_of
from evalspec.statements.continuation.intervals import Continued
from evalspec.statements.own_rows import alone
from evalspec.statements.standard_errors import requested_errors, uncertainty_of
from evalspec.tables import AnyFrame, Table, from_frame
from evalspec.workers import Workers, one_blas_thread

_GRID_POINTS = 200
_QUICK_ROWS = 20_000  # Of a larger table, the winner is fitted when it is asked for.
_QUICK_PRODUCTS = 1e9  # Rows × parameters². So is one with hundreds of levels, which were absorbed.
_LEAST_SHARE = 1e-11  # Rounding leaves such a variance about four digits.
_AFTER_A_SEARCH = (
    "These rows chose this model. Its standard errors, intervals and p-values",
    "ignore the search, and so overstate the evidence.",
)
_SEPARATED = ("Separation: the likelihood has no peak, so some estimates have no standard errors.",)


@dataclass(frozen=True)
class Finalist:
    """A candidate whose fit to all rows is made when it is first needed."""

    candidates: Candidates
    entry: Entry
    known: Fit | None = None
    is_full: bool = False  # Whether it builds the columns even of a category of many levels.
    standardised: bool = False  # Whether its coefficients are those of standardised columns.

    @cached_property
    def learner(self) -> Learner:
        """Made afresh, so that it has its own columns under their own names, not a pool's."""
        return make_learner(self.entry, self.candidates, standardised=self.standardised)

    @cached_property
    def fitted(self) -> Fit:
        with one_blas_thread(), np.errstate(all="ignore"):
            if self.known:
                return self.known
            rows = self.candidates.frame.rows
            learner = self.learner if self.is_full else listing_levels(self.learner, rows)
            check_memory(learner, self.entry, self.candidates)
            return learner.fit(self.candidates.everything)

    def along(self, x: Expr, grid: Floats) -> Floats:
        known, predictors = {x.key: Column("number", grid)}, self.fitted.design.values
        with np.errstate(all="ignore"):
            inputs = {each.key: evaluate(each, known) for each in tree.inputs_of(predictors)}
            return self.fitted.predict(NewRows(inputs, len(grid))).centre


@dataclass(eq=False)
class Final:
    """The model that a result stands on: that of a `fit`, or the winner of a `compare`."""

    finalist: Finalist
    rivals: tuple[Finalist, ...] = ()  # They only add their curves.
    is_winner: bool = False  # Of several candidates.
    _uncertainty: Uncertainty | None = field(default=None, init=False)

    @cached_property
    def fit(self) -> Fit:
        """After a search it has only the terms that were kept, so new rows need no others."""
        finalist, everything = self.finalist, self.finalist.candidates.everything
        with one_blas_thread(), np.errstate(all="ignore"), failing_as(finalist.entry):
            fitted = finalist.fitted
            if self._was_searched:
                fitted = finalist.learner.settle(everything).fit(everything)
            return fitted.finished()

    def fit_if_quick(self, summary: FitSummary | None) -> bool:
        """Has statsmodels fit the winner now, unless the user would have to wait for it."""
        if self.finalist.entry.series_term or not summary or summary.parameters is None:
            return False
        rows = len(self.finalist.candidates.frame.rows)
        is_quick = rows <= _QUICK_ROWS and rows * summary.parameters**2 <= _QUICK_PRODUCTS
        if is_quick and summary.penalty is None:
            _ = self.fit
        return is_quick

    @property
    def _was_searched(self) -> bool:
        fitted = self.finalist.fitted
        return fitted.selected is not None and fitted.penalty is None

    @property
    def is_selected(self) -> bool:
        """Whether these rows picked its terms, which its `uncertainty` ignores."""
        return self.is_winner or self.finalist.fitted.selected is not None

    def uncertainty(self, workers: Workers | None = None) -> Uncertainty | None:
        """Of `fit`'s coefficients, under the declared groups and times."""
        if self._uncertainty is None:
            requested = requested_errors(self.finalist.candidates.setting)
            with one_blas_thread(), np.errstate(all="ignore"):
                given = self.fit, self._frozen, workers or Workers(1), requested
                self._uncertainty = uncertainty_of(*given)
        return self._uncertainty

    def _frozen(self) -> Learner:
        finalist, candidates = self.finalist, self.finalist.candidates
        learner = make_learner(finalist.entry, candidates, True, finalist.standardised)
        return learner.settle(candidates.everything) if self._was_searched else learner

    @property
    def in_full(self) -> "Final":
        """With the covariance of every coefficient, which a category of many levels puts off."""
        return self._in_full if self.fit.listed_levels else self

    @cached_property
    def _in_full(self) -> "Final":
        check_cells(self.finalist.entry, self.finalist.candidates)
        return replace(self, finalist=replace(self.finalist, known=None, is_full=True))

    @cached_property
    def well_conditioned(self) -> "Final":
        """The same model, in coefficients whose covariance keeps the digits that a sum needs.

        Those of a timestamp and the intercept, or of a year's powers, all but cancel each other.
        """
        inference, uncertainty = self.fit.inference, self.uncertainty()
        if self.finalist.standardised or not inference or not uncertainty:
            return self
        if not _cancel(inference.covariance) and not _dwarfs_levels(uncertainty):
            return self
        return replace(self, finalist=replace(self.finalist, known=None, standardised=True))

    def library_model(self) -> Any:
        if self.in_full is not self:
            return self.in_full.library_model()
        cautions = _AFTER_A_SEARCH * self.is_selected + _SEPARATED * self.fit.separated
        outcome = self.finalist.entry.response.outcome
        with one_blas_thread(), np.errstate(all="ignore"):
            criteria = likelihood_criteria(self.fit)
            account = Account(outcome, self.uncertainty(), cautions, self.inputs_of, criteria)
            return self.fit.library_model(account)

    def predict(self, frame: AnyFrame) -> pd.Series | pd.DataFrame:
        inputs, index = self.inputs_of(frame)
        with np.errstate(all="ignore"):
            prediction = self.fit.predict(NewRows(inputs, len(index)))
        if prediction.unseen is not None and (unseen := int(prediction.unseen.sum())):
            message = (
                f"{counted(unseen, 'row')} of the new frame had a level that the fitted rows "
                "lacked, and got that category's average effect"
            )
            warnings.warn(message, stacklevel=3)
        if (found := prediction.centre).ndim == 2:
            return pd.DataFrame(found, index, self.finalist.entry.response.outcome.classes)
        return pd.Series(found, index, name=self.finalist.candidates.scale.label)

    def inputs_of(self, frame: AnyFrame) -> tuple[Values, pd.Index]:
        table = from_frame(frame, "the new frame")
        index = frame.index if isinstance(frame, pd.DataFrame) else pd.RangeIndex(table.rows)
        return self._inputs_in(table), index

    def _inputs_in(self, table: Table) -> Values:
        dataset = Dataset(table.name, table, np.arange(table.rows))
        view = ForeignView(dataset, self.finalist.candidates.setting.view)
        return {each.key: view.value(each) for each in tree.inputs_of(self.fit.design.values)}

    @cached_property
    def on_own_rows(self) -> "Final":
        """The same model on every row that it can use, whatever its rivals lacked."""
        finalist = self.finalist
        if (own := alone(finalist.candidates, [finalist.entry])) is finalist.candidates:
            return self.in_full
        return replace(self, finalist=Finalist(own, own.entries[0]), rivals=())

    def continued(self, horizon: int, future: Dataset | None) -> Continued:
        """The model must be on its own rows."""
        candidates = self.finalist.candidates
        if self._was_searched:  # The terms that it left out need no future values.
            candidates = replace(candidates, predictors=list(self.fit.design.values))
        times = future_of(candidates, horizon, future)
        return Continued(candidates, self.finalist.learner, self.fit, times)

    def forecast(self, horizon: int, future: AnyFrame | None, level: float) -> pd.DataFrame:
        if not isinstance(horizon, Integral) or horizon < 1:
            message = (
                f"the number of times to forecast must be a whole number from 1, not {horizon!r}"
            )
            raise EvalspecError(message, hint="write `result.forecast(12)`")
        if not isinstance(level, Real) or not 0 < level < 1:
            message = f"`level` must lie between 0 and 1, not {level!r}"
            raise EvalspecError(message, hint="write `level=0.95`")
        table = None if future is None else from_frame(future, "the future frame")
        dataset = None if table is None else Dataset(table.name, table, np.arange(table.rows))
        with room_to_recurse(), one_blas_thread(), np.errstate(all="ignore"):
            own = self.on_own_rows
            with failing_as(own.finalist.entry):
                found = forecasts_of(own.continued(int(horizon), dataset), level, own.uncertainty)
        for note in found.notes:
            warnings.warn(note.message, stacklevel=3)
        structure = self.finalist.candidates.setting.structure
        assert structure.time is not None
        return found.table(structure.time.label, structure.group and structure.group.label)

    def residuals_in_time(self) -> tuple[Residuals, Timing] | None:
        with one_blas_thread(), np.errstate(all="ignore"):
            residuals = self.finalist.fitted.residuals()
        timing = self.finalist.candidates.frame.timing
        return (residuals, timing) if residuals and timing else None

    def trace(self) -> Trace | None:
        with one_blas_thread(), np.errstate(all="ignore"):
            return self.finalist.fitted.trace()

    def exhibits(self, level: float) -> tuple[Exhibit, ...]:
        with one_blas_thread(), np.errstate(all="ignore"):
            fitted = self.finalist.fitted
            return (*fitted.uncertain_exhibits(level, self.uncertainty), *fitted.exhibits(level))

    def curves(self) -> Curves | None:
        candidates, target = self.finalist.candidates, self.finalist.entry.response.target
        x = _only_column(candidates.predictors)
        if (
            x is None
            or any(each.series_term for each in candidates.entries)
            or target.width > 1
            or target.predicted == "survival times"
        ):
            return None
        values = candidates.frame.column(x).values
        shown = np.isfinite(values)
        if not shown.any() or values[shown].min() == values[shown].max():
            return None
        grid = np.linspace(values[shown].min(), values[shown].max(), _GRID_POINTS)
        lines = {each.entry.label: each.along(x, grid) for each in (self.finalist, *self.rivals)}
        return Curves(
            x.name, candidates.scale.label, values[shown], target.observed[shown], grid, lines
        )


def fit_to_all(learner: Learner, entry: Entry, candidates: Candidates) -> Fit:
    """The fit of a statement's only model, without which there is nothing to report."""
    with failing_as(entry):
        return learner.fit(candidates.everything)


@contextmanager
def failing_as(entry: Entry) -> Iterator[None]:
    """Makes a failed fit an error of the whole statement."""
    try:
        with numerical_failures():
            yield
    except FitError as error:
        message = f"`{entry.formula[:200]}` cannot be fitted: {error}"
        hint = "simplify the formula, or leave the rows at fault out with `where`"
        raise EvalspecError(message, hint=hint) from None


def _cancel(covariance: Floats) -> bool:
    """Whether some sum of the estimates has next to none of their variance."""
    known = covariance.diagonal() > 0
    own = covariance[np.ix_(known, known)]
    np.fill_diagonal(own, own.diagonal() * (1 - _LEAST_SHARE))
    try:
        np.linalg.cholesky(own)
    except np.linalg.LinAlgError:
        return True
    return False


def _dwarfs_levels(uncertainty: Uncertainty) -> bool:
    """Whether the intercept's variance, the first listed, dwarfs some level's."""
    variances = uncertainty.levels[0] if uncertainty.levels else np.zeros(1)
    return bool((variances < _LEAST_SHARE * variances[0]).any())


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
