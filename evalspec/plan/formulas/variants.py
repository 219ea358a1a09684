"""A statement's formulas, with every choice in them made, and the label of each candidate."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product

from evalspec import limits
from evalspec.errors import Span
from evalspec.learners.parametric.specials import ZERO
from evalspec.plan.formulas.algebra import Algebra
from evalspec.plan.formulas.expansion import count_nodes, count_variants, variants
from evalspec.plan.formulas.places import Pruner
from evalspec.plan.formulas.responses import Response
from evalspec.plan.formulas.specials import without_special
from evalspec.plan.formulas.term_sets import TERM_SETS, with_term_sets
from evalspec.syntax import nodes
from evalspec.syntax.arguments import as_call
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


@dataclass(frozen=True)
class Written:
    """One candidate, with no choice left in it."""

    formula: nodes.Formula
    family: Node | None
    shares_label: bool
    # Under `drop_one`: the term that it lacks, and the place of the candidate that has them all.
    without: tuple[str, int] | None = None


def expand(
    formulas: Sequence[Node], family: Sequence[Node], holders: Collection[str], span: Span
) -> list[Written]:
    """The choices that are written out: ranges, lists and alternatives."""
    families = count_variants(family[0]) if family else 1
    counts = [count_variants(formula) * families for formula in formulas]
    limits.CANDIDATES.check(sum(counts), span)
    limits.NODES.check(sum(n * count_nodes(f) for n, f in zip(counts, formulas, strict=True)), span)
    options: Sequence[Node | None] = variants(family[0]) if family else [None]
    found = []
    for formula, count in zip(formulas, counts, strict=True):
        pruned = Pruner(formula.parts[1], holders)
        for variant, option in product(variants(formula), options):
            assert isinstance(variant, nodes.Formula)
            found.append(Written(_with_terms(variant, pruned(variant.terms)), option, count > 1))
    return _with_suited_zeros(found)


def _with_suited_zeros(expanded: list[Written]) -> list[Written]:
    """In `y ~ x + zero(z) as {poisson, zip}`, the Poisson model is `y ~ x`."""
    names = {node: as_call(node, "family").name.text for each in expanded if (node := each.family)}
    if not (inflated := {node for node, name in names.items() if name in ZERO.families}):
        return expanded
    found: list[Written] = []
    for each in expanded:
        plain = replace(each, formula=without_special(each.formula, ZERO))
        if each.family in inflated or plain == each:
            found.append(each)
        elif plain not in found:
            found.append(plain)
    return found


def expand_term_sets(
    expanded: list[Written], statement: Node, algebra_of: Callable[[Written], Algebra]
) -> list[Written]:
    """The choices that depend on the table: those of `subsets` and `drop_one`."""
    roots = (statement, *getattr(statement, "clauses", ()))
    calls = (node for root in roots for node in root.walk() if isinstance(node, nodes.Call))
    if not any(call.name.text in TERM_SETS for call in calls):
        return expanded
    found: list[Written] = []
    for each in expanded:
        sets, first = with_term_sets(each.formula.terms, algebra_of(each)), len(found)
        found += (
            Written(
                _with_terms(each.formula, terms),
                each.family,
                each.shares_label or len(sets) > 1,
                (without, first) if without else None,
            )
            for terms, without in sets
        )
        limits.CANDIDATES.check(len(found), statement.span, or_more=True)
    return found


def _with_terms(formula: nodes.Formula, terms: Node) -> nodes.Formula:
    return formula if terms is formula.terms else replace(formula, parts=(formula.response, terms))


def labels_of(expanded: Sequence[Written], responses: Sequence[Response]) -> list[str]:
    """The right-hand side, with the response and the family where candidates differ in them."""
    with_response = len({each.factor.key for each in responses}) > 1
    with_family = len({each.outcome.family for each in responses}) > 1
    wholes = {each.without[1] for each in expanded if each.without}
    labels: list[str] = []
    seen = Counter[str]()
    for each, response in zip(expanded, responses, strict=True):
        label = written(each.formula if with_response else each.formula.terms)
        label += f" as {response.outcome.family}" if with_family else ""
        if each.without:
            label = f"without {each.without[0]}"
        if each.without and len(wholes) > 1:
            label = f"{labels[each.without[1]]}, {label}"
        elif each.formula.label is not None:
            label = f"{each.formula.label}: {label}" if each.shares_label else each.formula.label
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels
