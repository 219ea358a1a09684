"""What a learner has learned from one sample, as a short list of questions.

Every fit predicts. The other answers are None unless a kind of model has them, and whatever needs
one (`aic`, a standard error, a figure) asks for it here and knows nothing of the model.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.expressions.evaluate import Values
from evalspec.learners.family import AnyTarget
from evalspec.learners.inference import Inference
from evalspec.learners.prediction import NewRows, Prediction, When
from evalspec.resampling.samples import Sample
from evalspec.results.common import Outcome, Residuals, Trace, Uncertainty
from evalspec.results.exhibits import Exhibit


@dataclass(frozen=True)
class Likelihood:
    """A fit's account of its own sample."""

    log_likelihood: float
    parameters: float
    n: float  # The sample size that BIC and AICc count.
    has_dispersion: bool = False  # AICc counts it beside the `parameters`.
    is_perfect: bool = False  # Then the likelihood is infinite, but for rounding.
    deviance: float = np.nan
    total_squares: float = np.nan  # Of the response about its mean, for the R² of least squares.

    def r2(self, adjusted: bool = False) -> float:
        """About the mean even with no intercept, where R would measure against zero."""
        unexplained = np.float64(self.deviance) / self.total_squares
        if not adjusted:
            return float(1 - unexplained)
        df = self.n - self.parameters  # A penalised fit may leave none.
        return float(1 - unexplained * (self.n - 1) / df) if df > 0 else np.nan


class Coefficients(NamedTuple):
    names: list[str]
    values: Floats  # NaN for one that is aliased.
    terms: list[str | None]  # The label of each one's term; None for an intercept or its like.


class Listed(NamedTuple):
    """The rows of a table of coefficients. NaN marks whatever one lacks."""

    names: list[str]
    values: Floats
    errors: Floats
    dfs: Floats


class Remark(NamedTuple):
    """Something that the reader must know of a fit. Those of several fits make one note.

    The `template` may hold `{where}`, which names the fits; `{names}`, those of them all; and
    `{figure}`, the least of theirs.
    """

    code: str
    template: str
    names: tuple[str, ...] = ()
    figure: float = np.nan


@dataclass(frozen=True)
class FitSummary:
    """A fit in brief: small enough to keep for thousands of candidates."""

    parameters: float | None
    selected: tuple[str, ...] | None
    penalty: float | None
    is_perfect: bool
    separated: bool
    remarks: tuple[Remark, ...]


@dataclass(frozen=True)
class Account:
    """What the report knows of a fit, and `result.model` must say too."""

    outcome: Outcome
    uncertainty: Uncertainty | None
    cautions: tuple[str, ...]  # Lines for the foot of its summary.
    inputs_of: Callable[[Any], tuple[Values, Any]]  # Of a frame of new rows, with its index.
    criteria: dict[str, float]  # `aic`, `bic` and `log_likelihood`, where it has a likelihood.


