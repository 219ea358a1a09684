"""The bound candidates of one statement."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from evalspec.design.terms import Factor
from evalspec.design.widths import Widths
from evalspec.errors import EvalspecError, Span, counted, listed
from evalspec.expressions.evaluate import Values
from evalspec.expressions.tree import Expr
from evalspec.learners.family import Offer
from evalspec.learners.table import SPECIALS
from evalspec.plan.formulas.responses import Response
from evalspec.plan.formulas.series import of_series
from evalspec.plan.recipes.recipe import Recipe
from evalspec.plan.rows.catalog import Catalog
from evalspec.plan.rows.frame import ModelFrame
from evalspec.plan.rows.setting import Setting
from evalspec.resampling.samples import Sample
from evalspec.results.common import Outcome
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


@dataclass(frozen=True)
class Entry:
    label: str
    node: Node  # Its formula, with no choice left in it.
    response: Response
    recipe: Recipe
    width: int  # The columns of all the terms that it might use.
    # Under `drop_one`: the term that it lacks, and the place of the entry that has them all.
    without: tuple[str, int] | None = None

    @property
    def formula(self) -> str:
        return written(self.node)

    @property
    def offers(self) -> frozenset[Offer]:
        """What its fits will have. Whatever needs more is refused, or left blank, by this."""
        return self.recipe.offers & self.response.target.family.offers

    @property
    def follows_engine(self) -> bool:
        kinds = (SPECIALS[each.name] for each in self.recipe.side.specials)
        return self.response.target.family.follows_engine and all(k.follows_engine for k in kinds)

    @property
    def series_term(self) -> str | None:
        """The label of any term that makes it a model of a series, such as `arima(1, 1, 1)`."""
        return next((each.label for each in of_series(self.recipe.side.specials)), None)

    @property
    def likelihood_subjects(self) -> set[str]:
        """What its likelihood is of; for a `choose`, those of its options."""
        sides = (each.side.specials for each in self.recipe.alternatives)
        found = (SPECIALS[each[0].name].likelihood_of(each) if each else None for each in sides)
        return {each or "the rows as they stand" for each in found}

    @property
    def outcome(self) -> Outcome:
        outcome, noun = self.response.outcome, self.recipe.noun
        if noun and "{family}" in noun:
            return replace(outcome, description=noun.format(family=outcome.description))
        return replace(outcome, description=noun, scale=None, ratio=None) if noun else outcome


@dataclass(frozen=True)
class Candidates:
    setting: Setting
    catalog: Catalog
    frame: ModelFrame
    everything: Sample
    predictors: list[Expr]
    inputs: Values
    scale: Factor  # What predictions are scored against.
    entries: tuple[Entry, ...]
    gappy: frozenset[str] = frozenset()  # The keys of the predictors that a row may lack.

    def offering(self, offer: Offer) -> list[Entry]:
        return [entry for entry in self.entries if offer in entry.offers]

    @property
    def differ_in_strata(self) -> bool:
        sides = (entry.recipe.side for entry in self.entries)
        strata = ([each for each in side.specials if each.name == "strata"] for side in sides)
        keys = {frozenset(f.value.key for each in own for f in each.factors) for own in strata}
        return len(keys) > 1

    @property
    def likelihood_conflict(self) -> str | None:
        """What the likelihoods among them would compare, where that has no meaning."""
        families = {entry.response.target.family for entry in self.offering("likelihood")}
        if families and any(entry.response.target.family.quantile for entry in self.entries):
            return "a quantile regression, which has no likelihood, with a model that has one"
        if len(kinds := {each.likelihood for each in families}) > 1:
            if kinds == {"density", "probability"}:
                return "the likelihood of a density with that of counts or classes"
            return f"the likelihoods of {listed(sorted({f'`{each.name}`' for each in families}))}"
        if self.differ_in_strata:
            return "the partial likelihoods of Cox models with different strata"
        subjects = {each for e in self.offering("likelihood") for each in e.likelihood_subjects}
        if len(subjects) > 1:
            return f"the likelihood of {' with that of '.join(sorted(subjects)[:2])}"
        is_weighted = self.frame.rows.weights is not None
        if is_weighted and len({each.weights_are_counts for each in families}) > 1:
            return (
                "likelihoods that take `weights` as precisions with those that take them as counts"
            )
        return None

    def refuse_series(self, what: str, span: Span, hint: str) -> None:
        """For whatever would take a model's rows out of their series."""
        for term in filter(None, (entry.series_term for entry in self.entries)):
            message = f"{what} cannot take `{term}`, which forecasts each time from those before"
            raise EvalspecError(message, span, hint)

    def describe(self) -> list[str]:
        """Lines for `evalspec check`."""
        dataset = self.setting.dataset
        families = listed(
            list(dict.fromkeys(each.response.outcome.family for each in self.entries))
        )
        labels = listed([each.label for each in self.entries], most=6)
        largest = max(self.entries, key=lambda each: each.width)
        widest = Widths(self.inputs).widest(largest.recipe.side.terms)
        most = "up to " * (len(self.entries) > 1)
        return [
            f"{len(self.frame.rows):,} of {counted(len(dataset), 'row')} of {dataset.name}",
            f"response {self.scale.label}, as {families}",
            f"{counted(len(self.entries), 'model')}: {labels}",
            f"a design of {most}{counted(largest.width, 'column')}{widest}",
        ]


@dataclass(frozen=True)
class Request:
    """One criterion as written, and the candidates that it is to score."""

    given: Mapping[str, Node]
    candidates: Candidates
    span: Span
    common: dict[str, Any]  # The fields that every `Criterion` has.

    def refuse(self, message: str, hint: str) -> EvalspecError:
        return EvalspecError(f"`{self.common['name']}` {message}", self.span, hint)

    def described(self, description: str) -> dict[str, Any]:
        return self.common | {"description": description}
