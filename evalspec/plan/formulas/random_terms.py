"""Binds `(x | g)`, which is one special term for each grouping that `g` stands for."""

from collections.abc import Callable
from dataclasses import replace

from evalspec.design.terms import Special
from evalspec.errors import EvalspecError
from evalspec.plan.formulas.specials import as_categories
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

_IN_FORMULAS = {"+", "-", "*", "/", ":", "^"}


def bind_random(
    node: nodes.Random, with_terms: Callable[[Special, Node], Special]
) -> list[Special]:
    """`(1 | a/b)` is `(1 | a) + (1 | a:b)`, as `a/b` is `a + a:b` anywhere in a formula."""
    left, right = node.parts
    if isinstance(right, nodes.Chain) and right.operators[0] not in _IN_FORMULAS:
        message = f"`{node.bars}` makes a random effect, and `{written(right)}` names no groups"
        raise EvalspecError(message, node.span, "to join two conditions, write `or`")
    blank = Special(f"(x {node.bars} g)", written(node), arguments={"correlated": node.bars == "|"})
    varying, groups = with_terms(blank, left), with_terms(blank, right)
    if varying.offsets or groups.offsets:
        hint = "join it to the other terms with `+`"
        raise EvalspecError("an offset cannot vary over groups", node.span, hint)
    if not (varying.terms or varying.intercept):
        hint = f"write `(1 | {written(right)})` for an intercept of each group's own"
        raise EvalspecError(f"nothing varies in `{blank.label}`", left.span, hint)
    if not groups.terms:
        hint = "name the column that says which group a row is in"
        raise EvalspecError(f"`{blank.label}` has no groups", right.span, hint)
    found = []
    for term in map(as_categories, groups.terms):
        over = written(right) if len(groups.terms) == 1 else term.label
        label = f"({written(left)} {node.bars} {over})"
        found.append(replace(varying, label=label, groups=term.factors))
    return found