def _no_trace() -> None:
    return None


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    target: AnyTarget
    sample: Sample
    parameters: float | None  # None for a model whose size is not a count.
    # Whether the likelihood rises without end, so that the estimates do not exist.
    separated: bool = field(default=False, kw_only=True)
    # The series of a panel that were too short for the model, and take the naive forecast.
    short_series: tuple[str, ...] = field(default=(), kw_only=True)
    # A procedure's findings: the labels of its terms in use, its penalty, and its way there.
    selected: tuple[str, ...] | None = field(default=None, kw_only=True)
    penalty: float | None = field(default=None, kw_only=True)
    trace: Callable[[], Trace | None] = field(default=_no_trace, kw_only=True, repr=False)

    @property
    @abstractmethod
    def design(self) -> Design:
        """The terms whose inputs `predict` needs."""

    @abstractmethod
    def predict(self, rows: NewRows) -> Prediction:
        """On the scale of `target.observed`. A row that lacks an input is NaN."""

    def columns_rebuilt(self, changed: frozenset[str]) -> int | None:
        """How many it builds, to predict `Altered` rows and to sum their gradients. None is all."""
        return None

    def survival(self, rows: NewRows, time: float) -> Floats | None:
        """Each row's chance of lasting beyond a time, where the response is a survival time."""
        return None

    def predict_at(self, positions: Ints) -> Prediction:
        """For rows of the statement, whether or not they are in the sample."""
        return self.predict(NewRows.of(self.design, positions))

    def forecast_variances(self, when: When) -> Floats | None:
        """Of the errors of forecasts, where the model says how they grow with the horizon."""
        return None

    @property
    def likelihood(self) -> Likelihood | None:
        return None

    @property
    def log_densities(self) -> Floats | None:
        """Each present row's share of the log likelihood. Tests use only their spread."""
        return None

    @property
    def is_perfect(self) -> bool:
        return False

    @property
    def coefficients(self) -> Coefficients | None:
        return None

    @property
    def unlisted(self) -> frozenset[str]:
        """The labels of the terms whose coefficients a figure shows better than a table."""
        return frozenset()

    def listed(self, uncertainty: Uncertainty | None, requested: str | None) -> Listed:
        """`requested` names the kind of standard error, where that is not the default."""
        names, values, terms = self.coefficients or Coefficients([], np.empty(0), [])
        errors, dfs = np.full((2, len(names)), np.nan)
        if uncertainty:
            errors[~np.isnan(values)] = np.sqrt(np.diag(uncertainty.covariance))
            dfs[~np.isnan(values)] = uncertainty.dfs
        hidden = self.unlisted
        shown = [index for index, term in enumerate(terms) if term not in hidden]
        return Listed([names[index] for index in shown], values[shown], errors[shown], dfs[shown])

    @property
    def listed_levels(self) -> dict[str, tuple[str, ...]]:
        """By category, the names that are listed though they are not among `coefficients`."""
        return {}

    def lost_levels(self, uncertainty: Uncertainty) -> list[str]:
        """Those of the `listed_levels` that rest on a single group."""
        return []

    def aligned(self, reference: "Fit") -> Floats:
        """The coefficients in the places of another fit's; NaN for one that cannot be estimated.

        A term that a procedure leaves out has the coefficient 0.
        """
        own, wanted = self.coefficients, reference.coefficients
        assert own is not None and wanted is not None
        found = dict(zip(own.names, own.values, strict=True))
        absent = np.nan if self.selected is None else 0.0
        return np.array([found.get(name, absent) for name in wanted.names])

    @property
    def inference(self) -> Inference | None:
        """It takes the terms as fixed beforehand, and so ignores any search."""
        return None

    def _twin(self) -> Self:
        """A copy for its cached parts to hold. In a cycle, its matrices would outlast it."""
        return copy(self)

    def explained(self) -> float:
        """R², or the share of the null model's deviance that the fit explains."""
        return np.nan

    def statistics(self) -> dict[str, float]:
        """The figures that `fit` reports beside those of the likelihood."""
        return {}

    def residuals(self) -> Residuals | None:
        return None

    def score_series(self) -> Iterator[Floats]:
        """Values of the rows whose serial dependence would affect the estimates."""
        return iter(())

    def simulate(self, rng: np.random.Generator) -> Floats:
        """A new `target.y` from the fit to all rows, for a model that offers "simulation"."""
        raise NotImplementedError

    def remarks(self) -> Iterator[Remark]:
        return iter(())

    def exhibits(self, level: float) -> Iterator[Exhibit]:
        """What readers expect to see of this kind of model, with any intervals at `level`."""
        return iter(())

    def uncertain_exhibits(
        self, level: float, uncertainty: Callable[[], Uncertainty | None]
    ) -> Iterator[Exhibit]:
        """Those whose intervals rest on the standard errors that the report uses."""
        return iter(())

    def finished(self) -> "Fit":
        """The fit that a report stands on. Where a kernel made this one, statsmodels makes that.

        Raises `FitError` where it cannot.
        """
        return self

    def library_model(self, account: Account) -> Any:
        """What the user gets as `result.model`: statsmodels' results, or a fitted estimator."""
        return None

    def summary(self) -> FitSummary:
        findings = self.selected, self.penalty, self.is_perfect, self.separated
        return FitSummary(self.parameters, *findings, tuple(self.remarks()))
