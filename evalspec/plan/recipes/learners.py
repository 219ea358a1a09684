"""Binds a learner that is written around its terms, from its record alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from evalspec.design.terms import Term
from evalspec.errors import EvalspecError, listed
from evalspec.learners.arguments import Value
from evalspec.learners.family import Offer
from evalspec.learners.kind import LearnerKind, LearningTask
from evalspec.learners.learner import Learner
from evalspec.plan.formulas.algebra import Algebra, RightSide
from evalspec.plan.formulas.arguments import read_arguments, signature
from evalspec.plan.names import kinds
from evalspec.plan.recipes.recipe import FitContext, Recipe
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
    def noun(self) -> str:
        return self.kind.noun

    @property
    def offers(self) -> frozenset[Offer]:
        return self.kind.offers

    def learner(self, context: FitContext) -> Learner:
        kind, target = self.kind, context.target
        if target.predicted not in kind.suits:
            message = f"`{kind.name}` cannot predict {target.predicted}"
            hint = f"it predicts {listed(kind.suits)}"
            raise EvalspecError(message, self.call.span, hint)
        task = LearningTask(context.design(self.side), target, self.arguments, context.seed)
        return kind.make(task)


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
    return LearnerRecipe(kind, call, inside, read_arguments(given, kind.arguments, kind.name))


def _value(node: Node, name: str, algebra: Algebra) -> RightSide:
    factor = algebra.factors.of(node)
    kinds.require(factor.value, "number", node, f"`{name}`")
    return RightSide((Term((replace(factor, form="number", width=1),)),), False, ())


def _terms(node: Node, name: str, algebra: Algebra) -> RightSide:
    side = algebra.right_side(node)
    if side.procedure or side.offsets or side.specials or not side.terms:
        message = (
            f"`{name}` needs plain terms, with no offset, procedure or special term among them"
        )
        raise EvalspecError(message, node.span, f"write `{name}(a + b)`")
    return replace(side, intercept=False)
