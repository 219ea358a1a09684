"""The pieces of a formula's right-hand side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import NamedTuple, TypeAlias

from evalspec.expressions.tree import Apply, Expr

# A column is a product with one part from each of some factors: (factor, column or level).
Parts: TypeAlias = tuple[tuple[int, int], ...]


class Shape(NamedTuple):
    """A factor, as far as the layout of columns need know it."""

    width: int  # Columns, or levels.
    is_category: bool
    # The share of training rows at each level, where rows of an unseen level must be coded.
    shares: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Factor:
    """One variable of a term: a number, a category, or a number spread over a basis."""

    label: str
    value: Expr
    form: str = "number"  # "category", or a name from `BASES`.
    width: int = 1  # The columns of a basis.
    raw: bool = False
    reference: str | None = None
    knots: tuple[float, ...] = ()  # A spline's inner knots, where they are written.

    @cached_property
    def family(self) -> tuple[object, ...]:
        """Polynomials of one family differ only in how many of its columns they take."""
        width = None if self.form == "poly" else self.width
        return self.value.key, self.form, width, self.raw, self.reference, self.knots

    @cached_property
    def key(self) -> tuple[object, ...]:
        return *self.family, self.width

    @property
    def is_fixed(self) -> bool:
        """Whether its columns are the same whatever sample they are built for."""
        return not self.value.learns and self.form in ("number", "category")

    @property
    def only_shifts(self) -> bool:
        """Whether all that it learns is undone by an intercept and by rescaling coefficients."""
        value = self.value
        if isinstance(value, Apply) and value.function == "scale":
            value = value.parts[0]
        return not value.learns and self.form in ("number", "poly")


@dataclass(frozen=True, eq=False)
class Term:
    """A main effect, or the interaction of several factors."""

    factors: tuple[Factor, ...]

    @cached_property
    def key(self) -> frozenset[object]:
        return frozenset(factor.key for factor in self.factors)

    @cached_property
    def width(self) -> int | None:
        """How many columns it has; None where that depends on a category's levels."""
        has_category = any(factor.form == "category" for factor in self.factors)
        return None if has_category else prod(factor.width for factor in self.factors)

    @cached_property
    def label(self) -> str:
        return ":".join(factor.label for factor in self.factors)


@dataclass(frozen=True, eq=False)
class Special:
    """A term that adds no columns to the design, such as `strata(site)`: its learner reads it."""

    name: str  # Of its kind.
    label: str
    terms: tuple[Term, ...] = ()
    intercept: bool = True
    offsets: tuple[Factor, ...] = ()
    groups: tuple[Factor, ...] = ()  # Categories, over whose joint levels the terms vary.
    arguments: Mapping[str, float | str] = field(default_factory=dict)

    @property
    def factors(self) -> tuple[Factor, ...]:
        in_terms = (factor for term in self.terms for factor in term.factors)
        return *in_terms, *self.offsets, *self.groups


def union(sides: Sequence[Sequence[Term]]) -> tuple[Term, ...]:
    """Terms that span all of these, with each polynomial at its highest degree."""
    distinct = dict.fromkeys(term for terms in sides for term in terms)
    widest: dict[object, Factor] = {}
    for factor in (factor for term in distinct for factor in term.factors):
        if factor.width > widest.setdefault(factor.family, factor).width:
            widest[factor.family] = factor
    found: dict[object, tuple[Factor, ...]] = {}
    for term in distinct:
        families = dict.fromkeys(factor.family for factor in term.factors)
        found.setdefault(frozenset(families), tuple(widest[family] for family in families))
    return tuple(map(Term, sorted(found.values(), key=len)))
