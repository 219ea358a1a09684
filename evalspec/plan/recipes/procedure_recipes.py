"""Procedures whose arguments are checked, waiting for their rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import cast

from evalspec.design.terms import Factor, Term
from evalspec.errors import EvalspecError, counted, listed
from evalspec.families.table import FAMILIES
from evalspec.learners.absorbed.many_levels import absorbing
from evalspec.learners.choose import Choose
from evalspec.learners.family import AnyTarget, Family, Offer
from evalspec.learners.learner import Learner
from evalspec.learners.likelihood_search import LikelihoodSearch
from evalspec.learners.linear.glm import Glm, GlmTarget
from evalspec.learners.linear.pooling import pooled
from evalspec.learners.linear.routes import Method, StopRule
from evalspec.learners.linear.scope import Scope, Screen
from evalspec.learners.linear.search import Search
from evalspec.learners.linear.shrinkage import Shrinkage
from evalspec.learners.linear.tuning import Tuned
from evalspec.plan.formulas.algebra import RightSide
from evalspec.plan.recipes.recipe import FitContext, PlainRecipe, Recipe
from evalspec.resampling.splits import DEFAULT_FOLDS
from evalspec.solvers.paths import STEPS
from evalspec.syntax import nodes
from evalspec.syntax.arguments import as_call
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

_MIXES = {0.0: "ridge", 1.0: "the lasso"}
_SEARCHES = {
    "forward": "forward selection",
    "backward": "backward elimination",
    "stepwise": "stepwise selection",
    "best_subset": "best-subset selection",
}


def bare_cv(call: nodes.Call) -> Node:
    return nodes.Name("cv", span=call.span)


def _shrunk_target(target: AnyTarget, call: nodes.Call) -> GlmTarget:
    def suits(family: Family) -> bool:
        return isinstance(family, Glm) and family.takes_penalty

    if not suits(target.family):
        message = f"`{call.name.text}` cannot fit the family `{target.family.name}`"
        suited = listed([f"`{name}`" for name, each in FAMILIES.items() if suits(each)])
        hint = f"it fits {suited}; a search such as `forward` fits more"
        raise EvalspecError(message, call.span, hint)
    return cast(GlmTarget, target)


@dataclass(frozen=True)
class Inside:
    """All of a candidate's terms, and those of them that its procedure works on."""

    side: RightSide
    kept: frozenset[object]
    screen: Screen | None = None
    count: int = 0  # The most terms that come through the screens.

    @classmethod
    def around(cls, side: RightSide, outside: tuple[Term, ...], keeps_margins: bool) -> "Inside":
        """With `keeps_margins`, whatever an outside interaction contains is outside too."""
        kept = (
            frozenset(part)
            for term in outside
            for size in range(1 if keeps_margins else len(term.key), len(term.key) + 1)
            for part in combinations(term.key, size)
        )
        return cls(side, frozenset(kept))

    def with_terms(self, terms: tuple[Term, ...]) -> "Inside":
        """A further layer, which holds these terms beside what the present ones let through."""
        keys = {term.key for term in terms} - self.kept
        own = tuple(index for index, term in enumerate(self.side.terms) if term.key in keys)
        screen = Screen(own, self.screen)
        return replace(
            self, screen=screen, count=min(self.count + len(own), len(screen.every_term))
        )

    def screened(self, k: int) -> "Inside":
        assert self.screen
        return replace(self, screen=replace(self.screen, k=k), count=k)

    def scope(self, context: FitContext) -> Scope:
        assert self.screen
        return Scope(context.design(self.side), self.screen)

    @property
    def screening(self) -> str:
        """For a sentence; empty where nothing is screened."""
        screen = self.screen
        while screen and screen.k is None:
            screen = screen.inner
        if screen is None or screen.k is None:
            return ""
        return f"screening for the {counted(screen.k, 'most correlated term')}"

    def after_screening(self, procedure: str) -> str:
        return f"{procedure}, after {self.screening}" if self.screening else procedure


