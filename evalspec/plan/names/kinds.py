"""Checks that each operator and function gets the kind of values that it works on."""

import math
from collections.abc import Sequence
from datetime import datetime

from evalspec.column import Kind
from evalspec.errors import EvalspecError, Span
from evalspec.expressions import tree
from evalspec.expressions.functions import FUNCTIONS, OPERATORS
from evalspec.expressions.tree import Expr
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

_PLURALS = {"number": "numbers", "boolean": "true or false", "text": "text", "date": "dates"}
_WAYS_OUT = {
    "number": 'compare it, as in `(x == "a")`, or use it as a category',
    "boolean": "write a comparison, such as `x == 1`",
    "date": "give it a column of dates, written like 2024-01-31",
}
_TRUTHS = {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0}
_EPOCH = datetime(1970, 1, 1)


def require(expr: Expr, kind: Kind, node: Node, user: str) -> Expr:
    """True and false count as 1 and 0, and a date as its day's number."""
    if expr.kind == kind or (kind == "number" and expr.kind != "text"):
        return expr
    message = f"{user} needs {_PLURALS[kind]}, but `{written(node)}` holds {_PLURALS[expr.kind]}"
    hint = _WAYS_OUT[kind]
    if isinstance(node, nodes.Text):
        hint = quoted_name(node)
    raise EvalspecError(message, node.span, hint)


def quoted_name(text: nodes.Text) -> str:
    return f"quotes make text; a column's name goes in backticks: `{text.value}`"


def chain(node: nodes.Chain, parts: Sequence[Expr]) -> Expr:
    symbol, operator = node.operators[0], OPERATORS[node.operators[0]]
    if operator.gives == "boolean":
        parts = comparable(parts[0], parts[1], node)
    if operator.takes != "any":
        for part, source in zip(parts, node.parts, strict=True):
            require(part, operator.takes, source, f"`{symbol}`")
    kind = operator.gives
    if symbol in "+-":
        signs = (1 if sign == "+" else -1 for sign in ("+", *node.operators))
        dates = sum(sign for sign, part in zip(signs, parts, strict=True) if part.kind == "date")
        kind = "date" if dates == 1 else kind
    return tree.Operation(node.operators, kind=kind, parts=tuple(parts))


def comparable(left: Expr, right: Expr, node: Node) -> tuple[Expr, Expr]:
    """Both sides, with a written value read as the kind that the other side holds."""
    right = _read_as(left.kind, right, node)
    left = _read_as(right.kind, left, node)
    if any((left.kind == kind) != (right.kind == kind) for kind in ("text", "date")):
        message = f"`{written(node)}` compares {_PLURALS[left.kind]} with {_PLURALS[right.kind]}"
        hint = 'write text and dates in quotes, as in "2024-01-31", and numbers without'
        raise EvalspecError(message, node.span, hint)
    return left, right


def _read_as(kind: Kind, expr: Expr, node: Node) -> Expr:
    if not isinstance(expr, tree.Constant):
        return expr
    value = expr.value
    if not isinstance(value, str):
        # A DataFrame's categories may be numbers.
        is_level = kind == "text" and expr.kind == "number"
        return tree.Constant(f"{value:.15g}", kind="text") if is_level else expr
    if kind == "boolean" and value.casefold() in _TRUTHS:
        return tree.Constant(_TRUTHS[value.casefold()], kind="boolean")
    if kind != "date":
        return expr
    try:
        days = (datetime.fromisoformat(value) - _EPOCH).total_seconds() / 86_400
    except (ValueError, TypeError):
        hint = 'write it as "2024-01-31" or "2024-01-31 14:30"'
        raise EvalspecError(f"`{value}` is not a date", node.span, hint) from None
    return tree.Constant(days, kind="date")


def applied(name: str, parts: Sequence[Expr], sources: Sequence[Node]) -> Expr:
    function = FUNCTIONS[name]
    if function.takes != "any":
        for part, source in zip(parts, sources, strict=True):
            require(part, function.takes, source, f"`{name}`")
    return tree.Apply(name, kind=function.gives, parts=tuple(parts))


def either(condition: Expr, *branches: Expr | None, span: Span) -> Expr:
    """An `ifelse`, with None for a branch that is `NA`."""
    branch_kinds = list(dict.fromkeys(branch.kind for branch in branches if branch))
    if len(branch_kinds) > 1 and set(branch_kinds) != {"number", "boolean"}:
        message = (
            f"`ifelse` would give {_PLURALS[branch_kinds[0]]} or else {_PLURALS[branch_kinds[1]]}"
        )
        raise EvalspecError(message, span, "make both of one kind")
    kind = branch_kinds[0] if len(branch_kinds) == 1 else "number"
    parts = (branch or tree.Constant(math.nan, kind=kind) for branch in branches)
    return tree.Apply("ifelse", kind=kind, parts=(condition, *parts))


def summarised(name: str, parts: Sequence[Expr], sources: Sequence[Node]) -> Kind:
    """The kind of a summary of these parts."""
    if name == "count" and parts[0].kind == "boolean" and isinstance(sources[0], nodes.Chain):
        message = "`count` counts the values present, whether they are true or false"
        hint = f"for the rows where it holds, write `sum({written(sources[0])})`"
        raise EvalspecError(message, sources[0].span, hint)
    if name != "count":
        for part, source in zip(parts, sources, strict=True):
            require(part, "number", source, f"`{name}`")
    is_location = name in ("mean", "median", "quantile", "min", "max")
    return "date" if is_location and parts[0].kind == "date" else "number"
