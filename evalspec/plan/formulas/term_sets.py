"""`subsets` and `drop_one`: candidates that are known only once the terms have been read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evalspec import limits
from evalspec.design.terms import Term
from evalspec.errors import EvalspecError
from evalspec.plan.formulas.algebra import Algebra
from evalspec.plan.formulas.expansion import count_nodes, count_variants, variants
from evalspec.plan.formulas.factors import ReadTerm
from evalspec.plan.formulas.places import Pruner, holders_among, rewrite_terms
from evalspec.syntax import nodes
from evalspec.syntax.arguments import match_arguments
from evalspec.syntax.nodes import Node

# These list candidates of their own, and expand them themselves.
_AROUND_CANDIDATES = {"choose", "average"}


@dataclass(frozen=True)
class TermSet:
    description: str
    # Each set of terms, with the label of the one that it lacks where that names it.
    sets: Callable[[Sequence[Term]], Iterator[tuple[Sequence[Term], str | None]]]


class Variant(NamedTuple):
    terms: Node
    without: str | None = None  # The term that `drop_one` left out.


def _subsets(terms: Sequence[Term]) -> Iterator[tuple[Sequence[Term], None]]:
    """By size. Terms come in order of degree, so each set grows from one that has its margins."""
    margins = [{at for at, other in enumerate(terms) if other.key < term.key} for term in terms]
    sets: list[tuple[int, ...]] = [()]
    for chosen in sets:
        yield [terms[at] for at in chosen], None
        later = range(chosen[-1] + 1 if chosen else 0, len(terms))
        sets += [(*chosen, at) for at in later if margins[at].issubset(chosen)]
        limits.CANDIDATES.check(len(sets), or_more=True)


def _drop_one(terms: Sequence[Term]) -> Iterator[tuple[Sequence[Term], str | None]]:
    """A term takes its interactions with it, which would otherwise stand in for it."""
    yield terms, None
    for dropped in terms:
        yield [term for term in terms if not dropped.key <= term.key], dropped.label


TERM_SETS = {
    "subsets": TermSet(
        "a candidate for each subset of the terms that keeps interactions beside their margins",
        _subsets,
    ),
    "drop_one": TermSet(
        "all the terms, and then all but each in turn; the verdict says which matter", _drop_one
    ),
}


def with_term_sets(terms: Node, algebra: Algebra) -> list[Variant]:
    """The candidates of a right-hand side in which no other choice is left."""
    holders = holders_among({*algebra.procedures, *algebra.specials}) - _AROUND_CANDIDATES
    lacking: dict[int, str] = {}  # By the identity of a set's node.
    calls: list[nodes.Call] = []

    def listed(node: Node) -> Node:
        if not isinstance(node, nodes.Call) or not _is_term_set(node, algebra):
            return node
        calls.append(node)
        options = []
        for kept, without in TERM_SETS[node.name.text].sets(_terms_of(node, algebra)):
            options.append(_sum_of(kept, node))
            lacking.update({id(options[-1]): without} if without else {})
        return nodes.Alternatives(parts=tuple(options), span=node.span)

    choices = rewrite_terms(terms, listed, holders)
    if not calls:
        return [Variant(terms)]
    if len(calls) > 1 and lacking:
        message = "`drop_one` cannot share a formula with another set of candidates"
        raise EvalspecError(message, calls[1].span, "put all the terms in one")
    limits.CANDIDATES.check(count := count_variants(choices), terms.span)
    limits.NODES.check(count * count_nodes(choices), terms.span)
    pruned = Pruner(choices, holders)
    return [
        Variant(
            pruned(each),
            next((lacking[id(node)] for node in each.walk() if id(node) in lacking), None),
        )
        for each in variants(choices)
    ]


def _is_term_set(call: nodes.Call, algebra: Algebra) -> bool:
    return call.name.text in TERM_SETS and call.name.text not in algebra.factors.statistics


def _terms_of(call: nodes.Call, algebra: Algebra) -> Sequence[Term]:
    name, node = call.name.text, match_arguments(call, ["terms"])["terms"]
    side = algebra.right_side(node)
    if side.procedure:
        hint = f"put it inside: `{side.procedure.name.text}({name}(a + b))`"
        raise EvalspecError(f"`{name}` needs plain terms", side.procedure.span, hint)
    if side.offsets or side.specials or not side.intercept or not side.terms:
        hint = f"write what every candidate has outside it, as in `offset(t) + {name}(a + b)`"
        raise EvalspecError(f"`{name}` needs plain terms", node.span, hint)
    return side.terms


def _sum_of(terms: Sequence[Term], call: Node) -> Node:
    parts = tuple(ReadTerm(term.label, term=term, span=call.span) for term in terms)
    if len(parts) < 2:
        return parts[0] if parts else nodes.Number("1", span=call.span)
    return nodes.Chain(("+",) * (len(parts) - 1), parts=parts, span=call.span)
