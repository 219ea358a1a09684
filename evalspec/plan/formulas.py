"""R's algebra of terms: what `+ - : * / ^` and `.` mean on a formula's right-hand side."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import product

from evalspec import limits
from evalspec.design.terms import Factor, Term
from evalspec.errors import EvalspecError, Span
from evalspec.expressions import tree
from evalspec.plan.factors import Factors, with_imputation
from evalspec.syntax import nodes
from evalspec.syntax.arguments import constant, match_arguments, whole_number
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

_ONE = Term(())


@dataclass(frozen=True)
class RightSide:
    terms: tuple[Term, ...]  # Main effects first, and otherwise as written.
    intercept: bool
    offsets: tuple[Factor, ...]
    procedure: nodes.Call | None = None  # The terms above are those outside it.


@dataclass
class _Sum:
    """The empty term stands for `1`, so that `a * 1` is `a`."""

    terms: dict[object, Term] = field(default_factory=dict)
    intercept: bool | None = None  # None where nothing is said of it.
    offsets: list[Factor] = field(default_factory=list)
    procedures: list[nodes.Call] = field(default_factory=list)

    @classmethod
    def of(cls, terms: Iterable[Term], span: Span) -> "_Sum":
        found = cls()
        for term in terms:
            found.terms.setdefault(term.key, term)
            limits.DESIGN_COLUMNS.check(len(found.terms), span)
        return found

    def add(self, other: "_Sum") -> None:
        for key, term in other.terms.items():
            self.terms.setdefault(key, term)
        self.intercept = self.intercept if other.intercept is None else other.intercept
        self.offsets += other.offsets
        self.procedures += other.procedures


@dataclass(frozen=True)
class Algebra:
    """Reads right-hand sides for one response."""

    factors: Factors
    response: tree.Expr
    procedures: Collection[str]

    def right_side(self, node: Node) -> RightSide:
        found = self._read(node)
        if len(found.procedures) > 1:
            hint = "put all the terms in one; `top` may sit inside it, and `choose` around it"
            raise EvalspecError("a candidate has one procedure", found.procedures[1].span, hint)
        terms = [term for term in found.terms.values() if term.factors]
        if any(term.factors[0].value.key == self.response.key for term in terms):
            message = "the response is also a predictor, so the fit would be perfect"
            raise EvalspecError(message, node.span, "remove it from the right-hand side")
        return RightSide(
            _in_r_order(terms),
            found.intercept is not False,
            tuple({offset.key: offset for offset in found.offsets}.values()),
            found.procedures[0] if found.procedures else None,
        )

    def _read(self, node: Node) -> _Sum:
        match node:
            case nodes.Number() if node.value in (0, 1):
                return _Sum({_ONE.key: _ONE} if node.value else {}, intercept=bool(node.value))
            case nodes.Dot():
                return self._main_effects(self.factors.dot(self.response, node.span), node)
            case nodes.NameRange():
                return self._main_effects(self.factors.between(node, self.response), node)
            case nodes.Unary("+" | "-" as sign):
                return self._signed_sum([(sign, node.parts[0])])
            case nodes.Chain(("+" | "-", *_)):
                return self._signed_sum(zip(("+", *node.operators), node.parts, strict=True))
            case nodes.Chain(("*" | "/" | ":", *_)):
                return self._product(node)
            case nodes.Chain(("^",)):
                return self._power(node)
            case nodes.Call(nodes.Name(name)) if name in self.procedures:
                return _Sum(procedures=[node])
            case nodes.Call(nodes.Name("offset")):
                return _Sum(offsets=[self.factors.offset(node)])
            case nodes.Call(nodes.Name("impute")):
                inner = self._plain(match_arguments(node, ["terms"])["terms"])
                return _Sum.of(map(with_imputation, inner), node.span)
        return self._main_effects([self.factors.of(node)], node)

    def _main_effects(self, factors: Iterable[Factor], node: Node) -> _Sum:
        return _Sum.of((Term((factor,)) for factor in factors), node.span)

    def _signed_sum(self, pieces: Iterable[tuple[str, Node]]) -> _Sum:
        total = _Sum()
        for sign, part in pieces:
            if sign == "+":
                total.add(self._read(part))
                limits.DESIGN_COLUMNS.check(len(total.terms), part.span)
            elif constant(part) in (0, 1):
                total.intercept = not constant(part)
            elif total.procedures:
                hint = "remove terms inside its brackets, as in `forward(. - id)`"
                raise EvalspecError("a term cannot be taken from a procedure", part.span, hint)
            elif not self.factors.is_unreadable(part):
                self._remove(total, part)
        return total

    def _remove(self, total: _Sum, part: Node) -> None:
        before = len(total.terms)
        for term in self._plain(part):
            total.terms.pop(term.key, None)
            total.terms.pop(with_imputation(term).key, None)
        if len(total.terms) == before:
            self.factors.nothing_removed(part)

    def _plain(self, node: Node) -> list[Term]:
        """Terms that can be multiplied or removed."""
        found = self._read(node)
        if found.offsets or found.procedures or found.intercept is False:
            what = "an offset" if found.offsets else "a procedure" if found.procedures else "`0`"
            hint = "join it to the other terms with `+`"
            raise EvalspecError(f"{what} cannot be combined in this way", node.span, hint)
        return list(found.terms.values())

    def _product(self, chain: nodes.Chain) -> _Sum:
        left = self._plain(chain.parts[0])
        for operator, part in zip(chain.operators, chain.parts[1:], strict=True):
            right = self._plain(part)
            # `a / b` is `a + a:b`, where all of `a` counts as one term.
            outer = [_merged(*left)] if operator == "/" else left
            kept = {":": [], "/": left, "*": left + right}[operator]
            left = _with_interactions(kept, outer, right, chain.span)
        return _Sum.of(left, chain.span)

    def _power(self, chain: nodes.Chain) -> _Sum:
        base, exponent = chain.parts
        terms = found = self._plain(base)
        if len(terms) == 1:
            x, d = written(base), written(exponent)
            is_simple = isinstance(base, nodes.Name | nodes.Call)
            raise EvalspecError(
                f"`{written(chain)}` is not a power in a formula: R would read it as `{x}`",
                chain.span,
                f"write `poly({x}, {d})` for a curve, or `I({x if is_simple else f'({x})'}^{d})` "
                "for that power alone",
            )
        for _ in range(min(whole_number(exponent, "the order of interactions"), len(terms)) - 1):
            found = _with_interactions(found, found, terms, chain.span)
        return _Sum.of(found, chain.span)


def _with_interactions(
    kept: list[Term], left: list[Term], right: list[Term], span: Span
) -> list[Term]:
    if len(left) * len(right) > 20 * limits.DESIGN_COLUMNS.most:
        limits.DESIGN_COLUMNS.check(len(left) * len(right) // 2, span)
    crossed = (_merged(first, second) for first, second in product(left, right))
    return list(_Sum.of((term for each in (kept, crossed) for term in each), span).terms.values())


def _merged(*terms: Term) -> Term:
    return Term(tuple({f.key: f for term in terms for f in term.factors}.values()))


def _in_r_order(terms: list[Term]) -> tuple[Term, ...]:
    """By degree; and within an interaction, the factors in the order that they first appear."""
    place: dict[object, int] = {}
    for factor in (factor for term in terms for factor in term.factors):
        place.setdefault(factor.key, len(place))
    return tuple(
        replace(term, factors=tuple(sorted(term.factors, key=lambda factor: place[factor.key])))
        if len(term.factors) > 1
        else term
        for term in sorted(terms, key=lambda term: len(term.factors))
    )
