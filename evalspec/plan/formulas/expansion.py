"""One written formula to its many candidates."""

from dataclasses import replace
from itertools import product
from math import prod

from evalspec.syntax import nodes
from evalspec.syntax.arguments import items
from evalspec.syntax.nodes import Node

# Arguments whose list is one value. Braces around several such lists still make candidates.
_LISTED = ("knots", "levels", "breaks", "labels")
_LISTED_BY_POSITION = ("cut", "factor")


def count_variants(node: Node, is_value: bool = False) -> int:
    """How many there would be, without making them."""
    if is_value and isinstance(node, nodes.Range | nodes.ListOf):
        return 1
    if isinstance(node, nodes.Range):
        return node.count()
    if isinstance(node, nodes.ListOf | nodes.Alternatives):
        return sum(count_variants(part, is_value) for part in node.parts or items(node))
    # Capped, since thousands of factors would make a number of thousands of digits.
    return min(10**19, prod(count_variants(*each) for each in _open_parts(node)))


def variants(node: Node, is_value: bool = False) -> list[Node]:
    """One for each choice among its ranges, lists and alternatives, the leftmost slowest."""
    if is_value and isinstance(node, nodes.Range | nodes.ListOf):
        return [node]
    if isinstance(node, nodes.Range):
        return node.numbers()
    if isinstance(node, nodes.ListOf | nodes.Alternatives):
        return [variant for part in node.parts for variant in variants(part, is_value)]
    choices = [variants(*each) for each in _open_parts(node)]
    if all(
        len(each) == 1 and each[0] is part for each, part in zip(choices, node.parts, strict=False)
    ):
        return [node]
    kept = node.parts[len(choices) :]
    return [replace(node, parts=chosen + kept) for chosen in product(*choices)]


def count_nodes(node: Node) -> int:
    """The size of the largest variant."""
    sizes = [count_nodes(part) for part in node.parts]
    is_choice = isinstance(node, nodes.ListOf | nodes.Alternatives)
    return max(sizes, default=1) if is_choice else 1 + sum(sizes)


def _open_parts(node: Node) -> list[tuple[Node, bool]]:
    """The leading parts that can vary, each with whether a list there is one value."""
    match node:
        case nodes.Call(nodes.Name("choose" | "average")):
            return []
        case nodes.Chain(("in",)):
            return [(node.parts[0], False)]
        case nodes.Keyword(nodes.Name(name)) if name in _LISTED:
            return [(node.value, True)]
        case nodes.Call(nodes.Name(name)) if name in _LISTED_BY_POSITION:
            return [(part, place > 0) for place, part in enumerate(node.parts)]
    return [(part, False) for part in node.parts]
