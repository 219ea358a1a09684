"""R's algebra of terms: what `+ - : * / ^` and `.` mean on a formula's right-hand side."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from math import comb

from evalspec import limits
from evalspec.design.terms import Factor, Special, Term
from evalspec.errors import EvalspecError, Span
from evalspec.expressions import tree
from evalspec.plan.formulas.factors import Factors, with_imputation
from evalspec.plan.formulas.random_terms import bind_random
from evalspec.plan.formulas.specials import bind_special, check_company
from evalspec.plan.names.binder import fills_by_mean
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
    specials: tuple[Special, ...] = ()


@dataclass
class _Sum:
    """The empty term stands for `1`, so that `a * 1` is `a`."""

    terms: dict[object, Term] = field(default_factory=dict)
    intercept: bool | None = None  # None where nothing is said of it.
    offsets: list[Factor] = field(default_factory=list)
    procedures: list[nodes.Call] = field(default_factory=list)
    specials: list[Special] = field(default_factory=list)

    @classmethod
    def of(cls, terms: Sequence[Term], span: Span) -> "_Sum":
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
        self.specials += other.specials


@dataclass(frozen=True)
class Algebra:
    """Reads right-hand sides for one response."""

    factors: Factors
    response: tree.Expr
    procedures: Collection[str]
    specials: Collection[str]
    # Each factor's turn in the right-hand side that is being read.
    _places: dict[object, int] = field(default_factory=dict)

    def right_side(self, node: Node) -> RightSide:
        """Read once, though a thousand candidates have it inside a procedure."""
        key = node, self.response.key
        if (side := self.factors.sides.get(key)) is None:
            side = self._right_side(node)
            if side.procedure is None:  # Callers find a procedure's node again by its identity.
                self.factors.sides[key] = side
        return side

    def _right_side(self, node: Node) -> RightSide:
        self._places.clear()
        found = self._read(node)
        if len(found.procedures) > 1:
            hint = "put all the terms in one; `top` may sit inside it, and `choose` around it"
            raise EvalspecError("a candidate has one procedure", found.procedures[1].span, hint)
        terms = [term for term in found.terms.values() if term.factors]
        for term in [term for term in terms if self._is_response(term)]:
            terms.remove(term)
            message = f"`{term.label}` is the response, so it is left out of the predictors."
            self.factors.note("response-dropped", message)
        specials = tuple({each.label: each for each in found.specials}.values())
        check_company(specials, node.span)
        return RightSide(
            _in_r_order(terms, self._places),
            found.intercept is not False,
            tuple({offset.key: offset for offset in found.offsets}.values()),
            found.procedures[0] if found.procedures else None,
            specials,
        )

    def _is_response(self, term: Term) -> bool:
        return len(term.factors) == 1 and term.factors[0].value.key == self.response.key

    def _read(self, node: Node) -> _Sum:
        match node:
            case nodes.Number() if node.value in (0, 1):
                return _Sum({_ONE.key: _ONE} if node.value else {}, intercept=bool(node.value))
            case nodes.Dot():
                return self._mention(self.factors.dot(self.response, node.span), node)
            case nodes.NameRange():
                return self._mention(self.factors.between(node, self.response), node)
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
            case nodes.Call(nodes.Name(name)) if name in self.specials:
                return _Sum(specials=[bind_special(node, self.factors, self._with_terms)])
            case nodes.Random():
                return _Sum(specials=bind_random(node, self._with_terms))
            case nodes.Call(nodes.Name("offset")):
                return _Sum(offsets=[self.factors.offset(node)])
            case nodes.Call(nodes.Name("impute")):
                given = match_arguments(node, ["terms"], named=["by"])
                inner, by_mean = self._plain(given["terms"]), fills_by_mean(given)
                return self._mention([with_imputation(term, by_mean) for term in inner], node)
        return self._mention([self.factors.term(node)], node)

    def _with_terms(self, special: Special, node: Node) -> Special:
        side = replace(self, _places={}).right_side(node)
        if side.procedure or side.specials:
            hint = "join the others to it with `+`"
            raise EvalspecError(f"`{special.label}` can hold only plain terms", node.span, hint)
        return replace(special, terms=side.terms, intercept=side.intercept, offsets=side.offsets)

    def _mention(self, terms: Sequence[Term], node: Node) -> _Sum:
        for factor in (factor for term in terms for factor in term.factors):
            self._places.setdefault(factor.key, len(self._places))
        return _Sum.of(terms, node.span)

    def _signed_sum(self, pieces: Iterable[tuple[str, Node]]) -> _Sum:
        total = _Sum()
        for sign, part in pieces:
            if sign == "+":
                total.add(self._read(part))
                limits.DESIGN_COLUMNS.check(len(total.terms), part.span, or_more=True)
            elif constant(part) in (0, 1):
                total.intercept = not constant(part)
            elif total.procedures:
                hint = "remove terms inside its brackets, as in `forward(. - id)`"
                raise EvalspecError("a term cannot be taken from a procedure", part.span, hint)
            else:
                self._remove(total, part)
        return total

    def _remove(self, total: _Sum, part: Node) -> None:
        before, columns = len(total.terms), self.factors.readable(part)
        for term in self._plain(part) if columns is None else columns:
            total.terms.pop(term.key, None)
            for by_mean in (False, True):
                total.terms.pop(with_imputation(term, by_mean).key, None)
        if len(total.terms) == before:
            self.factors.nothing_removed(part)

    def _plain(self, node: Node) -> list[Term]:
        """Terms that can be multiplied or removed."""
        found = self._read(node)
        if found.offsets or found.procedures or found.specials or found.intercept is False:
            what = "an offset" if found.offsets else "a procedure" if found.procedures else "`0`"
            what = f"`{found.specials[0].label}`" if found.specials else what
            hint = "join it to the other terms with `+`"
            raise EvalspecError(f"{what} cannot be combined in this way", node.span, hint)
        return list(found.terms.values())

    def _product(self, chain: nodes.Chain) -> _Sum:
        first = chain.parts[0]
        if chain.operators[0] == "/" and constant(first) == 1 and chain.span.text[0] == "1":
            message = f"`{written(chain)}` is not a quotient in a formula: `/` nests terms"
            raise EvalspecError(message, chain.span, f"write `I({written(chain)})`")
        left, *others = operands = [self._plain(part) for part in chain.parts]
        if _share_no_factor(operands):
            limits.DESIGN_COLUMNS.check(_count_product(chain.operators, operands), chain.span)
        for operator, right in zip(chain.operators, others, strict=True):
            # `a / b` is `a + a:b`, where all of `a` counts as one term.
            outer = [_merged(*left)] if operator == "/" else left
            kept = {":": [], "/": left, "*": left + right}[operator]
            left = _with_interactions(kept, outer, right, chain.span)
        return _Sum.of(left, chain.span)

    def _power(self, chain: nodes.Chain) -> _Sum:
        base, exponent = chain.parts
        terms = found = newest = self._plain(base)
        is_many = any(isinstance(node, nodes.Dot | nodes.NameRange) for node in base.walk())
        if sum(bool(term.factors) for term in terms) < 2 and not is_many:
            raise _not_a_power(chain)
        order = min(whole_number(exponent, "the order of interactions"), len(terms))
        if _share_no_factor([[term] for term in terms]):
            count = sum(comb(len(terms), degree + 1) for degree in range(min(order, 64)))
            limits.DESIGN_COLUMNS.check(count, chain.span)
        for _ in range(order - 1):
            longer = _with_interactions(found, newest, terms, chain.span)
            found, newest = longer, longer[len(found) :]
        return _Sum.of(found, chain.span)


def _not_a_power(chain: nodes.Chain) -> EvalspecError:
    x, degree = map(written, chain.parts)
    hint = f"`I({written(chain)})` for that power alone"
    if degree.isdigit():
        hint = f"`poly({x}, {degree})` for a curve, or {hint}"
    message = f"`{written(chain)}` is not a power in a formula: R would read it as `{x}`"
    return EvalspecError(message, chain.span, f"write {hint}")


def _share_no_factor(operands: list[list[Term]]) -> bool:
    """Then no two products are the same, and they can be counted without making them."""
    keys = [{key for term in terms for key in term.key} for terms in operands]
    has_one = any(not term.factors for terms in operands for term in terms)
    return not has_one and sum(map(len, keys)) == len(set().union(*keys))


def _count_product(operators: Sequence[str], operands: list[list[Term]]) -> int:
    count, *others = map(len, operands)
    for operator, more in zip(operators, others, strict=True):
        count = {":": count * more, "/": count + more, "*": count + more + count * more}[operator]
    return count


def _with_interactions(
    kept: list[Term], left: list[Term], right: list[Term], span: Span
) -> list[Term]:
    found = _Sum.of(kept, span).terms
    for first, second in islice(product(left, right), limits.NODES.most):
        if (key := first.key | second.key) not in found:
            found[key] = _merged(first, second)
            limits.DESIGN_COLUMNS.check(len(found), span, or_more=True)
    limits.NODES.check(len(left) * len(right), span, or_more=True)
    return list(found.values())


def _merged(*terms: Term) -> Term:
    return Term(tuple({f.key: f for term in terms for f in term.factors}.values()))


def _in_r_order(terms: list[Term], place: dict[object, int]) -> tuple[Term, ...]:
    """By degree; and within an interaction, the factors in the order that they first appear."""
    return tuple(
        replace(term, factors=tuple(sorted(term.factors, key=lambda factor: place[factor.key])))
        if len(term.factors) > 1
        else term
        for term in sorted(terms, key=lambda term: len(term.factors))
    )