@dataclass(frozen=True)
class SearchRecipe(Recipe):
    inside: Inside
    call: nodes.Call
    method: Method
    k: int | None
    by: StopRule
    rivals: set[float]

    searches = True

    @property
    def side(self) -> RightSide:
        return self.inside.side

    @property
    def procedure(self) -> str:
        if self.method == "top":
            return self.inside.screening
        end = f"by {self.by.upper()}" if self.k is None else f"to {counted(self.k, 'term')}"
        return self.inside.after_screening(f"{_SEARCHES[self.method]} {end}")

    @property
    def fits(self) -> int:
        return 1 if self.method == "top" else max(1, self.k or self.inside.count)

    def learner(self, context: FitContext) -> Learner:
        rule = self.method, self.k, self.by, tuple(sorted(map(int, self.rivals)))
        scope, target, engine = self.inside.scope(context), context.target, context.engine
        if isinstance(target.family, Glm) and not self.side.specials:
            return Search(scope, cast(GlmTarget, target), engine, *rule)
        if "likelihood" not in self.offers & target.family.offers:
            model = self.noun or target.family.in_words
            message = f"`{self.method}` compares likelihoods, and a {model} has none"
            raise EvalspecError(message, self.call.span, "list the candidates in `choose(…)`")
        return LikelihoodSearch(scope, target, engine, PlainRecipe(self.side).maker(target), *rule)

    @property
    def noun(self) -> str | None:
        return PlainRecipe(self.side).noun

    @property
    def offers(self) -> frozenset[Offer]:
        return PlainRecipe(self.side).offers


@dataclass(frozen=True)
class ShrinkageRecipe(Recipe):
    inside: Inside
    call: nodes.Call
    mix: float
    penalty: float | None
    one_se: bool
    rivals: set[float]

    @property
    def side(self) -> RightSide:
        return self.inside.side

    @property
    def procedure(self) -> str:
        name = _MIXES.get(self.mix, f"the elastic net (mix {self.mix:g})")
        rule = " and the one-standard-error rule" if self.one_se else ""
        how = f"its penalty tuned by cross-validation{rule}"
        how = how if self.penalty is None else f"penalty {self.penalty:g}"
        return self.inside.after_screening(f"{name} with {how}")

    @property
    def searches(self) -> bool:
        """A given penalty makes no choice that its effective degrees of freedom do not count."""
        return self.penalty is None or bool(self.inside.screening)

    @property
    def fits(self) -> int:
        return STEPS * DEFAULT_FOLDS if self.penalty is None else 1

    def learner(self, context: FitContext) -> Learner:
        target = _shrunk_target(context.target, self.call)
        common = self.inside.scope(context), target, context.engine, self.mix
        if self.penalty is None:
            return Tuned(*common, context.scorer(bare_cv(self.call), ()), self.one_se)
        return Shrinkage(*common, self.penalty, tuple(sorted(self.rivals)))


@dataclass(frozen=True)
class OfCandidates(Recipe):
    """A procedure that is written around whole candidates."""

    options: tuple[Recipe, ...]

    searches = True

    @property
    def required(self) -> list[Factor]:
        return list(dict.fromkeys(factor for option in self.options for factor in option.required))

    @cached_property
    def side(self) -> RightSide:
        sides = [option.side for option in self.options]
        terms = {term.key: term for side in sides for term in side.terms}
        offsets = {offset.key: offset for side in sides for offset in side.offsets}
        intercept = any(side.intercept for side in sides)
        specials = tuple({each.label: each for side in sides for each in side.specials}.values())
        return RightSide(tuple(terms.values()), intercept, tuple(offsets.values()), None, specials)


@dataclass(frozen=True)
class ChooseRecipe(OfCandidates):
    outside: RightSide
    by: Node

    @property
    def noun(self) -> str | None:
        nouns = {option.noun for option in self.options}
        return nouns.pop() if len(nouns) == 1 else "chosen model"

    @property
    def alternatives(self) -> list[Recipe]:
        return [each for option in self.options for each in option.alternatives]

    @property
    def procedure(self) -> str:
        return f"a choice among {counted(len(self.options), 'candidate')} by `{written(self.by)}`"

    @property
    def offers(self) -> frozenset[Offer]:
        return frozenset.intersection(*(option.offers for option in self.options))

    @property
    def fits(self) -> int:
        refits = as_call(self.by, "criterion").name.text in ("cv", "loo", "boot632", "optimism")
        return (1 + DEFAULT_FOLDS * refits) * sum(option.fits for option in self.options)

    def learner(self, context: FitContext) -> Learner:
        options = [option.learner(context) for option in self.options]
        picks = tuple(map(self._picks, self.options, options))
        scorer = context.scorer(self.by, self.options)
        # Forecasts that are fed back need a model's own columns.
        scored = list(map(absorbing, options)) if context.everything.rows.times is None else options
        in_folds = tuple(options if context.frozen else scored)
        return Choose(
            tuple(options), tuple(pooled(scored)), picks, context.target, scorer, in_folds
        )

    def _picks(self, recipe: Recipe, learner: Learner) -> tuple[str, ...]:
        kept, selects = {term.key for term in self.outside.terms}, set(learner.choices)
        terms = (term for term in recipe.side.terms if term.key not in kept)
        fixed = {each.label for each in self.outside.specials}
        labels = [*(term.label for term in terms), *(each.label for each in recipe.side.specials)]
        return tuple(label for label in labels if label not in selects | fixed)
