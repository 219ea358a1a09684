"""Matches a call's arguments to its parameters, and reads the literal ones."""

import math
import operator
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from evalspec.errors import EvalspecError, counted, listed, suggest
from evalspec.syntax import foreign, nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.unknown import UnknownWordError
from evalspec.syntax.writing import written

Record = TypeVar("Record")

_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
}
_FOREIGN_FLAGS = {"T": "true", "True": "true", "F": "false", "False": "false"}


def as_call(node: Node, what: str) -> nodes.Call:
    """`cv` and `cv(5)` alike, as a call."""
    if isinstance(node, nodes.Call):
        return node
    if isinstance(node, nodes.Name):
        return nodes.Call(node, span=node.span)
    if isinstance(node, nodes.Text):
        return nodes.Call(nodes.Name(node.value, span=node.span), span=node.span)
    hint = "separate several with commas" if isinstance(node, nodes.Chain) else f"name the {what}"
    raise EvalspecError(f"`{written(node)}` is not a {what}", node.span, hint)


def look_up(name: nodes.Name, table: Mapping[str, Record], what: str) -> Record:
    if name.text not in table:
        raise UnknownWordError(name, what, table)
    return table[name.text]


def match_arguments(
    call: nodes.Call,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    named: Sequence[str] = (),
) -> dict[str, Node]:
    """The arguments by parameter. Those in `named` cannot be given by position."""
    function, in_order = call.name.text, (*required, *optional)
    usage = f"write `{function}({', '.join([*in_order, *(f'{each} = …' for each in named)])})`"
    keywords = [part for part in call.parts if isinstance(part, nodes.Keyword)]
    given = match_options(keywords, (*in_order, *named), f"`{function}`")
    positional = [part for part in call.parts if not isinstance(part, nodes.Keyword)]
    unfilled = [name for name in in_order if name not in given]
    if len(positional) > len(unfilled):
        message = f"`{function}` takes at most {counted(len(in_order), 'unnamed argument')}"
        usage += "; join the terms with `+`" if "terms" in in_order else ""
        raise EvalspecError(message, positional[len(unfilled)].span, usage)
    given |= zip(unfilled, positional, strict=False)
    if absent := [f"`{name}`" for name in required if name not in given]:
        raise EvalspecError(f"`{function}` needs {listed(absent)}", call.span, usage)
    return given


def match_options(keywords: Sequence[Node], known: Collection[str], owner: str) -> dict[str, Node]:
    given: dict[str, Node] = {}
    for keyword in keywords:
        assert isinstance(keyword, nodes.Keyword)
        name = keyword.name
        if name.text not in known:
            listing = suggest(name.text, known, "it takes") if known else "it takes none"
            hint = foreign.option(name.text, known, owner.strip("`")) or listing
            raise EvalspecError(f"{owner} has no option `{name.text}`", name.span, hint)
        if name.text in given:
            raise EvalspecError(f"option `{name.text}` is given twice", name.span, "keep one")
        given[name.text] = keyword.value
    return given


def number(node: Node, what: str) -> float:
    """A written number, or arithmetic on them such as `1/3`."""
    value = constant(node)
    if value is None:
        message = f"{what} must be a number, not `{written(node)}`"
        raise EvalspecError(message, node.span, _how_to_write_numbers(node))
    return value


def _how_to_write_numbers(node: Node) -> str:
    match node:
        case nodes.Chain((":",)) | nodes.Call(nodes.Name("seq" | "range" | "seq_len")):
            return "a range is written `1..5`"
        case nodes.Call(nodes.Name("c")):
            return "a list is written `[1, 2, 3]`"
        case nodes.Range() | nodes.ListOf() | nodes.Alternatives():
            return "ranges and lists make candidates only in a formula; here, write one number"
        case nodes.Name():
            return "write it in digits; several terms are joined with `+`, not with commas"
    return "write it in digits, without quotes"


def constant(node: Node) -> float | None:
    if isinstance(node, nodes.Number):
        return node.value
    if isinstance(node, nodes.Unary) and node.operator != "not":
        value = constant(node.parts[0])
        return -value if value and node.operator == "-" else value
    if not isinstance(node, nodes.Chain) or node.operators[0] not in _ARITHMETIC:
        return None
    values = [value for part in node.parts if (value := constant(part)) is not None]
    if len(values) < len(node.parts):
        return None
    total, *rest = values
    try:
        for symbol, value in zip(node.operators, rest, strict=True):
            total = _ARITHMETIC[symbol](total, value)
    except (ArithmeticError, ValueError):
        return None
    return total if math.isfinite(total) else None


def whole_number(node: Node, what: str, least: int = 1) -> int:
    value = number(node, what)
    if not value.is_integer() or value < least:
        message = f"{what} must be a whole number of at least {least}, not {written(node)}"
        raise EvalspecError(message, node.span, f"the nearest is {max(least, round(value))}")
    return int(value)


def share(node: Node, what: str) -> float:
    """A number strictly between 0 and 1."""
    value = number(node, what)
    if not 0 < value < 1:
        hint = f"for {value:g}%, write {value / 100:g}" if 1 < value < 100 else "write a share"
        message = f"{what} must be between 0 and 1, not {written(node)}"
        raise EvalspecError(message, node.span, hint)
    return value


def flag(node: Node, what: str) -> bool:
    if not isinstance(node, nodes.Boolean):
        ours = _FOREIGN_FLAGS.get(written(node))
        message = f"{what} must be `true` or `false`, not `{written(node)}`"
        raise EvalspecError(message, node.span, f"write `{ours or 'true'}`")
    return node.value


def name_of(node: Node, what: str) -> nodes.Name:
    """A bare word. It may be in quotes, as R users will write it."""
    if isinstance(node, nodes.Text):
        return nodes.Name(node.value, span=node.span)
    if not isinstance(node, nodes.Name):
        message = f"{what} must be a name, not `{written(node)}`"
        raise EvalspecError(message, node.span, "write one word, or where several can be, `[a, b]`")
    return node


def choice(node: Node, known: Collection[str], what: str) -> str:
    return look_up(name_of(node, f"the {what}"), {word: word for word in known}, what)


def items(node: Node) -> tuple[Node, ...]:
    """The members of a list, or the one value that stands for it."""
    if not isinstance(node, nodes.ListOf):
        return (node,)
    if not node.parts:
        raise EvalspecError("this list is empty", node.span, "give it at least one value")
    return node.parts
