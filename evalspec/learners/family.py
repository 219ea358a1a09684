"""A family says what a response is, and who fits it. A target is a response in its family."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, Self, TypeAlias, TypeVar

from evalspec.arrays import Floats
from evalspec.learners.arguments import Argument
from evalspec.learners.transform import Transform
from evalspec.metrics import Deviance, Predicted
from evalspec.resampling.samples import Sample
from evalspec.results.common import Ratio

# What fits will have, known before any is made. "least squares" is a residual sum of squares.
Offer: TypeAlias = Literal["likelihood", "coefficients", "least squares", "simulation"]


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str  # As it is written after `as`.
    description: str  # For a sentence: "logistic regression".
    response: Literal["number", "positive", "count", "binary", "classes", "survival"]
    # Makes the `Learner` of a plain formula, from its `Design`, its `Target` and the engine's name.
    learner: Callable[..., Any]
    # Likelihoods are comparable only within one kind, such as "density" or "probability".
    likelihood: str | None
    # Whether the likelihood counts a row as often as its weight, or takes that as a precision.
    weights_are_counts: bool = True
    metric: str | None = None  # The default, where that is neither `mse` nor `logloss`.
    # The fields of a `Prediction` that fix a count's distribution, beside its mean. None where
    # `logloss` does not know that distribution.
    shape: tuple[str, ...] | None = None
    # The label of the family that this one becomes where its extra variance is zero.
    overdisperses: str | None = None
    follows_engine: bool = True  # Whether statsmodels makes its fits, where that is asked for.
    is_ordered: bool = False  # Whether its classes need an order, and share one linear predictor.
    quantile: float | None = None  # The one that it predicts, in place of the mean.

    @property
    def label(self) -> str:
        """As in a spec, with any arguments: `binomial(probit)`."""
        return self.name

    @property
    def in_words(self) -> str:
        """The description, with any arguments."""
        return self.description

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return ()

    def given(self, **arguments: Any) -> Self:
        """The family with those of its `arguments` that were written."""
        return self

    def with_classes(self, count: int) -> "Family":
        """The family of a response that turns out to have so many classes."""
        return self

    @property
    def has_classes(self) -> bool:
        return self.response in ("binary", "classes")

    @property
    def offers(self) -> frozenset[Offer]:
        return frozenset(["coefficients", "likelihood"] if self.likelihood else ["coefficients"])

    @property
    def ratio(self) -> Ratio | None:
        """What the exponential of a coefficient is, where the link makes it a ratio."""
        return None

    def coefficient_scale(self, classes: tuple[str, ...]) -> str | None:
        """A sentence on what a coefficient changes, where that is not the response itself."""
        return None

    @property
    def scoring_deviance(self) -> Deviance | None:
        """What `metric = deviance` computes. Families that share it can be compared by it."""
        return None

    @property
    def scoring_note(self) -> str | None:
        """What the reader must know of `scoring_deviance`."""
        return None


AnyFamily = TypeVar("AnyFamily", bound=Family, covariant=True)


@dataclass(frozen=True, eq=False)
class Target(Generic[AnyFamily]):
    """The response and its family. Classes are numbered from 0, and censored times negated."""

    family: AnyFamily
    y: Floats
    # What predictions are scored against. It differs from `y` where there is a `transform`.
    observed: Floats
    classes: tuple[str, ...] = ()
    transform: Transform | None = None

    @cached_property
    def spread(self) -> float:
        return float(self.observed.std())

    @property
    def predicted(self) -> Predicted:
        if self.family.response == "survival":
            return "survival times"
        if not self.family.has_classes:
            return "numbers"
        return "more classes" if len(self.classes) > 2 else "two classes"

    @property
    def width(self) -> int:
        """How many numbers a prediction must give for each row."""
        return max(1, len(self.classes) - 1)

    def response(self, sample: Sample) -> Floats:
        return self.y if sample.response is None else sample.response


AnyTarget: TypeAlias = Target[Family]
