"""What the results of every statement share."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import EvalspecError
from evalspec.pickling import Portable
from evalspec.results.exhibits import Exhibit
from evalspec.results.timing import Timing

if TYPE_CHECKING:
    import pandas as pd

PARTS = ("verdict", "table", "figures", "methods")


@dataclass(frozen=True)
class Note:
    """Something that the reader must know. `message` is a sentence; `backticks` mark names."""

    code: str
    message: str


class Ratio(NamedTuple):
    """What the exponential of a coefficient is."""

    name: str  # "odds ratio".
    of: str  # For a sentence: "the odds".


@dataclass(frozen=True)
class Outcome:
    """What a model predicts, and how."""

    response: str
    family: str  # As in a spec: `gaussian`, `binomial(probit)`.
    description: str  # For a sentence: "logistic regression".
    classes: tuple[str, ...] = ()  # Of two classes, the later is the event.
    # A sentence on what a coefficient changes, where that is not the response itself.
    scale: str | None = None
    is_censored: bool = False  # Whether it is a survival time, of which a model predicts the risk.
    ratio: Ratio | None = None

    @property
    def cut_points(self) -> set[str]:
        """The names of those coefficients of an ordinal model that are no slopes."""
        return {"|".join(pair) for pair in pairwise(self.classes)}


@dataclass(frozen=True)
class Curves:
    """The data and the fitted lines, for models of one numeric column."""

    x_label: str
    y_label: str
    x: Floats
    y: Floats
    grid: Floats
    lines: dict[str, Floats]  # Predictions along `grid` by label, the winner first.


@dataclass(frozen=True)
class Residuals:
    fitted: Floats
    values: Floats
    label: str  # "residual", or "deviance residual".


@dataclass(frozen=True)
class Trace:
    """The models that a procedure passed through on all rows."""

    axis: str  # "penalty", or "terms" for a search.
    steps: Floats
    chosen: int  # The position in `steps` of the model that was kept.
    score_label: str = ""
    scores: Floats | None = None
    score_errors: Floats | None = None
    names: tuple[str, ...] = ()
    coefficients: Floats | None = None  # Steps × names, on standardised columns.


@dataclass(frozen=True)
class Uncertainty:
    """Of a fit's coefficients that are not aliased."""

    covariance: Floats
    # Of the t distribution, and infinite for the normal. It serves tests and sums of several.
    df: float
    description: str
    is_classical: bool = False
    each_df: Floats | None = None  # Satterthwaite's, where each coefficient has its own.
    # The variances and degrees of freedom of levels that are listed beside the coefficients.
    levels: tuple[Floats, Floats] | None = None

    @property
    def every(self) -> tuple[Floats, Floats]:
        """The variances and degrees of freedom of the coefficients, and then of the `levels`."""
        variances, dfs = self.levels or ([], [])
        return np.r_[self.covariance.diagonal(), variances], np.r_[self.dfs, dfs]

    @property
    def dfs(self) -> Floats:
        """The degrees of freedom of each coefficient's interval."""
        return np.full(len(self.covariance), self.df) if self.each_df is None else self.each_df

    def df_of(self, contrasts: Floats) -> float:
        """Of a test or a sum, given as sums × coefficients: the least among those that it uses."""
        used = np.atleast_2d(contrasts).any(axis=0)
        return self.df if self.each_df is None or not used.any() else float(self.dfs[used].min())


@dataclass(frozen=True)
class Per:
    """The subgroup that a result is of."""

    column: str
    value: str


class FinalModel(Protocol):
    """A model fitted on all rows. Its parts are computed only when they are asked for."""

    def library_model(self) -> Any: ...

    def predict(self, frame: pd.DataFrame) -> pd.Series | pd.DataFrame: ...

    def forecast(self, horizon: int, future: Any, level: float) -> pd.DataFrame: ...

    def residuals_in_time(self) -> tuple[Residuals, Timing] | None: ...

    def curves(self) -> Curves | None: ...

    def trace(self) -> Trace | None: ...

    def exhibits(self, level: float) -> tuple[Exhibit, ...]: ...


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Portable, ABC):
    kind: ClassVar[str]

    statement: str  # As it was written.
    table_name: str
    rows: int
    rows_used: int
    seed: int
    group: str | None = None  # The declared columns.
    time: str | None = None
    weights: str | None = None
    frequency: str | None = None  # With one, `rows` and `rows_used` count what the rows stand for.
    events: int | None = None  # Among the rows used, of a response of two classes.
    per: Per | None = None
    timing: Timing | None = field(default=None, compare=False)  # Under `time`.
    notes: tuple[Note, ...] = ()
    show: tuple[str, ...] | None = None  # Some of `PARTS`, where the spec picks them.
    final: FinalModel | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"{self.statement}\n{self.table!r}"

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame: ...

    @property
    def sheet(self) -> pd.DataFrame:
        """What a CSV file gets."""
        return self.table

    @cached_property
    def model(self) -> Any:
        """The statsmodels results of the fit or of the winner; None after shrinkage."""
        return self.final.library_model() if self.final else None

    def predict(self, frame: pd.DataFrame) -> pd.Series | pd.DataFrame:
        """The mean response, the event's probability, or a column for each of several classes."""
        return self._model().predict(frame)

    def forecast(
        self, horizon: int, future: pd.DataFrame | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """The next times, with intervals. `future` has a row of predictors for each."""
        return self._model().forecast(horizon, future, level)

    def _model(self) -> FinalModel:
        if self.final is None:
            raise EvalspecError("this result has no model", hint="use `fit` or `compare`")
        return self.final


def finite(value: float | None) -> float | None:
    """A plain float, or None for what could not be computed."""
    return float(value) if value is not None and math.isfinite(value) else None


def data_frame(index: str, labels: Sequence[str], columns: Mapping[str, list[Any]]) -> pd.DataFrame:
    """A DataFrame that has NaN, not None, in its columns of numbers."""
    import pandas as pd

    filled = {
        name: own if any(each is not None for each in own) else [math.nan] * len(own)
        for name, own in columns.items()
    }
    return pd.DataFrame(filled, pd.Index(labels, name=index))
