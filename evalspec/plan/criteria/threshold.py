"""Reads `with threshold = …`: a number, or the metric that it is to be tuned for."""

from evalspec.errors import EvalspecError, listed
from evalspec.metrics import METRICS, Metric
from evalspec.plan.candidates import Candidates
from evalspec.plan.criteria.given import given_form
from evalspec.syntax import nodes
from evalspec.syntax.arguments import constant
from evalspec.syntax.writing import written

_TUNABLE = ("f1", "balanced_accuracy", "accuracy", "error")


def threshold_of(candidates: Candidates) -> float | Metric | None:
    if (node := candidates.setting.options.get("threshold")) is None:
        return None
    if any(entry.response.target.predicted != "two classes" for entry in candidates.entries):
        message = f"a `threshold` is for two classes, which `{candidates.scale.label}` is not"
        raise EvalspecError(message, node.span, "remove it")
    forms = {given_form(entry, candidates) for entry in candidates.entries}
    if (value := constant(node)) is None:
        if isinstance(node, nodes.Name) and node.text in _TUNABLE:
            return METRICS[node.text]
        hint = f"write a number, or one of {listed([f'`{each}`' for each in _TUNABLE], last='or')}"
        raise EvalspecError(f"a threshold cannot be tuned for `{written(node)}`", node.span, hint)
    if forms != {"score"} and not 0 < value < 1:
        message = f"the `threshold` of a probability must lie between 0 and 1, not {value:g}"
        raise EvalspecError(message, node.span, "for 15%, write 0.15")
    return value


def at_threshold(metric: Metric, candidates: Candidates) -> Metric:
    """A tuned threshold comes with each prediction instead."""
    threshold = threshold_of(candidates)
    return (
        metric
        if threshold is None or isinstance(threshold, Metric)
        else metric.at_threshold(threshold)
    )
