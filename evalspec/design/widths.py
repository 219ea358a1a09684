"""How wide a design will be, before it is built."""

from collections.abc import Sequence
from math import prod

from evalspec.arrays import numbered
from evalspec.design.terms import Factor, Term
from evalspec.expressions.evaluate import Values
from evalspec.expressions.tree import Ordered


class Widths:
    """How many columns terms will have, without building them."""

    def __init__(self, inputs: Values) -> None:
        self._inputs = inputs
        self._levels: dict[str, int] = {}

    def of(self, terms: Sequence[Term]) -> int:
        return 1 + sum(self.each(terms))

    def widest(self, terms: Sequence[Term]) -> str:
        """A clause that names the widest term; empty if each has one column."""
        widths = self.each(terms)
        if max(widths, default=1) < 2:
            return ""
        label = terms[widths.index(max(widths))].label
        return f"; the widest term is `{label[:200]}`, with {max(widths):,} columns"

    def cells(self, term: Term) -> int:
        """How many combinations of levels its categories have."""
        return prod(self._count_levels(f) for f in term.factors if f.form == "category")

    def each(self, terms: Sequence[Term]) -> list[int]:
        keys = {frozenset[object](), *(term.key for term in terms)}
        return [
            term.width or prod(self._factor(f, term.key - {f.key} in keys) for f in term.factors)
            for term in terms
        ]

    def _factor(self, factor: Factor, has_margin: bool) -> int:
        return (
            self._count_levels(factor) - has_margin if factor.form == "category" else factor.width
        )

    def _count_levels(self, factor: Factor) -> int:
        value = factor.value
        while value.key not in self._inputs and value.parts and value.kind != "boolean":
            if isinstance(value, Ordered):
                return len(value.levels)
            value = value.parts[0]  # A learned category has about the levels of what it is made of.
        if value.key not in self._levels:
            column = self._inputs.get(value.key)
            self._levels[value.key] = len(numbered(column.values)[0]) if column else 2
        return self._levels[value.key]
