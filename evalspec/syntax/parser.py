"""Parses text with lark, and turns its tree into nodes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from lark import TextSlice, Token, Tree, UnexpectedInput

from evalspec import limits
from evalspec.errors import EvalspecError, SourceText, Span
from evalspec.host import without_collecting
from evalspec.syntax import nodes
from evalspec.syntax.chunks import broken, chunks
from evalspec.syntax.grammar import lalr_parser
from evalspec.syntax.mistakes import explain
from evalspec.syntax.nodes import Node

_BOOLEANS = {"true": True, "TRUE": True, "false": False, "FALSE": False}
_PUNCTUATION = frozenset(
    ["LPAR", "RPAR", "LSQB", "RSQB", "LBRACE", "RBRACE", "COMMA", "SEMICOLON", "EQUAL", "TILDE"]
)
_TEXT = re.compile(r"""#[^\r\n]*|"[^"]*"|'[^']*'|`[^`\n]*`""")
_BRACKET = re.compile(r"[][(){}]")
_STOREY = re.compile(r"[-+^]|\*\*|\bnot\b")
_PLAIN_TOWER = re.compile(r"(?:(?:[-+]|\bnot\b)\s*+){102,}+|(?:(?:\^|\*\*)[\w.\s]++){101,}+")


def parse(source: SourceText) -> nodes.Spec:
    """Raises the first mistake of syntax, which lists the others."""
    spec = parse_past_mistakes(source)
    _raise_mistakes(spec.statements)
    return spec


def parse_past_mistakes(source: SourceText) -> nodes.Spec:
    """A spec with a `Broken` for each statement that does not parse, for the planner to report.

    Where nothing is left to plan, the mistakes are raised here, and need not wait for pandas.
    """
    spec = with_broken_statements(source)
    raise_if_nothing_to_plan(spec.statements)
    return spec


def with_broken_statements(source: SourceText) -> nodes.Spec:
    _check_size(source)
    try:
        return nodes.Spec(tuple(_parse(_whole_of(source), "spec")), source)
    except limits.LimitError:
        raise
    except EvalspecError as error:
        statements = tuple(_one_by_one(source))
        if not any(isinstance(each, nodes.Broken) for each in statements):
            raise error from None  # It lies between statements.
    return nodes.Spec(statements, source)


def raise_if_nothing_to_plan(statements: Sequence[nodes.Statement]) -> None:
    if all(isinstance(each, nodes.Broken | nodes.Prose | nodes.Seed) for each in statements):
        _raise_mistakes(statements)


def _one_by_one(source: SourceText) -> Iterator[nodes.Statement]:
    mistakes = 0
    for chunk in chunks(source):
        try:
            yield from _parse(chunk, "spec")
        except EvalspecError as error:
            yield broken(chunk, error)
            if (mistakes := mistakes + 1) == limits.MISTAKES:
                return


def _raise_mistakes(statements: Sequence[nodes.Statement]) -> None:
    if mistakes := [each.error for each in statements if isinstance(each, nodes.Broken)]:
        raise EvalspecError.first_of(mistakes)


def _whole_of(source: SourceText) -> Span:
    return Span(source, 0, len(source.text))


def parse_value(source: SourceText) -> Node:
    """One expression, such as a value in a sentence."""
    _check_size(source)
    return _parse(_whole_of(source), "value")[0]


@without_collecting()
def _parse(chunk: Span, start: str) -> Any:
    text = TextSlice(chunk.source.text, chunk.start, chunk.end)
    try:
        tree = lalr_parser().parse(text, start=start)
    except UnexpectedInput as error:
        raise explain(error, chunk) from None
    roots = _Builder(chunk.source).build(tree)
    for node in roots:
        _check_towers(node)
    return roots


