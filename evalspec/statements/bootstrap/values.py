"""The values of a `bootstrap` that a claim can name."""

from evalspec.statements.bootstrap.plan import BootstrapPlan
from evalspec.statements.bootstrap.result import BootstrapResult
from evalspec.statements.bootstrap.statistics import OfModel
from evalspec.statements.values import (
    OF_ESTIMATES,
    Scalar,
    bare_name,
    is_selected,
    of_estimate,
)
from evalspec.syntax import nodes

_OF_STATISTICS = (*OF_ESTIMATES, "bias")
VALUE_NAMES = ("selected", *_OF_STATISTICS, "reps", "unique_share")


def value_of(call: nodes.Call, plan: BootstrapPlan, result: BootstrapResult) -> Scalar:
    if call.name.text == "selected":
        entries = [plan.statistics.entry] if isinstance(plan.statistics, OfModel) else []
        return is_selected(call, result.selected, entries)
    if call.name.text in _OF_STATISTICS:
        return of_estimate(call, result.estimates)
    return getattr(result, bare_name(call))
