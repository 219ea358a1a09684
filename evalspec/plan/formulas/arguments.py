"""Reads the arguments that a family or a learner declares."""

from collections.abc import Mapping, Sequence

from evalspec.errors import EvalspecError
from evalspec.learners.arguments import Argument, Value
from evalspec.syntax import nodes
from evalspec.syntax.arguments import choice, number, share, whole_number
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


def signature(arguments: Sequence[Argument]) -> tuple[tuple[str, ...], ...]:
    """The names that are required, optional and only by name, as `match_arguments` takes them."""
    ways = ("required", "optional", "by name")
    return tuple(tuple(each.name for each in arguments if each.how == how) for how in ways)


def read_arguments(
    given: Mapping[str, Node], arguments: Sequence[Argument], owner: str
) -> dict[str, Value]:
    return {
        each.name: _read(given[each.name], each, owner) for each in arguments if each.name in given
    }


def _read(node: Node, argument: Argument, owner: str) -> Value:
    what = f"the `{argument.name}` of `{owner}`"
    if argument.kind == "word":
        return choice(node, argument.choices, f"{owner} {argument.name}")
    if argument.kind == "literal":
        return _literal(node, what)
    if argument.kind == "share":
        return share(node, what)
    is_whole = argument.kind == "whole number"
    value = whole_number(node, what, argument.least) if is_whole else number(node, what)
    if not (is_whole or value > 0) or value > argument.most:
        bound = f"at most {argument.most:,}" if value > 0 else "above 0"
        message = f"{what} must be {bound}, not {written(node)}"
        raise EvalspecError(message, node.span, "leave it out for the default")
    return value


def _literal(node: Node, what: str) -> Value:
    """As in Python, `1` is an int and `1.0` a float. Text is refused, since it may name a file."""
    if isinstance(node, nodes.Boolean):
        return node.value
    value = number(node, what)
    return int(value) if written(node).removeprefix("-").isdigit() else value
