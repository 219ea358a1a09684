"""The terms of a procedure: which it may choose among, and which need which."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from evalspec.arrays import Bools, Ints
from evalspec.design.encoding import Design


@dataclass(frozen=True)
class Screen:
    """`top(…, k)`. It ranks its own terms, and those that a screen inside it lets through."""

    terms: tuple[int, ...]  # Positions in the design's terms.
    inner: "Screen | None" = None
    k: int | None = None  # None lets all through.

    @property
    def every_term(self) -> set[int]:
        return set(self.terms) | (self.inner.every_term if self.inner else set())


@dataclass(frozen=True, eq=False)
class Scope:
    """The design has all the terms. Those that are not `inside` are always kept."""

    design: Design
    inside: Screen

    @cached_property
    def key(self) -> object:
        return frozenset([(self.design.key, self.inside)])

    @cached_property
    def is_inside(self) -> Bools:
        inside = np.zeros(len(self.design.terms), dtype=bool)
        inside[list(self.inside.every_term)] = True
        return inside

    @property
    def is_screened(self) -> bool:
        return self.inside.inner is not None or self.inside.k is not None

    @cached_property
    def margins(self) -> tuple[Ints, Ints]:
        """Pairs of terms: an interaction, and a term of the design that it contains."""
        terms = self.design.terms
        place = {term.key: index for index, term in enumerate(terms)}
        pairs = [
            (index, place[key])
            for index, term in enumerate(terms)
            for size in range(1, len(term.key))
            for key in map(frozenset, combinations(term.key, size))
            if key in place
        ]
        outer, inner = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return outer, inner

    def lacking_a_margin(self, members: Bools) -> Bools:
        """For each row of `members`, the terms that contain one which is not a member."""
        outer, inner = self.margins
        return _marked(~members[:, inner], outer, members.shape)

    def with_their_margins(self, offered: Bools) -> Bools:
        """Those of the `offered` terms whose margins are offered too, or always kept."""
        return offered & ~self.lacking_a_margin(offered | ~self.is_inside)

    def needed(self, members: Bools) -> Bools:
        """For each row of `members`, the terms that a member contains."""
        outer, inner = self.margins
        return _marked(members[:, outer], inner, members.shape)

    def labels(self, members: Bools) -> tuple[str, ...]:
        """Returns the labels of the members that the procedure picked."""
        return tuple(self._labels[members & self.is_inside])

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.array([term.label for term in self.design.terms], dtype=object)

    def part(self, members: Bools) -> Design:
        terms = tuple(self.design.terms[index] for index in np.flatnonzero(members))
        return replace(self.design, terms=terms, frozen=None)

    def narrowed(self, offered: Bools) -> "Scope":
        """The scope in which only these terms are inside, and nothing is screened."""
        members = offered | ~self.is_inside
        return Scope(self.part(members), Screen(tuple(np.flatnonzero(offered[members]).tolist())))

    @cached_property
    def keeps_its_coding(self) -> bool:
        """Whether a term has the same columns in any model that a search can reach.

        Not so in `0 + a + b`, where the first category that is present takes every level.
        """
        design = self.design
        present = {term.key for term in design.terms}
        if design.intercept:
            present.add(frozenset())
        absent = [
            term.key - {factor.key}
            for term in design.terms
            for factor in term.factors
            if factor.form == "category" and term.key - {factor.key} not in present
        ]
        return len(absent) == len(set(absent))

    def is_shared(self, shrinks: bool) -> bool:
        """Whether the matrix built from all rows gives any sample the answers of its own."""
        return self._is_shared and not (shrinks and self._has_learned_polynomial)

    @cached_property
    def _is_shared(self) -> bool:
        design = self.design
        # A shift in one factor changes an interaction's correlation, and its margins' penalties.
        products = (f for term in design.terms if len(term.factors) > 1 for f in term.factors)
        is_steady = design.frozen is not None or all(factor.is_fixed for factor in products)
        return design.is_shared and design.intercept and is_steady

    @cached_property
    def _has_learned_polynomial(self) -> bool:
        """Its span is the same in any sample, but not its columns, which a penalty feels."""
        inside = (self.design.terms[index] for index in self.inside.every_term)
        return not self.design.frozen and any(f.form == "poly" for t in inside for f in t.factors)


def _marked(holds: Bools, terms: Ints, shape: tuple[int, ...]) -> Bools:
    marked = np.zeros(shape, dtype=bool)
    if len(terms):
        samples, pairs = holds.nonzero()
        marked[samples, terms[pairs]] = True
    return marked
