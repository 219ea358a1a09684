"""The families of generalised linear models."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.arguments import Argument
from evalspec.learners.family import Family, Offer, Target
from evalspec.metrics import Deviance
from evalspec.results.common import Ratio
from evalspec.solvers.distribution import Distribution


@dataclass(frozen=True, kw_only=True)
class Glm(Family, Distribution):
    """A distribution as a family. It then works with every search, and with the batched solver."""

    statsmodels: str  # The name of its class in `statsmodels.genmod.families`.
    statsmodels_arguments: tuple[tuple[str, float], ...] = ()  # Any that the class needs.
    is_equidispersed: bool = False  # Whether counts that vary more than their mean get a note.
    takes_penalty: bool = False  # Whether ridge and the lasso can fit it.
    # Under its own θ, any model's deviance is near 1, so such a family is scored by another's.
    scored_as: "Glm | None" = None

    @property
    def label(self) -> str:
        return f"{self.name}({self.link.name})" if self.chosen_link else self.name

    @property
    def in_words(self) -> str:
        # Under another link, a logistic regression is no longer one.
        model = f"{self.name} regression" if self.has_classes else self.description
        linked = f"{model} with the {self.link.name} link"
        return linked if self.chosen_link else self.description

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return (Argument("link", "word", choices=tuple(each.name for each in self.links)),)

    def given(self, link: str | None = None, **_: Any) -> Self:
        names = [each.name for each in self.links]
        return replace(self, chosen_link=names.index(link) if link else 0)

    @property
    def offers(self) -> frozenset[Offer]:
        offers: frozenset[Offer] = (
            super().offers | {"least squares"} if self.is_least_squares else super().offers
        )
        return offers | {"simulation"} if self.draw else offers

    @property
    def ratio(self) -> Ratio | None:
        if self.link.name == "log" and self.response == "count":
            return Ratio("rate ratio", "the rate")
        of_logarithm = (
            Ratio("risk ratio", "the chance")
            if self.has_classes
            else Ratio("mean ratio", "the mean")
        )
        return {"logit": Ratio("odds ratio", "the odds"), "log": of_logarithm}.get(self.link.name)

    def coefficient_scale(self, classes: tuple[str, ...]) -> str | None:
        against = f" against `{classes[0]}`" if classes else ""
        return {
            "identity": None,
            "logit": f"Coefficients are changes in the log odds{against}.",
            "log": "Coefficients are changes in the logarithm of the mean.",
        }.get(self.link.name, f"Coefficients are on the scale of the {self.link.name} link.")

    @property
    def scoring_deviance(self) -> Deviance:
        return (self.scored_as or self).deviance

    @property
    def scoring_note(self) -> str | None:
        if self.scored_as is None:
            return None
        why = f"under its own θ, any `{self.name}` model's is near 1"
        return f"The deviance is {self.scored_as.statsmodels}'s: {why}."


GlmTarget: TypeAlias = Target[Glm]


def draw_responses(
    target: GlmTarget,
    rng: np.random.Generator,
    means: Floats,
    weights: Floats,
    dispersion: float,
    theta: float | None,
) -> Floats:
    """Weights are precisions or trials, and mean nothing to a class or a count."""
    assert target.family.draw
    dispersions = np.ones(len(means)) if target.classes else dispersion / weights
    return np.asarray(target.family.draw(rng, means, dispersions, theta), dtype=np.float64)
