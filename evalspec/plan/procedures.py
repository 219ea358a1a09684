"""The procedures that choose or shrink terms."""

from typing import Any

from evalspec.plan.formulas import RightSide
from evalspec.plan.recipes import Context, Recipe
from evalspec.syntax import nodes

PROCEDURES: dict[str, Any] = {}


def bind_procedure(call: nodes.Call, outside: RightSide, context: Context) -> Recipe:
    return PROCEDURES[call.name.text].bind(call, outside, context)
