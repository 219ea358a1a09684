"""Which of a design's terms have so many levels that their columns are better kept sparse."""

from collections import Counter
from collections.abc import Iterator
from typing import Protocol

from evalspec.design.terms import Term
from evalspec.design.widths import Widths
from evalspec.expressions.evaluate import Values

MANY = 100  # With fewer levels, the columns are as quick to build.
_QUICK_CELLS = 2**22  # With fewer, built columns are quicker, since their samples step together.


class _Design(Protocol):
    @property
    def terms(self) -> tuple[Term, ...]: ...

    @property
    def intercept(self) -> bool: ...

    @property
    def inputs(self) -> Values: ...


def lone_categories(design: _Design) -> Iterator[Term]:
    """The main effects of categories that are in no interaction."""
    uses = Counter(factor.key for term in design.terms for factor in term.factors)
    for term in design.terms:
        factor = term.factors[0]
        if factor.form == "category" and len(term.factors) == uses[factor.key] == 1:
            yield term


def unbuilt_terms(design: _Design, lone_only: bool = False) -> dict[Term, int]:
    """Those whose columns `factored_matrix_for` does without, and how many each has."""
    if lone_only and not design.intercept:
        return {}
    widths, terms = Widths(design.inputs), design.terms
    offered = lone_categories(design) if lone_only else (term for term in terms if not term.width)
    wide = [term for term in offered if widths.cells(term) >= MANY]
    if not wide:
        return {}
    counts = dict(zip(terms, widths.each(terms), strict=True))
    if any(categories_of(term) != term.key for term in wide):
        # Slopes keep their digits only where each level's can be solved apart from the others'.
        hosted = ([each for each in wide if categories_of(term) <= each.key] for term in wide)
        wide = max(hosted, key=lambda own: sum(map(counts.__getitem__, own)))
    return {term: counts[term] for term in wide}


def if_costly(terms: dict[Term, int], rows: int) -> dict[Term, int]:
    """The same, or none if a linear model of so many rows is quicker with them built."""
    return terms if rows * sum(terms.values()) >= _QUICK_CELLS else {}


def categories_of(term: Term) -> frozenset[object]:
    return frozenset(factor.key for factor in term.factors if factor.form == "category")
