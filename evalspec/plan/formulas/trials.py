"""`cbind(successes, failures)`: the share of successes, weighted by the number of trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import row_numbers
from evalspec.design.terms import Factor
from evalspec.errors import EvalspecError, Span
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.families.table import FAMILIES
from evalspec.learners.family import Family
from evalspec.plan.formulas.responses import Response, bind_response
from evalspec.plan.names import kinds
from evalspec.plan.names.datasets import Declared, View
from evalspec.plan.rows.frame import ModelFrame
from evalspec.plan.rows.frequency import is_count
from evalspec.plan.rows.setting import Setting
from evalspec.syntax import nodes
from evalspec.syntax.arguments import match_arguments
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


@dataclass(frozen=True)
class Trials:
    share: Factor
    counts: tuple[Expr, ...]  # The successes and the failures.
    setting: Setting  # The statement's, with the trials as its weights.

    def response(self, family: Family | None, frame: ModelFrame, span: Span) -> Response:
        family = family or FAMILIES["binomial"]
        if family.response != "binary":
            message = f"`{family.name}` cannot model successes and failures"
            raise EvalspecError(message, span, "write `as binomial`, or model one column")
        # Rows of one trial each are plain classes, and have no weights.
        are_shares = frame.rows.weights is not None
        return bind_response(self.share, family, frame, span, are_shares)


def bind_trials(responses: Sequence[Node], setting: Setting) -> Trials | None:
    """None unless the response is a `cbind`."""
    calls = [e for e in responses if isinstance(e, nodes.Call) and e.name.text == "cbind"]
    if not calls or "cbind" in setting.binder.statistics:
        return None
    call = calls[0]
    if other := next((each for each in responses if each != call), None):
        message = f"`{written(call)}` cannot be compared with the response `{written(other)}`"
        raise EvalspecError(message, other.span, "give each response a `compare` of its own")
    if setting.structure.weights:
        hint = "remove `weights`; for rows that stand for many, write `frequency = …`"
        raise EvalspecError(
            "`cbind` takes no `weights`: its trials weigh the rows", call.span, hint
        )
    given = match_arguments(call, ["successes", "failures"])
    counts = tuple(_count(given[name], name, setting) for name in ("successes", "failures"))
    total = tree.Operation(("+",), parts=counts)
    share = Factor(written(call), tree.Operation(("/",), parts=(counts[0], total)))
    sizes = setting.view.value(total).values[setting.kept]
    if (sizes[~np.isnan(sizes)] != 1).any():
        structure = replace(setting.structure, weights=Declared("trials", total))
        setting = replace(setting, view=View(setting.dataset, structure, setting.view.per))
    return Trials(share, counts, setting)


def _count(node: Node, name: str, setting: Setting) -> Expr:
    expr = kinds.require(setting.binder.bind(node), "number", node, "`cbind`")
    values = setting.view.value(expr).values
    own = values[setting.kept]
    if (wrong := ~np.isnan(own) & ~is_count(own)).any():
        row = row_numbers(setting.kept, len(values))[wrong.argmax()]
        place = setting.dataset.locate(row)
        message = f"the {name} `{written(node)}` are {values[row]:g} in {place}"
        hint = "both are whole numbers from 0, as in `cbind(cases, size - cases)`"
        raise EvalspecError(message, node.span, hint)
    return expr
