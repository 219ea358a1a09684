"""The record of a learner that is written around its terms, as `forest(x + z)` is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from evalspec.design.encoding import Design
from evalspec.learners.arguments import Argument
from evalspec.learners.family import AnyTarget, Offer
from evalspec.learners.learner import Learner
from evalspec.metrics import Predicted

# The families whose prediction is a mean, or the chance of each class, and nothing more.
OF_MEANS = ("gaussian", "poisson", "negbin", "gamma", "binomial", "multinomial", "ordinal")


@dataclass(frozen=True)
class LearningTask:
    """All that a learner is made from."""

    design: Design
    target: AnyTarget
    arguments: Mapping[str, Any]  # Those that were written.
    seed: int
    takes_missing: bool = False


@dataclass(frozen=True)
class LearnerKind:
    name: str
    description: str  # For the reference page.
    noun: str  # For a sentence: "random forest".
    make: Callable[[LearningTask], Learner]  # May raise `FitError`.
    arguments: tuple[Argument, ...] = ()
    # Its first argument: the terms of a formula, or one piece of arithmetic.
    takes: Literal["terms", "value"] = "terms"
    suits: tuple[Predicted, ...] = ("numbers", "two classes", "more classes")
    offers: frozenset[Offer] = frozenset()
    families: tuple[str, ...] | None = None  # Those that may stand after `as`; None for any.
    takes_missing: bool = False  # Whether a row that lacks a plain number or category is kept.
    takes_weights: bool = True
