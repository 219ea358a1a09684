"""The plan of a `forecast`."""

from dataclasses import dataclass
from typing import Any

from evalspec import limits
from evalspec.errors import EvalspecError, counted
from evalspec.plan.candidates import Candidates
from evalspec.plan.names.datasets import Dataset
from evalspec.plan.rows.setting import parts_to_show
from evalspec.statements.continuation.future import check_model, future_of
from evalspec.statements.kind import Above, PlannedStep
from evalspec.syntax import nodes
from evalspec.syntax.arguments import match_options, name_of, share, whole_number

FORECAST_OPTIONS = {"level": "the confidence level of the intervals (0.95)"}


@dataclass(frozen=True)
class ForecastPlan:
    statement: nodes.Analysis
    model: PlannedStep[Any, Any]
    horizon: int
    level: float
    future: Dataset | None
    show: tuple[str, ...] | None

    def describe(self) -> list[str]:
        source = f", with the predictors of {self.future.name}" if self.future else ""
        return [f"{counted(self.horizon, 'step')} ahead, by the model above{source}"]


def plan_forecast(statement: nodes.Analysis, above: Above) -> ForecastPlan:
    if above.model is None:
        hint = "write a `fit` or a `compare` above it"
        raise EvalspecError("`forecast` has no model to continue", statement.span, hint)
    horizon = whole_number(statement.parts[0], "the number of times to forecast")
    limits.HORIZON.check(horizon, statement.parts[0].span)
    options = match_options(statement.clause("with"), [*FORECAST_OPTIONS, "show"], "`forecast`")
    level = share(options["level"], "`level`") if "level" in options else 0.95
    using = statement.clause("using")
    future = above.catalog.named(name_of(using[0], "a table")) if using else None
    candidates: Candidates = above.model.plan.candidates
    check_model(candidates)
    # What several candidates need depends on which of them wins, and a search on what it keeps.
    if len(candidates.entries) == 1 and not candidates.entries[0].recipe.searches:
        future_of(candidates, horizon, future)
    return ForecastPlan(statement, above.model, horizon, level, future, parts_to_show(options))
