"""The values of a `fit` that a claim can name."""

from evalspec.statements.fit.plan import FitPlan
from evalspec.statements.fit.result import FitResult
from evalspec.statements.values import (
    OF_ESTIMATES,
    Scalar,
    bare_name,
    is_selected,
    of_estimate,
)
from evalspec.syntax import nodes

_OF_COEFFICIENTS = (*OF_ESTIMATES, "p")
_STATISTICS = (
    "aic",
    "bic",
    "r2",
    "adj_r2",
    "sigma",
    "deviance",
    "log_likelihood",
    "theta",
    "icc",
    "penalty",
    "events",
    "concordance",
    "pinball",
)
VALUE_NAMES = ("selected", *_OF_COEFFICIENTS, "parameters", *_STATISTICS)


def value_of(call: nodes.Call, plan: FitPlan, result: FitResult) -> Scalar:
    if call.name.text == "selected":
        return is_selected(call, result.selected, [plan.entry])
    if call.name.text in _OF_COEFFICIENTS:
        return of_estimate(call, result.coefficients)
    name = bare_name(call)
    return result.statistics.get(name) if name in _STATISTICS else getattr(result, name)
