"""Binds a special term from its record alone, and checks the company that it keeps."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from evalspec.design.terms import Factor, Special, Term
from evalspec.errors import EvalspecError, Span, listed
from evalspec.learners.family import Family
from evalspec.learners.special import SpecialKind
from evalspec.learners.table import SPECIALS
from evalspec.plan.formulas.arguments import read_arguments, signature
from evalspec.plan.formulas.factors import Factors
from evalspec.plan.names import kinds
from evalspec.syntax import nodes
from evalspec.syntax.arguments import match_arguments
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


def bind_special(
    call: nodes.Call, factors: Factors, with_terms: Callable[[Special, Node], Special]
) -> Special:
    """`with_terms` gives a special term the terms that a node stands for."""
    kind = SPECIALS[call.name.text]
    if kind.takes == "categories" and len(call.parts) > 1:  # R's `strata(a, b)`.
        call = _summed(call)
    required, optional, named = signature(kind.arguments)
    first = () if kind.takes == "nothing" else (kind.takes,)
    given = match_arguments(call, (*first, *required), optional, named)
    arguments = read_arguments(given, kind.arguments, kind.name)
    special = Special(kind.name, written(call), arguments=arguments)
    if kind.takes == "nothing":
        return special
    node = given[kind.takes]
    if kind.takes == "value":
        value = kinds.require(factors.of(node).value, "number", node, f"`{kind.name}`")
        return replace(special, terms=(Term((Factor(written(node), value),)),))
    special = with_terms(special, node)
    if kind.takes == "categories":
        if special.offsets or not special.terms:
            hint = f"name their columns, as in `{kind.name}(site + year)`"
            raise EvalspecError(f"`{kind.name}` takes categories", node.span, hint)
        return replace(special, terms=tuple(map(as_categories, special.terms)))
    return special


def _summed(call: nodes.Call) -> nodes.Call:
    if any(isinstance(each, nodes.Keyword) for each in call.parts):
        return call
    operators = ("+",) * (len(call.parts) - 1)
    return replace(call, parts=(nodes.Chain(operators, parts=call.parts, span=call.span),))


def as_categories(term: Term) -> Term:
    """Where only a category makes sense, numbers are codes and need no `factor`."""
    return Term(tuple(replace(factor, form="category", width=1) for factor in term.factors))


def check_company(specials: Sequence[Special], span: Span) -> None:
    """Refuses special terms that cannot share a formula."""
    for name, count in Counter(each.name for each in specials).items():
        if count > 1 and not SPECIALS[name].repeats:
            raise EvalspecError(f"a formula has one `{name}`", span, "join them in one")
    of_values = [each for each in specials if SPECIALS[each.name].takes == "value"]
    if len({each.terms[0].key for each in of_values}) < len(of_values):
        raise EvalspecError("two smooths are of the same values", span, "keep one")
    by_learner = {SPECIALS[each.name].learner: each for each in specials}
    if len(by_learner) > 1:
        labels = listed([f"`{each.label}`" for each in by_learner.values()])
        hint = "give each a candidate of its own"
        raise EvalspecError(f"{labels} cannot be in one model", span, hint)


def without_special(formula: nodes.Formula, kind: SpecialKind) -> nodes.Formula:
    """The formula less any summand of this kind, unless that is all that it has."""
    terms = formula.terms
    if not isinstance(terms, nodes.Chain) or not set(terms.operators) <= {"+", "-"}:
        return formula
    kept = [
        (sign, part)
        for sign, part in zip(("+", *terms.operators), terms.parts, strict=True)
        if not (isinstance(part, nodes.Call) and part.name.text == kind.name)
    ]
    if not kept or kept[0][0] == "-":
        return formula
    signs, parts = zip(*kept, strict=True)
    rest = replace(terms, parts=parts, operators=signs[1:]) if signs[1:] else parts[0]
    return replace(formula, parts=(formula.response, rest))


def check_family(specials: Sequence[Special], family: Family, span: Span) -> None:
    for special in specials:
        if family.name not in (suited := SPECIALS[special.name].families):
            message = f"`{special.label}` cannot be in a model of the family `{family.name}`"
            raise EvalspecError(message, span, f"it suits {listed([f'`{s}`' for s in suited])}")
        for link in SPECIALS[special.name].unsuited_links:
            if family.label == f"{family.name}({link})":
                message = f"`{special.label}` cannot be in a model with the link `{link}`"
                raise EvalspecError(message, span, f"write `as {family.name}`")


def check_errors(specials: Sequence[Special], option: Node | None) -> None:
    """`option` is the value of `with se`."""
    for special in specials:
        if option and SPECIALS[special.name].joins_rows and written(option) in ("hc1", "hc3"):
            message = (
                f"`se = {written(option)}` treats the rows as independent, and `{special.label}` "
                "says otherwise"
            )
            raise EvalspecError(message, option.span, "remove `se`, or write `with group = …`")
