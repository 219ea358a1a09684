"""Binds the arguments of a metric that is used as a statistic, as in `auc(sick, risk)`."""

from collections.abc import Sequence

import numpy as np

from evalspec.errors import EvalspecError
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.metrics import Metric
from evalspec.plan.names.datasets import Remarks, View
from evalspec.results.common import Note
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


def scored(
    metric: Metric, parts: Sequence[Expr], sources: Sequence[Node], view: View, remarks: Remarks
) -> list[Expr]:
    """The response and the prediction as numbers. Of two classes, the later is the event."""
    (y, predicted), needs_classes = parts, "numbers" not in metric.suits
    if not needs_classes and y.kind != "text":
        return [y, predicted]
    column, label = view.value(y), written(sources[0])
    values = np.unique(column.values[np.isfinite(column.values)])
    if len(values) != 2:
        message = f"`{metric.name}` needs two classes, and `{label}` has {len(values):,}"
        hint = f"name the event with a condition, as in `{metric.name}({label} == …, …)`"
        raise EvalspecError(message, sources[0].span, hint)
    classes = [column.spell(each) for each in values]
    if y.kind != "boolean" and classes != ["0", "1"]:
        message = f"The event is `{classes[1]}`, as against `{classes[0]}`, in `{label}`."
        remarks.add(Note("event", message))
    event = tree.Constant(classes[1] if y.kind == "text" else float(values[1]), kind=y.kind)
    own = view.value(predicted)
    present = own.values[np.isfinite(own.values)]
    is_class = np.isin(present, values).all() if own.kind == "number" else own.kind == "text"
    if own.kind == "text" and not {own.spell(v) for v in np.unique(present)} <= set(classes):
        message = f"`{written(sources[1])}` holds a class that `{label}` does not"
        raise EvalspecError(message, sources[1].span, "spell the classes alike in both")
    if is_class and own.kind == y.kind:
        predicted = _is(predicted, event)
    elif own.kind != "text" and not metric.ranks and ((present < 0) | (present > 1)).any():
        message = f"`{metric.name}` needs probabilities or classes, unlike `{written(sources[1])}`"
        hint = f"any score has an `auc`; to cut it, write `{written(sources[1])} > …`"
        raise EvalspecError(message, sources[1].span, hint)
    return [_is(y, event), predicted]


def _is(value: Expr, event: Expr) -> Expr:
    return tree.Operation(("==",), kind="boolean", parts=(value, event))
