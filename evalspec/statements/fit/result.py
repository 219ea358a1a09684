"""The result of `fit`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from evalspec.results.common import Outcome, Residuals, Result, data_frame
from evalspec.results.exhibits import Exhibit

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Coefficient:
    name: str
    estimate: float | None  # None for an aliased column.
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    p: float | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class FitResult(Result):
    kind = "fit"

    formula: str
    outcome: Outcome
    coefficients: tuple[Coefficient, ...]
    level: float
    # How the standard errors were found, for a sentence. None where there are none.
    errors: str | None
    # Those that apply, of `aic`, `bic`, `log_likelihood`, `r2`, `adj_r2`, `sigma`, `deviance`,
    # `deviance_explained`, `theta`, `dispersion`, `penalty`, `events`, `concordance` and `pinball`.
    statistics: dict[str, float | None]
    parameters: float | None
    selected: tuple[str, ...] | None = None
    procedure: str | None = None  # For a sentence: "forward selection by AIC".
    residuals: Callable[[], Residuals | None] = field(compare=False)
    exhibits: tuple[Exhibit, ...] = field(default=(), compare=False)

    @property
    def without_cut_points(self) -> list[Coefficient]:
        cut_points = self.outcome.cut_points
        return [each for each in self.coefficients if each.name not in cut_points]

    @property
    def table(self) -> pd.DataFrame:
        columns = {
            figure.name: [getattr(each, figure.name) for each in self.coefficients]
            for figure in fields(Coefficient)
        }
        return data_frame("name", columns.pop("name"), columns)
