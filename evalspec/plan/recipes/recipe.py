"""A bound right-hand side, waiting for its rows.

The rows that a statement uses are known only when all its candidates are bound, so a learner is
made in two steps: first a `Recipe`, which says what it needs, and then, from a `FitContext`,
the learner.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from evalspec.design.encoding import Design
from evalspec.design.terms import Factor
from evalspec.expressions.evaluate import Values
from evalspec.learners.family import AnyTarget, Offer
from evalspec.learners.kind import LearnerKind
from evalspec.learners.learner import Learner
from evalspec.learners.scorer import Scorer
from evalspec.learners.special import SpecialKind
from evalspec.learners.table import SPECIALS
from evalspec.plan.formulas.algebra import Algebra, RightSide
from evalspec.resampling.samples import Sample
from evalspec.syntax.nodes import Node


@dataclass(frozen=True)
class FitContext:
    inputs: Values
    target: AnyTarget
    engine: str
    seed: int
    everything: Sample
    # From a criterion as written, such as `cv(5)`, and the recipes that it will compare.
    scorer: Callable[[Node, Sequence["Recipe"]], Scorer]
    # For replicates of coefficients: designs keep the bases, knots and scales of all the rows.
    frozen: bool = False
    standardised: bool = False

    def design(self, side: RightSide) -> Design:
        """Raises `FitError` if it is to be frozen and all the rows cannot teach it."""
        design = Design(
            side.terms,
            side.intercept,
            side.offsets,
            self.inputs,
            None,
            side.specials,
            standardised=self.standardised,
        )
        return replace(design, frozen=design.learn(self.everything)) if self.frozen else design


@dataclass(frozen=True)
class Context:
    """What a procedure needs in order to bind its arguments."""

    algebra: Algebra
    recipe: Callable[[Node], "Recipe"]  # Binds a whole right-hand side, procedure and all.
    whole: Node  # The right-hand side that holds the procedure.
    shared: dict[object, Any]  # What the statement's procedures know of each other.
    learners: Mapping[str, LearnerKind]  # The language's, and the user's own.


class Recipe(ABC):
    @property
    @abstractmethod
    def side(self) -> RightSide:
        """Every term and offset that it might use."""

    @abstractmethod
    def learner(self, context: FitContext) -> Learner: ...

    @property
    def factors(self) -> list[Factor]:
        side = self.side
        special = (factor for each in side.specials for factor in each.factors)
        return [*(f for term in side.terms for f in term.factors), *side.offsets, *special]

    @property
    def required(self) -> list[Factor]:
        """Those of its factors without which it cannot use a row."""
        return self.factors

    @property
    def noun(self) -> str | None:
        """What kind of model it is, where that is not its family's: "random forest"."""
        return None

    @property
    def procedure(self) -> str | None:
        """How it picks or shrinks terms, for a sentence: "forward selection by AIC"."""
        return None

    @property
    def alternatives(self) -> Sequence["Recipe"]:
        """The recipes that it chooses among; itself, where it makes no such choice."""
        return (self,)

    @property
    def searches(self) -> bool:
        """Whether it makes choices that in-sample criteria know nothing of."""
        return False

    @property
    def offers(self) -> frozenset[Offer]:
        """What its fits have, so far as their family does."""
        return frozenset(get_args(Offer))

    @property
    def fits(self) -> int:
        """About how many models it fits to one sample."""
        return 1


@dataclass(frozen=True)
class PlainRecipe(Recipe):
    terms: RightSide

    @property
    def side(self) -> RightSide:
        return self.terms

    @property
    def _kind(self) -> SpecialKind | None:
        """That of its special terms, which all have one learner."""
        return SPECIALS[self.terms.specials[0].name] if self.terms.specials else None

    @property
    def noun(self) -> str | None:
        return self._kind.noun if self._kind else None

    @property
    def offers(self) -> frozenset[Offer]:
        return self._kind.offers if self._kind else super().offers

    def maker(self, target: AnyTarget) -> Callable[..., Learner]:
        """What makes the learner, from a design, the target and the engine's name."""
        return (self._kind and self._kind.learner) or target.family.learner

    def learner(self, context: FitContext) -> Learner:
        target = context.target
        return self.maker(target)(context.design(self.side), target, context.engine)
