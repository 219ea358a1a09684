"""The special terms that a family's own learner reads."""

from evalspec.learners.special import SpecialKind

STRATA = SpecialKind(
    name="strata",
    description="in a Cox model, categories that each have a baseline hazard of their own",
    families=("cox",),
    takes="categories",
    repeats=True,
)
ZERO = SpecialKind(
    name="zero",
    description="in a zero-inflated model, the terms of the chance of an extra zero",
    families=("zip", "zinb"),
    is_predictor=True,
)
