"""The records of `(x | g)` and `(x || g)`."""

from dataclasses import replace

from evalspec.learners.mixed.model import MixedModel
from evalspec.learners.special import SpecialKind

CORRELATED = SpecialKind(
    name="(x | g)",
    description="random effects: an intercept and slopes that vary over the groups of `g`",
    families=("gaussian", "binomial", "poisson", "negbin"),
    learner=MixedModel,
    repeats=True,
    offers=frozenset(["likelihood", "coefficients", "simulation"]),
    noun="mixed-effects {family}",
    unsuited_links=("cauchit",),  # Its tails are too heavy for Laplace's approximation.
    joins_rows=True,
    follows_engine=False,
)
UNCORRELATED = replace(
    CORRELATED, name="(x || g)", description="random effects that are not correlated"
)
