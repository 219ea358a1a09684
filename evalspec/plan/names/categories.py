"""Binds the two ways to make a category whose levels have an order: `cut`, and declared levels."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from evalspec import limits
from evalspec.column import Column
from evalspec.errors import EvalspecError, counted, listed
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.plan.names import hints, kinds
from evalspec.plan.names.datasets import Remarks
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.arguments import constant, items, number
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


def members(node: Node) -> tuple[Node, ...]:
    """The values of a list or a range."""
    if isinstance(node, nodes.Range):
        limits.DESIGN_COLUMNS.check(node.count(), node.span)
        return tuple(node.numbers())
    return items(node)


def rising(node: Node, what: str) -> tuple[float, ...]:
    """Written numbers, in ascending order."""
    values = sorted(number(each, f"each of {what}") for each in members(node))
    if repeated := [low for low, high in pairwise(values) if low == high]:
        raise EvalspecError(f"{what} hold {repeated[0]:g} twice", node.span, "keep one")
    return tuple(values)


def spelling(node: Node, column: Column) -> str:
    """A level as the column spells it: `4.0` is `4`, and `"TRUE"` is `true`."""
    if (value := constant(node)) is not None:
        return f"{value:.15g}"
    text = node.value if isinstance(node, nodes.Text) else written(node)
    return text.lower() if column.kind == "boolean" else text


def cut(value: Expr, given: Mapping[str, Node]) -> Expr:
    kinds.require(value, "number", given["x"], "`cut`")
    if not isinstance(node := given["breaks"], nodes.ListOf | nodes.Range):
        hint = "write `cut(x, [20, 40])`; the first and the last interval are open-ended"
        raise EvalspecError("`cut` needs a list of breaks", node.span, hint)
    # R needs the open ends written out. Here they go without saying.
    inner = tuple(each for each in node.parts if written(each) not in ("Inf", "-Inf"))
    breaks = rising(replace(node, parts=inner) if inner else node, "the breaks of `cut`")
    ends = ["-Inf", *(f"{each:.15g}" for each in breaks), "Inf"]
    levels = tuple(f"({low},{high}]" for low, high in pairwise(ends))
    if labels := given.get("labels"):
        levels = _names(labels, Column("text", np.empty(0)), "labels")
        if len(levels) != len(breaks) + 1:
            message = f"`cut` makes {len(breaks) + 1} intervals, and has "
            hint = "name the open-ended first and last too"
            raise EvalspecError(message + counted(len(levels), "label"), labels.span, hint)
    return tree.Ordered(levels, breaks, kind="text", parts=(value,))


def declared(value: Expr, column: Column, given: Mapping[str, Node], remarks: Remarks) -> Expr:
    """`factor(x, levels = […])`. As in R, a value that is not listed counts as missing."""
    node, name = given["levels"], written(given["x"])
    levels = _names(node, column, "levels")
    held = [column.spell(each) for each in np.unique(column.values) if np.isfinite(each)]
    absent = hints.absent_values(levels, held, node.span)
    if unlisted := [f"`{each}`" for each in held if each not in levels]:
        others = listed(unlisted, most=8)
        if absent:  # A level that no row has, beside a value that has no level, is a misspelling.
            message = f"the `levels` leave out {others}, and name a value that `{name}` lacks"
            raise EvalspecError(message, node.span, "spell each level as the table does")
        message = f"In `{name}`, the `levels` leave out {others}, which counts as missing."
        remarks.add(Note("levels-unlisted", message))
    return tree.Ordered(levels, kind="text", parts=(value,))


def _names(node: Node, column: Column, what: str) -> tuple[str, ...]:
    for each in (written_out := members(node)):
        if isinstance(each, nodes.Call):
            hint = 'write a list, as in `["low", "high"]`'
            raise EvalspecError(f"the `{what}` must be written out", each.span, hint)
    names = tuple(spelling(each, column) for each in written_out)
    if len(set(names)) < len(names):
        raise EvalspecError(f"the `{what}` name one value twice", node.span, "keep one")
    return names
