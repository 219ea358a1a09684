"""`terms base = …`: terms that later formulas can name."""

from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from evalspec import limits
from evalspec.plan.formulas.expansion import count_variants
from evalspec.plan.formulas.places import holders_among, rewrite_terms
from evalspec.plan.formulas.term_sets import TERM_SETS
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node

AnyNode = TypeVar("AnyNode", bound=Node)


class NamedTerms:
    """A definition is text, so it suits any table that has its columns."""

    def __init__(self, wrappers: Collection[str]) -> None:
        """`wrappers` are the procedures, learners and special terms."""
        self._holders = holders_among({*wrappers, *TERM_SETS})
        self._definitions: dict[str, Node] = {}
        self._depths: dict[str, int] = {}

    def declare(self, statement: nodes.TermsDefinition) -> None:
        name, (body,) = statement.name.text, statement.parts
        used = (self._depths.get(n.text, 0) for n in body.walk() if isinstance(n, nodes.Name))
        self._depths[name] = 1 + max(used, default=0)
        limits.NESTING.check(self._depths[name], statement.span)
        self._definitions[name] = self._written_out(body)

    def in_formulas(self, node: AnyNode) -> AnyNode:
        """A statement, with the definitions in its right-hand sides."""
        if not self._definitions:
            return node
        if isinstance(node, nodes.Formula):
            return replace(node, parts=(node.response, self._written_out(node.terms)))
        if isinstance(node, nodes.Statement):
            node = replace(node, clauses=tuple(map(self.in_formulas, node.clauses)))
        if isinstance(node, nodes.Statement | nodes.Clause):
            node = replace(node, parts=tuple(map(self.in_formulas, node.parts)))
        return node

    def _written_out(self, terms: Node) -> Node:
        size = 0

        def defined(node: Node) -> Node:
            nonlocal size
            if (
                not isinstance(node, nodes.Name)
                or node.quoted
                or node.text not in self._definitions
            ):
                return node
            body = self._definitions[node.text]
            size += sum(1 for _ in islice(body.walk(), limits.NODES.most + 1))
            limits.NODES.check(size, terms.span, or_more=True)
            # Several candidates under one name could not be told apart by their labels.
            calls = (each for each in body.walk() if isinstance(each, nodes.Call))
            if count_variants(body) > 1 or any(call.name.text in TERM_SETS for call in calls):
                return body
            return nodes.Named("+", node.text, parts=(body,), span=node.span)

        return rewrite_terms(terms, defined, self._holders)
