"""Binds a learner that is written around its terms, from its record alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from evalspec.design.terms import Factor, Term
from evalspec.errors import EvalspecError, listed
from evalspec.expressions import tree
from evalspec.learners.arguments import Value
from evalspec.learners.estimators.features import is_plain
from evalspec.learners.family import Offer
from evalspec.learners.kind import LearnerKind, LearningTask
from evalspec.learners.learner import Learner
from evalspec.plan.formulas.algebra import Algebra, RightSide
from evalspec.plan.formulas.arguments import read_arguments, signature
from evalspec.plan.names import kinds
from evalspec.plan.recipes.recipe import FitContext, PlainRecipe, Recipe
from evalspec.syntax import nodes
from evalspec.syntax.arguments import match_arguments
from evalspec.syntax.nodes import Node


@dataclass(frozen=True)
class LearnerRecipe(Recipe):
    kind: LearnerKind
    call: nodes.Call
    inside: RightSide
    arguments: Mapping[str, Value]

    @property
    def side(self) -> RightSide:
        return self.inside

    @property
    def required(self) -> list[Factor]:
        terms = (t for t in self.inside.terms if not (self.kind.takes_missing and _may_lack(t)))
        return [factor for term in terms for factor in term.factors]

    @property
    def noun(self) -> str:
        return self.kind.noun

    @property
    def offers(self) -> frozenset[Offer]:
        return self.kind.offers

    def learner(self, context: FitContext) -> Learner:
        kind, target = self.kind, context.target
        if target.predicted not in kind.suits:
            hint = f"it predicts {listed(kind.suits)}"
            raise self._refuse(f"cannot predict {target.predicted}", hint)
        if kind.families is not None and target.family.name not in kind.families:
            suited = listed([f"`{name}`" for name in kind.families], last="or")
            raise self._refuse(f"cannot fit the family `{target.family.name}`", f"use {suited}")
        if context.everything.rows.weights is not None and not kind.takes_weights:
            hint = "for counts of rows write `frequency`; `forest` and `boost` take weights"
            raise self._refuse("cannot use `weights`", hint)
        design = context.design(self.side)
        return kind.make(
            LearningTask(design, target, self.arguments, context.seed, kind.takes_missing)
        )

    def _refuse(self, message: str, hint: str) -> EvalspecError:
        return EvalspecError(f"`{self.kind.name}` {message}", self.call.span, hint)


def _may_lack(term: Term) -> bool:
    """The first rows of a series have no lags, but not because a value went unrecorded."""
    value = term.factors[0].value
    has_lag = any(isinstance(each, tree.Lag) for each in tree.nodes_in([value]))
    return is_plain(term) and not (has_lag or value.learns)


def bind_learner(
    kind: LearnerKind, call: nodes.Call, outside: RightSide, algebra: Algebra
) -> Recipe:
    required, optional, named = signature(kind.arguments)
    given = match_arguments(call, (kind.takes, *required), optional, named)
    if outside.terms or outside.offsets or outside.specials or not outside.intercept:
        hint = f"put all the terms inside `{kind.name}(…)`"
        raise EvalspecError(f"`{kind.name}` must be the whole right-hand side", call.span, hint)
    read = _value if kind.takes == "value" else _terms
    inside = read(given[kind.takes], kind.name, algebra)
    arguments = read_arguments(given, kind.arguments, kind.name)
    if kind.takes == "terms" and not inside.terms:
        # With nothing to learn from, as among `subsets`, any learner predicts the mean.
        return PlainRecipe(replace(inside, intercept=True))
    return LearnerRecipe(kind, call, inside, arguments)


def _value(node: Node, name: str, algebra: Algebra) -> RightSide:
    factor = algebra.factors.of(node)
    if factor.value.kind == "text":  # A class.
        return RightSide((Term((factor,)),), False, ())
    kinds.require(factor.value, "number", node, f"`{name}`")
    return RightSide((Term((replace(factor, form="number", width=1),)),), False, ())


def _terms(node: Node, name: str, algebra: Algebra) -> RightSide:
    side = algebra.right_side(node)
    if side.procedure or side.offsets or side.specials:
        message = (
            f"`{name}` needs plain terms, with no offset, procedure or special term among them"
        )
        raise EvalspecError(message, node.span, f"write `{name}(a + b)`")
    return replace(side, intercept=False)
