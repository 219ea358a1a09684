"""`average`, with its candidates bound."""

from dataclasses import dataclass

from evalspec.criteria.in_sample import aic_penalty, aicc_penalty, bic_penalty
from evalspec.errors import EvalspecError, Span, counted
from evalspec.learners.average import Average
from evalspec.learners.family import Offer
from evalspec.learners.learner import Learner
from evalspec.plan.recipes.procedure_recipes import OfCandidates
from evalspec.plan.recipes.recipe import FitContext

PENALTIES = {"aicc": aicc_penalty, "aic": aic_penalty, "bic": bic_penalty}


@dataclass(frozen=True)
class AverageRecipe(OfCandidates):
    labels: tuple[str, ...]
    by: str
    span: Span

    @property
    def noun(self) -> str:
        return f"weighted average of {counted(len(self.options), 'model')}"

    @property
    def procedure(self) -> str:
        return f"an average of {counted(len(self.options), 'candidate')} by `{self.by}`"

    @property
    def offers(self) -> frozenset[Offer]:
        return frozenset()

    @property
    def fits(self) -> int:
        return sum(option.fits for option in self.options)

    def learner(self, context: FitContext) -> Learner:
        for label, option in zip(self.labels, self.options, strict=True):
            if "likelihood" not in option.offers & context.target.family.offers:
                message = f"`average` weighs by the likelihood, and `{label}` has none"
                raise EvalspecError(message, self.span, "`choose` takes any candidate")
        options = tuple(option.learner(context) for option in self.options)
        design = context.design(self.side)
        return Average(options, self.labels, design, context.target, self.by, PENALTIES[self.by])
