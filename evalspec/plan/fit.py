"""The plan of a `fit`."""

from dataclasses import dataclass

from evalspec.errors import EvalspecError
from evalspec.learners.learner import Learner
from evalspec.plan.candidates import bind_field, make_learner, only_entry
from evalspec.plan.catalog import Catalog
from evalspec.plan.field import Entry, Field
from evalspec.plan.setting import bind_setting
from evalspec.syntax import nodes
from evalspec.syntax.arguments import share

FIT_OPTIONS = {"level": "the confidence level of the intervals (0.95)"}


@dataclass(frozen=True)
class FitPlan:
    field: Field
    entry: Entry
    learner: Learner
    level: float

    def describe(self) -> list[str]:
        return self.field.describe()


def plan_fit(statement: nodes.Fit, catalog: Catalog) -> FitPlan:
    setting = bind_setting(statement, catalog, FIT_OPTIONS)
    level = share(setting.options["level"], "`level`") if "level" in setting.options else 0.95
    field = bind_field(statement.parts, setting, catalog)
    entry, rows = only_entry(field, "fit"), field.frame.rows
    for option, labels in (("group", rows.groups), ("time", rows.times)):
        if labels is not None and not labels.any():
            message = f"standard errors need at least 2 {option}s, and there is 1"
            raise EvalspecError(message, statement.span, f"remove `{option}`, or use more rows")
    return FitPlan(field, entry, make_learner(entry, field), level)
