"""One written formula to its many candidates."""

from dataclasses import replace
from itertools import product
from math import prod

from evalspec.syntax import nodes
from evalspec.syntax.arguments import items
from evalspec.syntax.nodes import Node


def count_variants(node: Node) -> int:
    """How many there would be, without making them."""
    if isinstance(node, nodes.Range):
        return node.count()
    if isinstance(node, nodes.ListOf | nodes.Alternatives):
        return sum(map(count_variants, items(node) if not node.parts else node.parts))
    # Capped, since thousands of factors would make a number of thousands of digits.
    return min(10**19, prod(map(count_variants, node.parts[: _open_parts(node)])))


def variants(node: Node) -> list[Node]:
    """One for each choice among its ranges, lists and alternatives, the leftmost slowest."""
    if isinstance(node, nodes.Range):
        return node.numbers()
    if isinstance(node, nodes.ListOf | nodes.Alternatives):
        return [variant for part in node.parts for variant in variants(part)]
    split = _open_parts(node)
    choices = [variants(part) for part in node.parts[:split]]
    if all(
        len(each) == 1 and each[0] is part for each, part in zip(choices, node.parts, strict=False)
    ):
        return [node]
    return [replace(node, parts=chosen + node.parts[split:]) for chosen in product(*choices)]


def count_nodes(node: Node) -> int:
    """The size of the largest variant."""
    sizes = [count_nodes(part) for part in node.parts]
    is_choice = isinstance(node, nodes.ListOf | nodes.Alternatives)
    return max(sizes, default=1) if is_choice else 1 + sum(sizes)


def _open_parts(node: Node) -> int:
    """How many leading parts can vary. `choose` and `in` keep their own lists."""
    match node:
        case nodes.Call(nodes.Name("choose")):
            return 0
        case nodes.Chain(("in",)):
            return 1
    return len(node.parts)