def _check_size(source: SourceText) -> None:
    """What can be seen without parsing, which takes some seconds for the largest spec."""
    limits.SPEC_BYTES.check(len(source.text.encode(errors="replace")))
    code = _TEXT.sub(lambda match: "_" * len(match[0]), source.text)
    depth = deepest = place = 0
    for match in _BRACKET.finditer(code):
        depth += 1 if match[0] in "([{" else -1
        if depth > deepest:
            deepest, place = depth, match.start()
    limits.NESTING.check(deepest, Span(source, place, place + 1))
    if tower := _PLAIN_TOWER.search(code):
        limits.NESTING.check(len(_STOREY.findall(tower[0])), Span(source, *tower.span()))


def _check_towers(root: Node) -> None:
    """Signs and powers nest without brackets: `- - - x`, `a^b^c`."""
    clauses = root.clauses if isinstance(root, nodes.Statement) else ()
    pending = [(node, 0) for node in (root, *clauses)]
    deepest = 0
    while pending:
        node, depth = pending.pop()
        is_power = isinstance(node, nodes.Chain) and node.operators == ("^",)
        depth += is_power or isinstance(node, nodes.Unary)
        deepest = max(deepest, depth)
        pending.extend((part, depth) for part in node.parts)
    limits.NESTING.check(deepest, root.span)


