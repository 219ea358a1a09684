"""`Surv(time, event)`: the time, negated where it is censored."""

from typing import TypeGuard

import numpy as np

from evalspec.arrays import Floats, row_numbers
from evalspec.design.terms import Factor
from evalspec.errors import EvalspecError
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.plan.names import kinds
from evalspec.plan.rows.setting import Setting
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.arguments import match_arguments
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


def is_survival(node: Node, setting: Setting) -> TypeGuard[nodes.Call]:
    is_call = isinstance(node, nodes.Call) and node.name.text == "Surv"
    return is_call and "Surv" not in setting.binder.statistics


def bind_survival(call: nodes.Call, setting: Setting) -> tuple[Factor, list[Factor]]:
    """The response, and the columns that it is made of."""
    if len(call.parts) > 2:
        message = "`Surv` takes a time and an event, and so only times that start at 0"
        hint = "late entry is not modelled; for two dates, write `Surv(end - start, event)`"
        raise EvalspecError(message, call.span, hint)
    given = match_arguments(call, ["time"], ["event"])
    time = _time(given["time"], setting)
    parts, signed = [Factor(written(given["time"]), time)], time
    if node := given.get("event"):
        parts.append(Factor(written(node), setting.binder.bind(node)))
        censored = tree.Operation(("*",), parts=(time, tree.Constant(-1.0)))
        signed = tree.Apply("ifelse", parts=(_event(node, parts[1].value, setting), time, censored))
    return Factor(written(call), signed, "survival"), parts


def _time(node: Node, setting: Setting) -> Expr:
    time = setting.binder.bind(node)
    if time.kind == "date":
        hint = f"subtract the date of the start, as in `Surv({written(node)} - start, …)`"
        raise EvalspecError(f"`{written(node)}` is a date, not a length of time", node.span, hint)
    values = setting.view.value(kinds.require(time, "number", node, "`Surv`")).values
    own = values[setting.kept]
    if (wrong := (own < 0) | np.isinf(own)).any():
        row = row_numbers(setting.kept, len(values))[wrong.argmax()]
        message = f"the time `{written(node)}` is {values[row]:g} in {setting.dataset.locate(row)}"
        hint = "a time is 0 or more; leave such rows out with `where`"
        raise EvalspecError(message, node.span, hint)
    return tree.Apply("abs", parts=(time,))  # A file may hold −0.


def _codes(values: Floats) -> set[float]:
    return set(np.unique(values[~np.isnan(values)]).tolist())


def _event(node: Node, event: Expr, setting: Setting) -> Expr:
    """As in R: true, the 1 of 0 and 1, or the 2 of 1 and 2.

    The whole table decides, so that `where` cannot turn censored rows into events.
    """
    label, column = written(node), setting.view.value(event)
    if event.kind == "boolean":
        which = f"`{label}` is true"
    else:
        everywhere = setting.view.once(("codes", event.key), lambda: _codes(column.values))
        used = _codes(column.values[setting.kept])
        codes = everywhere if everywhere <= {0, 1} or everywhere <= {1, 2} else used
        is_clear = codes is everywhere or codes in ({0, 1}, {1, 2})
        if event.kind != "number" or not is_clear:
            last = column.spell(max(used, default=0))
            example = f'{label} == "{last}"' if event.kind == "text" else f"{label} == {last}"
            message = f"the event `{label}` is not true or false, 0 or 1, or 1 or 2"
            raise EvalspecError(message, node.span, f"say which value it is, as in `{example}`")
        code = 2.0 if 2 in codes else 1.0
        which = f"`{label}` is {code:g}"
        event = tree.Operation(("==",), parts=(event, tree.Constant(code)), kind="boolean")
    message = f"A time ends in the event where {which}, and is otherwise censored."
    setting.binder.remarks.add(Note("event", message))
    return event
