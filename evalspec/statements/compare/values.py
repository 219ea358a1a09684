"""The values of a `compare` that a claim can name."""

from dataclasses import replace

from evalspec.errors import EvalspecError, listed
from evalspec.metrics import METRICS
from evalspec.plan.criteria.table import CRITERIA
from evalspec.statements.compare.plan import ComparePlan
from evalspec.statements.compare.result import CompareResult
from evalspec.statements.values import (
    Scalar,
    bare_name,
    is_selected,
    pick,
    text_of,
    without_spaces,
)
from evalspec.syntax import nodes
from evalspec.syntax.arguments import as_call, match_arguments
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

_OF_RESULT = ("lead_real", "p", "rows_tested")
_OF_CANDIDATE = ("contender", "parameters", "error_rate", "leaked", "lower", "upper")
VALUE_NAMES = ("selected", "best", *_OF_RESULT, *_OF_CANDIDATE, *CRITERIA, *METRICS)


def value_of(call: nodes.Call, plan: ComparePlan, result: CompareResult) -> Scalar:
    """Text names a candidate; any other argument narrows down the criterion."""
    name = call.name.text
    if name == "selected":
        return is_selected(call, result.winner.selected, plan.candidates.entries)
    if name in _OF_RESULT:
        lead = result.lead
        figures = (lead.real, lead.p) if lead else (None, None)
        return (*figures, result.rows_tested)[_OF_RESULT.index(bare_name(call))]
    if name == "contender":
        named = pick(call, call.parts, result.candidates, lambda each: each.label, "candidate")
        return any(result.candidates[each] is named for each in result.contenders)
    labels = [part for part in call.parts if isinstance(part, nodes.Text)]
    others = tuple(part for part in call.parts if not isinstance(part, nodes.Text))
    if name == "best":
        criterion = match_arguments(call, optional=["criterion"]).get("criterion")
        best = (
            result.measures[_measure(criterion, result)].best if criterion else result.recommended
        )
        return None if best is None else result.candidates[best].label
    candidate = result.winner
    if labels:
        candidate = pick(call, labels, result.candidates, lambda each: each.label, "candidate")
    if name == "parameters":
        return candidate.parameters
    if name in CRITERIA or name in METRICS:
        return candidate.scores[_measure(replace(call, parts=others), result)].value
    is_interval = name in ("lower", "upper") and result.stated is not None
    default = (result.stated or 0) if is_interval else result.deciding
    score = candidate.scores[_measure(others[0], result) if others else default]
    return getattr(score, name)


def _measure(node: Node, result: CompareResult) -> int:
    """The first measure that has all that `node` says of it: `cv`, `cv(5)`, `cv(metric = mae)`."""
    call, text = as_call(node, "criterion"), without_spaces(text_of(node))
    wanted = {written(part) for part in call.parts}
    for index, measure in enumerate(result.measures):
        arguments = {
            *measure.criterion.partition("(")[2][:-1].split(", "),
            f"metric = {measure.metric}",
        }
        if (
            call.name.text in (measure.name, measure.metric) and wanted <= arguments
        ) or text == without_spaces(measure.label):
            return index
    labels = listed([f"`{measure.label}`" for measure in result.measures])
    message = f"the comparison above has no criterion `{text_of(node).removesuffix('()')}`"
    raise EvalspecError(message, node.span, f"it has {labels}")
