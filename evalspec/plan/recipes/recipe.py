"""A bound right-hand side, waiting for its rows.

The rows that a statement uses are known only when all its candidates are bound, so a learner is
made in two steps: first a `Recipe`, which says what it needs, and then, from a `FitContext`,
the learner.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from evalspec.design.encoding import Design, Encoding
from evalspec.design.terms import Factor, Term
from evalspec.expressions.evaluate import Values
from evalspec.learners.learner import Learner
from evalspec.learners.linear.fit import Target
from evalspec.learners.linear.imputing import model_of
from evalspec.learners.scorer import Scorer
from evalspec.plan.formulas.algebra import Algebra, RightSide
from evalspec.resampling.samples import Sample
from evalspec.syntax.nodes import Node


@dataclass(frozen=True)
class FitContext:
    inputs: Values
    target: Target
    engine: str
    everything: Sample
    # From a criterion as written, such as `cv(5)`, and the recipes that it will compare.
    scorer: Callable[[Node, Sequence["Recipe"]], Scorer]
    # For replicates of coefficients: designs keep the bases, knots and scales of all the rows.
    frozen: bool = False

    def design(
        self, terms: tuple[Term, ...], intercept: bool, offsets: tuple[Factor, ...]
    ) -> Design:
        """Raises `FitError` if it is to be frozen and all the rows cannot teach it."""
        design = Design(terms, intercept, offsets, self.inputs)
        frozen: Encoding | None = design.learn(self.everything) if self.frozen else None
        return Design(terms, intercept, offsets, self.inputs, frozen) if frozen else design


@dataclass(frozen=True)
class Context:
    """What a procedure needs in order to bind its arguments."""

    algebra: Algebra
    recipe: Callable[[Node], "Recipe"]  # Binds a whole right-hand side, procedure and all.
    whole: Node  # The right-hand side that holds the procedure.
    shared: dict[object, Any]  # What the statement's procedures know of each other.


class Recipe(Protocol):
    @property
    def side(self) -> RightSide:
        """Every term and offset that it might use."""

    @property
    def procedure(self) -> str | None:
        """For a sentence: "forward selection by AIC". None for a plain model."""

    @property
    def searches(self) -> bool:
        """Whether it makes choices that in-sample criteria know nothing of."""

    @property
    def fits(self) -> int:
        """About how many models it fits to one sample."""

    def learner(self, context: FitContext) -> Learner: ...


@dataclass(frozen=True)
class PlainRecipe:
    side: RightSide
    procedure = None
    searches = False
    fits = 1

    def learner(self, context: FitContext) -> Learner:
        side = self.side
        return model_of(
            context.design(side.terms, side.intercept, side.offsets), context.target, context.engine
        )