class _Builder:
    """A method for each rule of the grammar."""

    def __init__(self, source: SourceText) -> None:
        self._source = source

    def build(self, root: Tree[Token]) -> Any:
        """Finds each rule's span from its tokens. Lark's own way takes half as long again."""
        pending: list[Any] = [root]
        trees = []
        while pending:
            trees.append(tree := pending.pop())
            pending += [child for child in tree.children if type(child) is Tree]
        built: list[tuple[Any, int, int]] = []
        for tree in reversed(trees):  # Children come first, in written order.
            children: list[Any] = []
            start, end = 0, 0
            for child in reversed(tree.children):
                if child is None:  # Lark has one for each token of a part that is left out.
                    children += [None] * (not children or children[-1] is not None)
                    continue
                if type(child) is Tree:
                    value, start, last = built.pop()
                    children.append(value)
                else:
                    start, last = child.start_pos, child.end_pos
                    if child.type not in _PUNCTUATION and child.type[0] != "_":
                        children.append(child)
                end = end or last
            value = getattr(self, tree.data)(Span(self._source, start, end), children[::-1])
            built.append((value, start, end))
        return built[0][0]

    def atom(self, span: Span, children: list[Node]) -> Node:
        """In brackets, which its own span leaves out."""
        return children[0]

    def spec(self, span: Span, children: list[Node]) -> list[Node]:
        return children

    value = spec

    def prose(self, span: Span, children: list[Token]) -> Node:
        word, text = children
        return nodes.Prose(str(word), text[1:-1].replace("\r\n", "\n"), span=span)

    def seed(self, span: Span, children: list[Token]) -> Node:
        digits = replace(span, start=span.end - len(children[0]))
        value = _whole(nodes.Number(str(children[0]), span=digits), "a seed")
        return nodes.Seed(value, span=span)

    def data(self, span: Span, children: list[Any]) -> Node:
        name, *rest = children
        return nodes.Data(name, **self._statement(span, rest))

    def let(self, span: Span, children: list[Any]) -> Node:
        name, numbers, body = children
        return nodes.Let(name, numbers, parts=(body,), span=span)

    def terms(self, span: Span, children: list[Any]) -> Node:
        name, body = children
        return nodes.TermsDefinition(name, parts=(body,), span=span)

    def statistic(self, span: Span, children: list[Any]) -> Node:
        name, *parameters, body = children
        return nodes.Statistic(name, tuple(parameters), parts=(body,), span=span)

    def analysis(self, span: Span, children: list[Any]) -> Node:
        word, *rest = children
        return nodes.Analysis(str(word), **self._statement(span, rest))

    def expect(self, span: Span, children: list[Node]) -> Node:
        return nodes.Expect(parts=tuple(children), span=span)

    def _statement(self, span: Span, children: list[Node]) -> dict[str, Any]:
        clauses = tuple(child for child in children if isinstance(child, nodes.Clause))
        _refuse_repeats(clauses)
        parts = tuple(children[: len(children) - len(clauses)])
        return {"parts": parts, "clauses": clauses, "span": span}

    def clause(self, span: Span, children: list[Any]) -> Node:
        word, *parts = children
        return nodes.Clause(str(word), parts=tuple(parts), span=span)

    def candidate(self, span: Span, children: list[Any]) -> Node:
        label, *_, formula = children
        return replace(formula, label=label[1:-1]) if label else formula

    def formula(self, span: Span, children: list[Node]) -> Node:
        return nodes.Formula(parts=tuple(children), span=span)

    def expression(self, span: Span, children: list[Any]) -> Node:
        operators = tuple("^" if token == "**" else str(token) for token in children[1::2])
        return nodes.Chain(operators, parts=tuple(children[::2]), span=span)

    conjunction = comparison = sum = product = interaction = power = expression

    def unary(self, span: Span, children: list[Any]) -> Node:
        operator, operand = children
        is_bracketed = "(" in self._source.text[span.start : operand.span.start]
        if operator == "-" and isinstance(operand, nodes.Range) and not is_bracketed:
            return replace(operand, low=-operand.low, span=span)
        return nodes.Unary(str(operator), parts=(operand,), span=span)

    def call(self, span: Span, children: list[Any]) -> Node:
        name, *arguments = children
        return nodes.Call(name, parts=tuple(arguments), span=span)

    def random(self, span: Span, children: list[Any]) -> Node:
        terms, bars, groups = children
        return nodes.Random(str(bars), parts=(terms, groups), span=span)

    def filtered(self, span: Span, children: list[Any]) -> Node:
        value, _, condition = children
        return nodes.Filtered(parts=(value, condition), span=span)

    def keyword(self, span: Span, children: list[Any]) -> Node:
        name, value = children
        return nodes.Keyword(name, parts=(value,), span=span)

    def range(self, span: Span, children: list[Any]) -> Node:
        first, minus, last = children
        low, high = (_whole(end, "the end of a range") for end in (first, last))
        return nodes.Range(low, -high if minus else high, span=span)

    def name_range(self, span: Span, children: list[nodes.Name]) -> Node:
        return nodes.NameRange(*children, span=span)

    def dot(self, span: Span, children: list[Node]) -> Node:
        return nodes.Dot(span=span)

    def list_of(self, span: Span, children: list[Node]) -> Node:
        return nodes.ListOf(parts=tuple(children), span=span)

    def alternatives(self, span: Span, children: list[Node]) -> Node:
        return nodes.Alternatives(parts=tuple(children), span=span)

    def word(self, span: Span, children: list[nodes.Name]) -> Node:
        name = children[0]
        if name.text in _BOOLEANS and not name.quoted:
            return nodes.Boolean(_BOOLEANS[name.text], span=name.span)
        return name

    def name(self, span: Span, children: list[Token]) -> Node:
        token = children[0]
        return nodes.Name(token.strip("`"), token.type == "QUOTED_NAME", span=span)

    def number(self, span: Span, children: list[Token]) -> Node:
        number = nodes.Number(str(children[0]), span=span)
        if number.value == float("inf"):
            raise EvalspecError("this number is too large", number.span, "the largest is 1.7e308")
        return number

    def text(self, span: Span, children: list[Token]) -> Node:
        return nodes.Text(children[0][1:-1], span=span)


def _refuse_repeats(clauses: tuple[nodes.Clause, ...]) -> None:
    seen = set()
    for clause in clauses:
        if clause.word in seen:
            joint = "`and`" if clause.word == "where" else "a comma"
            hint = f"keep one; to give several things, join them with {joint}"
            raise EvalspecError(f"`{clause.word}` is given twice", clause.span, hint)
        seen.add(clause.word)


def _whole(number: nodes.Number, what: str) -> int:
    if not number.value.is_integer():
        as_list = "write other numbers as a list, such as `[0.1, 1, 10]`"
        hint = as_list if "range" in what else "write `seed 42`"
        raise EvalspecError(f"{what} must be a whole number, not {number.text}", number.span, hint)
    return int(Decimal(number.text)) if number.text.isdigit() else int(number.value)
