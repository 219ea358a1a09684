"""The plan of a `fit`."""

from dataclasses import dataclass

from evalspec.errors import EvalspecError
from evalspec.learners.learner import Learner
from evalspec.plan.binding import bind_candidates, make_learner, only_entry
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.rows.setting import bind_setting
from evalspec.statements.kind import Above
from evalspec.statements.standard_errors import SE_OPTION, requested_errors
from evalspec.syntax import nodes
from evalspec.syntax.arguments import share

FIT_OPTIONS = {"level": "the confidence level of the intervals (0.95)"} | SE_OPTION


@dataclass(frozen=True)
class FitPlan:
    candidates: Candidates
    entry: Entry
    learner: Learner
    level: float

    def describe(self) -> list[str]:
        return self.candidates.describe()


def plan_fit(statement: nodes.Analysis, above: Above) -> FitPlan:
    setting = bind_setting(statement, above.catalog, FIT_OPTIONS)
    level = share(setting.options["level"], "`level`") if "level" in setting.options else 0.95
    requested_errors(setting)
    candidates = bind_candidates(statement.parts, setting, above.catalog)
    entry, rows = only_entry(candidates, "fit"), candidates.frame.rows
    for option, labels in (("group", rows.groups), ("time", rows.times)):
        if labels is not None and not labels.any():
            message = f"standard errors need at least 2 {option}s, and there is 1"
            raise EvalspecError(message, statement.span, f"remove `{option}`, or use more rows")
    return FitPlan(candidates, entry, make_learner(entry, candidates), level)
