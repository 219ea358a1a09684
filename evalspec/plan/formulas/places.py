"""Finds the places in a right-hand side where terms stand, as against arithmetic."""

from collections.abc import Callable, Collection
from dataclasses import replace

from evalspec.learners.table import LEARNERS, SPECIALS
from evalspec.syntax import nodes
from evalspec.syntax.arguments import constant
from evalspec.syntax.nodes import Node


def holders_among(names: Collection[str]) -> frozenset[str]:
    """Of these procedures, learners and special terms, those whose first argument is terms."""
    takes = {name: each.takes for table in (LEARNERS, SPECIALS) for name, each in table.items()}
    others = {name for name, first in takes.items() if first not in ("terms", "categories")}
    return frozenset({*names, "impute"} - others)


def rewrite_terms(node: Node, change: Callable[[Node], Node], holders: Collection[str]) -> Node:
    """With `change` made wherever terms stand, from the inside out."""
    parts = list(node.parts)
    for place in _places(node, holders):
        parts[place] = rewrite_terms(parts[place], change, holders)
    is_same = all(new is old for new, old in zip(parts, node.parts, strict=True))
    return change(node if is_same else replace(node, parts=tuple(parts)))


def _places(node: Node, holders: Collection[str]) -> Collection[int]:
    match node:
        case nodes.Chain(("^",)) | nodes.Random() | nodes.Keyword() | nodes.Unary("+" | "-"):
            return [0]
        case nodes.Chain(("+" | "-" | "*" | "/" | ":", *_)) | nodes.Alternatives() | nodes.ListOf():
            return range(len(node.parts))
        case nodes.Call(nodes.Name(name)) if name in holders:
            return [place for place, part in enumerate(node.parts) if _is_terms(part, place)]
    return []


def _is_terms(argument: Node, place: int) -> bool:
    if isinstance(argument, nodes.Keyword):
        return argument.name.text in ("terms", "candidates")
    return place == 0


class Pruner:
    """Tidies the variants of one right-hand side: `a + {1, b}` gives `a`, not `a + 1`."""

    def __init__(self, choices: Node, holders: Collection[str]) -> None:
        self._holders = holders
        listed = (node for node in choices.walk() if isinstance(node, nodes.Alternatives))
        self._empty = {id(part) for node in listed for part in node.parts if constant(part) == 1}
        if self._empty:
            rewrite_terms(choices, self._check_intercept, holders)

    def __call__(self, variant: Node) -> Node:
        return rewrite_terms(variant, self._pruned, self._holders) if self._empty else variant

    def _check_intercept(self, node: Node) -> Node:
        """Where the intercept may have been removed, a `1` puts it back, and so is not empty."""
        signed = zip(getattr(node, "operators", ()), node.parts[1:], strict=False)
        if constant(node) in (0, -1) or any(s == "-" and _may_be_one(p) for s, p in signed):
            self._empty = set()
        return node

    def _pruned(self, node: Node) -> Node:
        if not isinstance(node, nodes.Chain):
            return node
        symbol = "+" if node.operators[0] in "+-" else node.operators[0]
        if symbol != "+" and set(node.operators) not in ({"*"}, {":"}):
            return node
        pairs = list(zip((symbol, *node.operators), node.parts, strict=True))
        kept = [pair for pair in pairs if pair[0] != symbol or id(pair[1]) not in self._empty]
        if not kept or kept[0][0] != symbol:
            kept.insert(0, pairs[0])
        if len(kept) == 1:
            return kept[0][1]
        operators, parts = zip(*kept, strict=True)
        return (
            node if len(kept) == len(pairs) else replace(node, operators=operators[1:], parts=parts)
        )


def _may_be_one(node: Node) -> bool:
    options = node.parts if isinstance(node, nodes.Alternatives) else (node,)
    return any(constant(each) == 1 for each in options)
