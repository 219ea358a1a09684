"""The record of a term that changes the kind of model, as `strata(site)` and `s(x)` do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from evalspec.learners.arguments import Argument
from evalspec.learners.family import Offer


@dataclass(frozen=True, kw_only=True)
class SpecialKind:
    name: str
    description: str  # For the reference page.
    families: tuple[str, ...]  # Those that it suits.
    # Stands in for `Family.learner`. None where the family's own learner reads the term.
    # Kinds can share a formula only if they have the same one.
    learner: Callable[..., Any] | None = None
    # Its first argument: the terms of a formula, a sum of categories, or one number.
    takes: Literal["terms", "categories", "value", "nothing"] = "terms"
    arguments: tuple[Argument, ...] = ()
    is_predictor: bool = False  # Whether its terms are a further linear predictor.
    repeats: bool = False  # Whether a formula may have several.
    # What the model is then, for a sentence. It may hold `{family}`, the family's description.
    noun: str | None = None
    offers: frozenset[Offer] = frozenset(["likelihood", "coefficients"])
    # What it reads of `time`: one row for each step of a series, and perhaps a period too.
    reads: Literal["series", "seasons"] | None = None
    # From a formula's special terms: what its likelihood is of, where that is not the rows.
    likelihood_of: Callable[..., str | None] = lambda _: None
    # Whether each fit picks its own form, which its variances of forecasts then ignore.
    picks_form: bool = False
    unsuited_links: tuple[str, ...] = ()
    joins_rows: bool = False  # Whether its likelihood is no sum over the rows, as `se = hc3` needs.
    follows_engine: bool = True  # Whether statsmodels makes its fits, where that is asked for.
