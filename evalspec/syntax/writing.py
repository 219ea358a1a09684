"""Nodes back to text, evenly spaced: this is how candidates and terms get their labels."""

from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node

_PRECEDENCE = {"or": 1, "and": 2, "+": 5, "-": 5, "*": 6, "/": 6, ":": 7, "^": 9}
# The places, on the same scale, of what is no chain of those operators.
_NOT = 3
_COMPARISON = 4
_SIGN = 8
_ATOM = 10


def written(node: Node) -> str:
    match node:
        case nodes.Number(text):
            return text
        case nodes.Text(value):
            return f"'{value}'" if '"' in value else f'"{value}"'
        case nodes.Boolean(value):
            return str(value).lower()
        case nodes.Name(text, quoted):
            return f"`{text}`" if quoted else text
        case nodes.Dot():
            return "."
        case nodes.Range(low, high):
            return f"{low}..{high}"
        case nodes.NameRange(first, last):
            return f"{written(first)}..{written(last)}"
        case nodes.ListOf():
            return f"[{_joined(node, ', ')}]"
        case nodes.Alternatives():
            return f"{{{_joined(node, ', ')}}}"
        case nodes.Random(bars):
            return f"({_joined(node, f' {bars} ')})"
        case nodes.Filtered():
            return _joined(node, " where ")
        case nodes.Keyword(name):
            return f"{name.text} = {written(node.value)}"
        case nodes.Call(name):
            return f"{written(name)}({_joined(node, ', ')})"
        case nodes.Named():
            return node.text
        case nodes.Unary(operator):
            space = " " if operator == "not" else ""
            return operator + space + _operand(node.parts[0], _precedence(node))
        case nodes.Chain():
            return _chain(node)
        case _:
            return f"{_operand(node.parts[0], _COMPARISON + 1)} ~ {written(node.parts[1])}"


def _joined(node: Node, separator: str) -> str:
    return separator.join(map(written, node.parts))


def _chain(chain: nodes.Chain) -> str:
    precedence = _precedence(chain)
    first, *rest = chain.parts
    pieces = [_operand(first, precedence + (precedence in (_COMPARISON, _PRECEDENCE["^"])))]
    for operator, part in zip(chain.operators, rest, strict=True):
        # `a + (b + c)` needs no brackets, which keeps `a + {b + c, d}` readable.
        is_plain_sum = operator == "+" and set(getattr(part, "operators", "?")) == {"+"}
        least = _SIGN if operator == "^" else precedence + (not is_plain_sum)
        pieces += [operator if operator in ":^" else f" {operator} ", _operand(part, least)]
    return "".join(pieces)


def _operand(node: Node, least: int) -> str:
    return written(node) if _precedence(node) >= least else f"({written(node)})"


def _precedence(node: Node) -> int:
    if isinstance(node, nodes.Chain):
        return _PRECEDENCE.get(node.operators[0], _COMPARISON)
    if isinstance(node, nodes.Unary) and not isinstance(node, nodes.Named):
        return _NOT if node.operator == "not" else _SIGN
    return _ATOM
