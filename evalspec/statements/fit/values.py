"""The values of a `fit` that a claim can name."""

from dataclasses import replace

from evalspec.errors import EvalspecError
from evalspec.plan.candidates import Entry
from evalspec.statements.fit.plan import FitPlan
from evalspec.statements.fit.result import RATIOS, FitResult, SeveralFits
from evalspec.statements.values import (
    OF_ESTIMATES,
    Scalar,
    bare_name,
    is_selected,
    of_estimate,
    pick,
)
from evalspec.syntax import nodes

_OF_COEFFICIENTS = (*OF_ESTIMATES, "p", *RATIOS)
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
_OF_PARTS = ("selected", *_OF_COEFFICIENTS, "term_p")  # Each names a coefficient or a term.
VALUE_NAMES = (*_OF_PARTS, "nested_p", "parameters", *_STATISTICS)


def value_of(call: nodes.Call, plan: FitPlan, result: FitResult | SeveralFits) -> Scalar:
    """Of several models, one more argument names the model. Without it, that is the last."""
    entry = plan.candidates.entries[0]
    if isinstance(result, FitResult):
        return _of_one(call, entry, result)
    if len(call.parts) > (call.name.text in _OF_PARTS):
        entry = pick(call, call.parts[-1:], plan.together.entries, lambda e: e.label, "model")
        call = replace(call, parts=call.parts[:-1])
    if call.name.text == "nested_p":
        bare_name(call)
        nested = result.nested_tests.get(entry.label)
        return nested.test.p if nested else None
    return _of_one(call, entry, result.models[entry.label])


def _of_one(call: nodes.Call, entry: Entry, result: FitResult) -> Scalar:
    if call.name.text == "selected":
        return is_selected(call, result.selected, [entry])
    if call.name.text in _OF_COEFFICIENTS:
        return of_estimate(call, result.coefficients)
    if call.name.text == "term_p":
        return pick(call, call.parts, result.fitted_terms, lambda each: each.name, "term").test.p
    if call.name.text == "nested_p":
        hint = "write `fit y ~ a vs y ~ a + b`, or test one term with `term_p(…)`"
        raise EvalspecError("`nested_p` needs a `fit` of several models", call.span, hint)
    name = bare_name(call)
    return result.statistics.get(name) if name in _STATISTICS else getattr(result, name)
